"""YOLO's labels: a file an image, with boxes, corners or polygons as fractions of it."""

import os
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from npuops._evaluation.moving import moved
from npuops._evaluation.names import distinct, stem
from npuops._evaluation.objects import Objects, how_written, replaced, shown_images
from npuops._geometry.convert import box_bounds, box_corners
from npuops._geometry.polygons import Polygons
from npuops.files._lines import line_of, lines_of, numbers, parse_lines
from npuops.files._metadata import class_numbers, pictures_in, sizes_for
from npuops.files._source import CLASSES_FILE, File

_LOWEST, _HIGHEST = -1, 2  # a shape may reach past its image


def parse_row(fields: list[str]) -> tuple[int, list[float], float | None]:
    if len(fields) < 5:
        raise ValueError(f"it has {len(fields)} fields; expected a class and at least 4 fractions.")
    label, *shape = numbers(fields)
    if not label.is_integer() or not 0 <= label < 2**31:
        raise ValueError(f"the class is {fields[0]}; expected a whole number, from 0.")
    score = shape.pop() if len(shape) % 2 else None
    if min(shape) < _LOWEST or max(shape) >= _HIGHEST:
        raise ValueError(
            f"{max(shape, key=abs):g} is no fraction of the image; expected about 0 to 1, "
            "and no keypoints or track ids."
        )
    if len(shape) == 4 and min(shape[2:]) < 0:
        raise ValueError("the box has a negative side.")
    return int(label), shape, score


def _shapes(rows: list[list[float]]) -> tuple[Any, Any]:
    """In the simplest format that holds them all."""
    lengths = set(map(len, rows))
    if lengths <= {4}:
        return np.array(rows, float).reshape(-1, 4), "cxcywh"
    rings: Any = [
        box_corners(row, format="cxcywh").ravel() if len(row) == 4 else row for row in rows
    ]
    return np.reshape(rings, (-1, 4, 2)) if lengths <= {4, 8} else Polygons(
        map(np.array, rings)
    ), "corners"


def in_pixels(table: Objects, image_sizes: Any) -> Objects:
    filled, places = distinct(table.images)
    factors = sizes_for(filled, image_sizes)[places, ::-1]
    images = table.all_images.tolist()
    sizes = zip(images, sizes_for(images, image_sizes, required=False).tolist(), strict=True)
    known = {image: (h, w) for image, (h, w) in sizes if h == h}
    shapes = moved(table, 0 * factors, np.multiply, factors)
    pictures = pictures_in(image_sizes) if isinstance(image_sizes, (str, os.PathLike)) else {}
    files = {image: pictures[image].name for image in images if image in pictures}
    return replaced(table, shapes=shapes, normalized=False, image_sizes=known, image_files=files)


def read(files: Iterable[File], names: dict[int, str]) -> Objects:
    rows: list[tuple[int, list[float], float | None]] = []
    images, all_images = [], []

    def parse(fields: list[str]) -> tuple[int, list[float], float | None]:
        row = parse_row(fields)
        if rows and (row[2] is None) != (rows[0][2] is None):
            raise ValueError(
                f"its {len(fields)} fields give it {'no' if row[2] is None else 'a'} score, "
                "unlike earlier lines."
            )
        if names and row[0] not in names:
            raise ValueError(f"class {row[0]} is not among the {len(names)} names.")
        return row

    for file in files:
        all_images.append(file.stem)
        for row in parse_lines(file, lines_of(file), parse):
            rows.append(row)
            images.append(file.stem)
    shapes, format = _shapes([row[1] for row in rows])
    labels = np.array([names.get(row[0], row[0]) for row in rows], str if names else int)
    scores = [row[2] for row in rows] if rows and rows[0][2] is not None else None
    table = Objects(
        shapes,
        np.array(images, str),
        labels,
        scores,
        all_images=all_images,
        format=format,
        names=names,
    )
    return replaced(table, normalized=True)


def _fractions(table: Objects, image_sizes: Any) -> list[list[float]]:
    shapes, format = table.shapes, "corners"
    if table.format == "cxcywh":
        format = "cxcywh"
    elif table.format in ("xyxy", "xywh"):
        low, high = np.hsplit(box_bounds(np.asarray(shapes, float), **how_written(table)), 2)
        shapes, format = np.hstack([(low + high) / 2, high - low]), "cxcywh"
    elif table.format != "corners":
        shapes = box_corners(np.asarray(shapes, float), **how_written(table))
    if not table.normalized and len(table):
        if image_sizes is None:
            raise ValueError("YOLO's files hold fractions of the image; pass image_sizes.")
        images, places = distinct(np.array(shown_images(table, table.images)))
        factors = sizes_for(images, image_sizes)[places, ::-1]
        shapes = moved(
            replaced(table, shapes=shapes, format=format), 0 * factors, np.divide, factors
        )
    rows = []
    for row, shape in enumerate(shapes):
        if isinstance(shape, list) or (format == "corners" and np.size(shape) < 6):
            raise ValueError(
                f"shape {row} is not one ring of three corners or more, as YOLO's files need."
            )
        rows.append(np.ravel(shape).tolist())
        if min(rows[-1]) < _LOWEST or max(rows[-1]) >= _HIGHEST:
            raise ValueError(
                f"shape {row} lies far outside its image; is image_sizes right, as (h, w)?"
            )
    return rows


def files_of(table: Objects, given_names: dict[int, str], image_sizes: Any) -> dict[str, str]:
    labels, names = class_numbers(table, given_names, 0)
    if min(labels, default=0) < 0:
        raise ValueError(f"a class is {min(labels)}; YOLO's files need numbers from 0.")
    files: dict[str, list[str]] = {
        f"{stem(image)}.txt": [] for image in shown_images(table, table.all_images)
    }
    if CLASSES_FILE in map(str.lower, files):
        raise ValueError(
            f"an image's file would be {CLASSES_FILE}, which lists the classes; rename it."
        )
    ends = [[]] * len(table) if table.scores is None else table.scores[:, None].tolist()
    rows = shown_images(table, table.images), labels, _fractions(table, image_sizes), ends
    for image, label, shape, end in zip(*rows, strict=True):
        files[f"{stem(image)}.txt"].append(line_of([label, *shape, *end]))
    if names and not given_names:
        if strays := [
            name
            for name in names.values()
            if name != name.strip() or not name.isprintable() or not name
        ]:
            raise ValueError(
                f"the class name {strays[0]!r} cannot be a line of {CLASSES_FILE}; rename it."
            )
        files[CLASSES_FILE] = [f"{name}\n" for name in names.values()]
    if table.ignore.any():
        warnings.warn(
            f"YOLO's files have no flag, so {table.ignore.sum()} ignored objects become ordinary "
            "ones.",
            stacklevel=3,
        )
    return {name: "".join(lines) for name, lines in files.items()}
