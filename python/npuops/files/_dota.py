"""DOTA's labels, a file an image, and its Task 1 results, a file a class."""

import re
import warnings
from collections.abc import Iterable

import numpy as np

from npuops._evaluation.names import Name, class_key, distinct, stem
from npuops._evaluation.objects import (
    Objects,
    has_polygons,
    how_written,
    shown_images,
    shown_labels,
)
from npuops._geometry.convert import box_corners
from npuops._types import Array
from npuops.files._lines import (
    Parser,
    is_number,
    line_of,
    lines_of,
    name_in,
    numbers,
    parse_line,
    parse_lines,
)
from npuops.files._source import File

RESULTS_PREFIX = re.compile("^task1_", re.IGNORECASE)
_HEADER = re.compile(r"['\"]?(imagesource|gsd|acquisition dates?)['\"]? ?:", re.IGNORECASE)
_RESULT = np.dtype([("image", object), ("numbers", float, 9)])


def parse_label(fields: list[str]) -> tuple[list[float], str, bool] | None:
    """None for a header line."""
    if fields[0][:1] not in "0123456789" and _HEADER.match(" ".join(fields[:2])):
        return None
    if len(fields) < 9:
        raise ValueError(
            f"it has {len(fields)} fields; expected 8 coordinates, a class and a flag."
        )
    corners, words, flag = numbers(fields[:8]), fields[8:], 0.0
    if len(words) > 1 and is_number(words[-1]):
        words, [flag] = words[:-1], numbers(words[-1:])
    if flag not in (0, 1, 2):
        raise ValueError(f"the flag is {fields[-1]}; expected 0, 1 or 2.")
    if is_number(words[0]) and (len(words) > 1 or not words[0].isdecimal()):
        raise ValueError(f"the class is {' '.join(words)!r}; expected a name after 8 coordinates.")
    if len(words) > 1 and any(
        word in ("0", "1", "True", "False", "TRUE", "FALSE") for word in words[1:]
    ):
        raise ValueError(
            f"it ends in {' '.join(fields[8:])!r}; expected a class and a flag: 0, 1 or 2."
        )
    return corners, name_in(words), flag != 0


def parse_result(fields: list[str]) -> tuple[str, list[float]]:
    """A name may have spaces, unless it then ends in what could be one number too many."""
    if len(fields) < 10 or (len(fields) > 10 and is_number(fields[-10])):
        raise ValueError(
            f"it has {len(fields)} fields; expected an image, a score and 8 coordinates."
        )
    return name_in(fields[:-9]), numbers(fields[-9:])


def read_labels(files: Iterable[File]) -> Objects:
    rows, images, all_images = [], [], []
    for file in files:
        own = [row for row in parse_lines(file, lines_of(file), parse_label) if row]
        rows += own
        images += [file.stem] * len(own)
        all_images.append(file.stem)
    corners, labels, ignore = zip(*rows, strict=True) if rows else ((), (), ())
    quads = np.array(corners, float).reshape(-1, 4, 2)
    return Objects(
        quads,
        np.array(images, str),
        np.array(labels, str),
        ignore=np.array(ignore),
        all_images=all_images,
    )


def _results_in(file: File) -> Array:
    """NumPy reads a plain file at once. Any other goes line by line, which also names a bad one."""
    lines = lines_of(file)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of an empty file
            table = np.loadtxt(lines, _RESULT, comments=None, ndmin=1)
        images = distinct(table["image"])[0]
        if np.isfinite(table["numbers"]).all() and all(name_in([n]) == n for n in images):
            return table
    except ValueError:
        pass
    return np.array([*parse_lines(file, lines, parse_result)], _RESULT)


def read_results(files: Iterable[File]) -> Objects:
    tables: dict[str, Array] = {}
    places: dict[Name, str] = {}
    for file in files:
        label = RESULTS_PREFIX.sub("", file.stem)
        if (other := places.setdefault(class_key(label), file.place)) != file.place:
            raise ValueError(f"{other} and {file.place} are of one class; expected a file a class.")
        tables[label] = _results_in(file)
    table = np.concatenate([part["numbers"] for part in tables.values()])
    images, rows = distinct(np.concatenate([part["image"] for part in tables.values()]))
    labels = np.repeat([*tables], [*map(len, tables.values())])
    names = {label: label for label in tables}
    return Objects(
        table[:, 1:].reshape(-1, 4, 2),
        np.array(images, str)[rows],
        labels,
        table[:, 0],
        names=names,
    )


def _corners(table: Objects) -> list[list[float]]:
    if has_polygons(table):
        raise ValueError(
            "DOTA's files hold four corners, and these are polygons; "
            "npuops.box_from_corners gives rectangles around them."
        )
    corners = box_corners(np.asarray(table.shapes, float), **how_written(table))
    rows: list[list[float]] = corners.reshape(-1, 8).tolist()
    return rows


def _check_reads_back(name: str, fields: list[object], parse: Parser[object], kind: str) -> None:
    try:
        same = name in parse_line(line_of(fields).rstrip("\n"), parse)  # type: ignore[operator]
    except (ValueError, TypeError):
        same = False
    if not same:
        raise ValueError(
            f"the {kind} name {name!r} would not read back from a line of DOTA's; rename it."
        )


def label_files(table: Objects) -> dict[str, str]:
    if table.scores is not None:
        raise ValueError('DOTA labels hold no scores; write detections as "dota-results".')
    labels = [*map(str, shown_labels(table))]
    for label in set(labels):
        _check_reads_back(label, [*[0.0] * 8, label, 0], parse_label, "class")
    files: dict[str, list[str]] = {
        stem(image): [] for image in shown_images(table, table.all_images)
    }
    rows = shown_images(table, table.images), _corners(table), labels, table.ignore.tolist()
    for image, corners, label, ignore in zip(*rows, strict=True):
        files[stem(image)].append(line_of([*corners, label, int(ignore)]))
    return {f"{image}.txt": "".join(lines) for image, lines in files.items()}


def result_files(table: Objects) -> dict[str, str]:
    if table.scores is None:
        raise ValueError('DOTA results need scores; write true objects as "dota".')
    labels, named = shown_labels(table), table.image_files
    images = [
        stem(named[image]) if image in named else str(image) for image in table.images.tolist()
    ]
    for image in set(images):
        _check_reads_back(image, [image, *[0.0] * 9], parse_result, "image")
    files: dict[Name, tuple[Name, list[str]]] = {}
    for label in dict.fromkeys([*labels, *table.names.values()]):
        files.setdefault(class_key(label), (label, []))
    if not files:
        raise ValueError("there is no detection and no class, so there would be no file.")
    for label, *row in zip(labels, images, table.scores.tolist(), _corners(table), strict=True):
        files[class_key(label)][1].append(line_of([row[0], row[1], *row[2]]))
    return {f"Task1_{label}.txt": "".join(lines) for label, lines in files.values()}
