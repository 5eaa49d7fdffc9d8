"""From COCO's JSON to columns, with no regard yet to what they mean."""

import json
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from npuops._geometry.polygons import Polygons, from_parts, starts_of
from npuops._types import Array, Floats, Mask
from npuops.files._source import File


@dataclass
class Entries:
    """The annotations, or the results."""

    images: Array  # int64 or strings, as are the categories
    categories: Array
    boxes: Floats  # (N, 4) from `bbox`, or (N, 8) from Ultralytics' `poly`
    scores: Floats | None
    is_crowd: Mask
    areas: Floats  # NaN where there is none
    rotations: Floats  # CVAT's, in degrees
    file_names: Array | None
    outlines: Polygons  # without rings where there are none
    mask_sizes: Array  # (N, 2); 0 where there is no run-length mask
    has_keypoints: bool


@dataclass
class Document:
    entries: Entries
    is_list: bool  # of results; it then has none of the rest
    images: list[dict[str, Any]]
    categories: list[dict[str, Any]]
    info: Any


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _is_id(value: Any) -> bool:
    return isinstance(value, str) or (_is_number(value) and value % 1 == 0)


def _box_key(first: Any) -> tuple[str, int]:
    """Ultralytics' rotated results have corners instead of a box."""
    return ("poly", 8) if "poly" in first and "bbox" not in first else ("bbox", 4)


def _rotation(row: Any) -> Any:
    attributes = row.get("attributes")
    return attributes.get("rotation", 0) if isinstance(attributes, dict) else 0


def _fault_of(row: Any, first: Any) -> str | None:
    if not isinstance(row, dict):
        return "is not an object"
    for key in ("image_id", "category_id"):
        if not _is_id(row.get(key)):
            return f"has no integer or string as its {key}"
    key, length = _box_key(first)
    box = row.get(key)
    if not isinstance(box, list) or len(box) != length or not all(map(_is_number, box)):
        return f"has no {key} of {length} finite numbers"
    if key == "bbox" and min(box[2:]) < 0:
        return "has a negative side in its bbox; expected x, y, w, h"
    if ("score" in row) != ("score" in first) or not _is_number(row.get("score", 0)):
        return "has a score that is not a finite number, or only some rows have one"
    if row.get("iscrowd") not in (None, 0, 1):
        return "has an iscrowd that is not 0 or 1"
    if row.get("area") is not None and not (_is_number(row["area"]) and row["area"] >= 0):
        return "has an area that is not a number of 0 or more"
    if not _is_number(_rotation(row)):
        return "has a rotation that is not a finite number"
    return None


def ids_of(values: list[Any]) -> Array:
    """Ultralytics writes names that are digits as integers, among others that are strings."""
    if not all(map(_is_id, values)):
        raise ValueError("an image or a category has no integer or string as its id.")
    ids = [value if isinstance(value, str) else int(value) for value in values]
    return np.array([*map(str, ids)], str) if str in map(type, ids) else np.array(ids, np.int64)


def _rings(segmentation: Any) -> list[list[float]]:
    """Nothing, unless it is lists of x and y."""
    is_list = isinstance(segmentation, list)
    if is_list and all(
        isinstance(ring, list) and len(ring) % 2 == 0 and all(map(_is_number, ring))
        for ring in segmentation
    ):
        return list(segmentation)
    return []


def _outlines(rows: list[Any]) -> Polygons:
    polygons = [_rings(row.get("segmentation")) for row in rows]
    rings = [ring for polygon in polygons for ring in polygon]
    points = np.array([value for ring in rings for value in ring], float).reshape(-1, 2)
    return from_parts(
        points, starts_of([len(ring) // 2 for ring in rings]), starts_of([*map(len, polygons)])
    )


def _mask_size(row: Any) -> Any:
    mask = row.get("segmentation")
    size = mask.get("size") if isinstance(mask, dict) else None
    is_size = isinstance(size, list) and len(size) == 2 and all(map(_is_number, size))
    return size if is_size else (0, 0)


def _entries(rows: list[Any]) -> Entries:
    for number, row in enumerate(rows):
        if fault := _fault_of(row, rows[0]):
            raise ValueError(f"entry {number} {fault}.")
    first = rows[0] if rows else {}
    key, length = _box_key(first)
    has_files = bool(rows) and all(isinstance(row.get("file_name"), str) for row in rows)
    return Entries(
        ids_of([row["image_id"] for row in rows]),
        ids_of([row["category_id"] for row in rows]),
        np.array([row[key] for row in rows], float).reshape(-1, length),
        np.array([row["score"] for row in rows], float) if "score" in first else None,
        np.array([bool(row.get("iscrowd")) for row in rows], bool),
        np.array([row.get("area") for row in rows], float),
        np.array([_rotation(row) for row in rows], float),
        np.array([row["file_name"] for row in rows], str) if has_files else None,
        _outlines(rows),
        np.array([_mask_size(row) for row in rows], np.int64).reshape(-1, 2),
        any(row.get("keypoints") for row in rows),
    )


def document_in(file: File) -> Document:
    try:
        content = json.loads(file.text())
    except json.JSONDecodeError as error:
        raise ValueError(
            f"{file.place}, line {error.lineno}: this is not JSON: {error.msg}."
        ) from None
    except RecursionError:
        raise ValueError(f"{file.place} is nested too deeply for a COCO file.") from None
    rows = content.get("annotations") if isinstance(content, dict) else content
    if not isinstance(rows, list):
        raise ValueError(f"{file.place} is neither a list of results nor has one of `annotations`.")
    rest = content if isinstance(content, dict) else {}
    lists = [rest.get(key) or [] for key in ("images", "categories")]
    if not all(isinstance(one, list) and all(isinstance(x, dict) for x in one) for one in lists):
        raise ValueError(f"{file.place} has `images` or `categories` that are no list of objects.")
    try:
        return Document(_entries(rows), not rest, lists[0], lists[1], rest.get("info"))
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{file.place}: {error}") from None
