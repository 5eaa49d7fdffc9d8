"""Reading and writing a table, in any of the formats."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

from npuops._docstrings import documented
from npuops._evaluation.objects import Objects, check_is_table, replaced, shown_images
from npuops._inputs.arguments import as_choice
from npuops.files import _coco, _dota, _yolo
from npuops.files._guess import format_of
from npuops.files._metadata import class_names, listed_names
from npuops.files._output import check_spares, replacing, write_files
from npuops.files._source import File, lists_classes, opened

FileFormat: TypeAlias = Literal["dota", "dota-results", "yolo", "coco"]
Names: TypeAlias = Sequence[str] | Mapping[int, str] | str | os.PathLike[str] | None
Sizes: TypeAlias = Sequence[float] | Mapping[Any, Sequence[float]] | str | os.PathLike[str] | None

FORMATS = dict.fromkeys(["dota", "dota-results", "yolo", "coco"])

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


def read_table(
    path: Path,
    format: str | None,
    names: Names,
    image_sizes: Sizes,
    *,
    own_names_first: bool = False,
    watch: Callable[[list[File]], Iterable[File]] = iter,
) -> Objects:
    as_choice(format, "format", {None: None, **FORMATS})
    classes = {} if names is None else class_names(names)
    with opened(path) as files:
        if len(files) > 1 and lists_classes(files[-1]):
            own, files = listed_names(files[-1]), files[:-1]
            classes = (own or classes) if own_names_first else (classes or own)
        format = format or format_of(files, path)
        if format == "coco":
            table = _coco.read(files)
            table.names = table.names or classes
        elif format == "yolo":
            table = _yolo.read(watch(files), classes)
            table = table if image_sizes is None else _yolo.in_pixels(table, image_sizes)
        else:
            table = (_dota.read_labels if format == "dota" else _dota.read_results)(watch(files))
    source = Path(files[0].place).parent if path.is_dir() else path
    return replaced(table, file_format=format, _sources=(source.resolve(),))


def _known_sizes(table: Objects) -> dict[Any, tuple[float, float]]:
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
    return read_table(Path(path), format, names, image_sizes)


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
    sizes = image_sizes if image_sizes is not None else _known_sizes(objects) or None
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
