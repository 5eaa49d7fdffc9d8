"""Telling the format of files, and reading or writing it."""

import csv
import itertools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

from npuops._docstrings import documented
from npuops._evaluation.objects import Objects, check_is_table, replaced, shown_images
from npuops._inputs.arguments import as_choice
from npuops.files import _coco, _dota, _yolo
from npuops.files._lines import Parser, is_blank, is_number, lines_of, parse_line
from npuops.files._metadata import class_names
from npuops.files._output import check_spares, replacing, write_files
from npuops.files._source import File, opened

FileFormat: TypeAlias = Literal["dota", "dota-results", "yolo", "coco"]
Names: TypeAlias = Sequence[str] | Mapping[int, str] | str | os.PathLike[str] | None
Sizes: TypeAlias = Sequence[float] | Mapping[Any, Sequence[float]] | str | os.PathLike[str] | None

FORMATS = dict.fromkeys(["dota", "dota-results", "yolo", "coco"])
_SAMPLE_LINES = 100

_DOC = """
Parameters
----------
names : list, dict or path, optional
    What the numbers of YOLO's classes stand for: the names, a `data.yaml`, or a file with a name a
    line. By default a `classes.txt` among the files.
image_sizes : (h, w), dict or path, optional
    For YOLO's fractions: one size, one for each image by name, or the folder of the images.

Raises
------
ValueError
    If a line is broken, which the message names with its file; or if the format is not clear, or
    cannot hold the objects.
OSError
    If the system cannot read or write the path.
"""


def _fits(line: str, parse: Parser[Any]) -> bool:
    try:
        parse_line(line, parse)
    except (ValueError, csv.Error):
        return False
    return True


def _plainly_a_result(fields: list[str]) -> None:
    """An image that is named by a number needs more to tell its line from the others."""
    image, (score, *corners) = _dota.parse_result(fields)
    if is_number(image) and not (0 <= score <= 1 and max(map(abs, corners)) > 2):
        raise ValueError


def _plainly_a_label(fields: list[str]) -> None:
    row = _dota.parse_label(fields)
    if row and is_number(row[1]) and max(map(abs, row[0][1:])) <= 2:
        raise ValueError


def format_of(files: list[File], path: Path) -> str:
    if files[0].name.lower().endswith(".json"):
        return "coco"
    if all(_dota.RESULTS_PREFIX.match(file.name) for file in files):
        return "dota-results"
    lines = (
        (file, number, line)
        for file in files
        if file.name.lower() != _yolo.CLASSES_FILE
        for number, line in enumerate(lines_of(file), 1)
        if not is_blank(line)
    )
    sample = list(itertools.islice(lines, _SAMPLE_LINES))
    if sample and sample[0][2].lstrip()[0] in "[{":
        return "coco"
    parsers: dict[str, Parser[Any]] = {
        "dota": _plainly_a_label,
        "dota-results": _plainly_a_result,
        "yolo": _yolo.parse_row,
    }
    votes = {
        name: sum(_fits(line, parse) for *_, line in sample) for name, parse in parsers.items()
    }
    best = [name for name in votes if votes[name] == max(votes.values())]
    if len(best) == 1:
        return best[0]
    if sample and not any(votes.values()):
        file, number, line = sample[0]
        raise ValueError(
            f"{file.place}, line {number}: {line[:80]!r} is not a line of dota (8 coordinates, "
            "class, "
            "flag), dota-results (image, score, 8 coordinates) or yolo (class, fractions)."
        )
    raise ValueError(f"{path} could be {' or '.join(best)}; pass format to say which.")


def read_with_format(
    path: Path,
    format: str | None,
    names: Names,
    watch: Callable[[list[File]], Iterable[File]] = iter,
) -> tuple[Objects, str]:
    """YOLO's shapes are left as fractions."""
    as_choice(format, "format", {None: None, **FORMATS})
    classes = {} if names is None else class_names(names)
    with opened(path) as files:
        format = format or format_of(files, path)
        if format == "coco":
            table = _coco.read(files)
            table.names = table.names or classes
        elif format == "yolo":
            table = _yolo.read(watch(files), classes or _yolo.own_names(files))
        else:
            table = (_dota.read_labels if format == "dota" else _dota.read_results)(watch(files))
    return replaced(table, _sources=(path.resolve(),)), format


def known_sizes(table: Objects) -> dict[Any, tuple[float, float]]:
    """By the images' names."""
    images = table.all_images
    names = zip(images.tolist(), shown_images(table, images), strict=True)
    return {name: table.image_sizes[image] for image, name in names if image in table.image_sizes}


@documented(_DOC)
def read(
    path: str | os.PathLike[str],
    *,
    format: FileFormat | None = None,
    names: Names = None,
    image_sizes: Sizes = None,
) -> Objects:
    """The objects in a file, a folder or a zip.

    Parameters
    ----------
    path : path
        Of a folder or a zip, the `.txt` files or the one `.json` file are read.
    format : {"dota", "dota-results", "yolo", "coco"}, optional
        By default it is told from the contents.

    Returns
    -------
    objects : Objects
        YOLO's shapes stay fractions unless `image_sizes` is given.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "Task1_ship.txt").write_text("P01 0.9 0 0 4 0 4 2 0 2")
    ...     read(folder)
    <Objects: 1 detections in 1 images, corners>
    """
    table, _ = read_with_format(Path(path), format, names)
    return (
        _yolo.in_pixels(table, image_sizes)
        if table.normalized and image_sizes is not None
        else table
    )


@documented(_DOC)
def write(
    objects: Objects,
    path: str | os.PathLike[str],
    format: FileFormat,
    *,
    names: Names = None,
    image_sizes: Sizes = None,
) -> None:
    """Writes objects so that `read` gives them back. The output appears whole or not at all.

    Parameters
    ----------
    objects : Objects
        With scores for "dota-results", and without for "dota".
    path : path
        A file for "coco"; otherwise a folder, or a name that ends in `.zip`. It may not be where
        the objects were read from, nor a folder that holds other files.
    format : {"dota", "dota-results", "yolo", "coco"}
        YOLO's files have no flag for ignored objects, and a warning says so.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write(Objects([[0, 0, 4, 2]], "P01", "ship"), Path(folder, "labels"), "dota")
    ...     print(Path(folder, "labels", "P01.txt").read_text(), end="")
    0.0 0.0 4.0 0.0 4.0 2.0 0.0 2.0 ship 0
    """
    check_is_table(objects, "objects")
    as_choice(format, "format", FORMATS)
    out, classes = Path(path), {} if names is None else class_names(names)
    check_spares(out, objects._sources)
    if objects.format == "3d":
        raise ValueError("none of the file formats holds cuboids.")
    sizes = image_sizes if image_sizes is not None else known_sizes(objects) or None
    if format == "yolo":
        return write_files(_yolo.files_of(objects, classes, sizes), out)
    if objects.normalized:
        if sizes is None:
            raise ValueError(
                f'the shapes are fractions, and "{format}" needs pixels; pass image_sizes.'
            )
        objects = _yolo.in_pixels(objects, sizes)
    if format != "coco":
        named = replaced(objects, names=objects.names or classes)
        return write_files(
            (_dota.label_files if format == "dota" else _dota.result_files)(named), out
        )
    text = _coco.text_of(objects, classes, sizes)
    if out.suffix.lower() == ".zip":
        return write_files({f"{out.stem}.json": text}, out)
    with replacing(out) as new:
        new.write_bytes(text.encode())
