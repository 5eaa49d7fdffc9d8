"""COCO's JSON: an annotation file, or a list of results."""

import json
import math
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from npuops._evaluation.objects import Objects, how_written, replaced, shown_images
from npuops._geometry.convert import box_area, box_bounds, box_corners
from npuops._geometry.polygons import Polygons
from npuops.files._metadata import class_numbers, sizes_for
from npuops.files._source import File

# In `info`, where the shapes are not upright: `bbox` then only has their bounds.
_SHAPES_KEY, _OUTLINES = "npuops_shapes", "segmentation"


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _is_rotated(row: Any) -> bool:
    """Ultralytics' rotated results have corners instead of a box."""
    return "poly" in row and "bbox" not in row


def _fault_of(row: Any, first: Any) -> str | None:
    if not isinstance(row, dict):
        return "is not an object"
    for key in ("image_id", "category_id"):
        if not isinstance(row.get(key), str) and not (
            _is_number(row.get(key)) and row[key] % 1 == 0
        ):
            return f"has no integer or string as its {key}"
    key, length = ("poly", 8) if _is_rotated(first) else ("bbox", 4)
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
    return None


def _ids(rows: list[Any], key: str) -> list[Any]:
    """Ultralytics writes names that are digits as integers, among others that are strings."""
    ids = [row[key] if isinstance(row[key], str) else int(row[key]) for row in rows]
    return [*map(str, ids)] if str in map(type, ids) else ids


def _shapes(rows: list[Any], info: Any) -> tuple[Any, Any]:
    if rows and _is_rotated(rows[0]):
        return np.array([row["poly"] for row in rows], float).reshape(-1, 4, 2), "corners"
    if not (isinstance(info, dict) and info.get(_SHAPES_KEY) == _OUTLINES):
        return np.array([row["bbox"] for row in rows], float).reshape(-1, 4), "xywh"
    shapes = Polygons(row[_OUTLINES] for row in rows)
    are_quads = (np.diff(shapes.polygon_starts) == 1).all() and (
        np.diff(shapes.ring_starts) == 4
    ).all()
    return shapes.points.reshape(-1, 4, 2) if are_quads else shapes, "corners"


def _table(rows: list[Any], content: dict[str, Any]) -> Objects:
    for number, row in enumerate(rows):
        if fault := _fault_of(row, rows[0]):
            raise ValueError(f"entry {number} {fault}.")
    pictures, categories = content.get("images", []), content.get("categories", [])
    images = _ids([*rows, *({"image_id": one["id"]} for one in pictures)], "image_id")
    labels = _ids([*rows, *({"category_id": one["id"]} for one in categories)], "category_id")
    shapes, format = _shapes(rows, content.get("info"))
    own_areas = box_area(shapes, format=format).tolist()
    areas = [
        own if row.get("area") is None else row["area"]
        for row, own in zip(rows, own_areas, strict=True)
    ]
    table = Objects(
        shapes,
        images[: len(rows)],
        labels[: len(rows)],
        [row["score"] for row in rows]
        if (rows and "score" in rows[0]) or not (rows or content)
        else None,
        ignore=[bool(row.get("iscrowd")) for row in rows],
        areas=areas if content else None,  # pycocotools takes a result's from its box
        all_images=images[len(rows) :],
        format=format,
        names={
            label: str(one["name"]).strip()
            for label, one in zip(labels[len(rows) :], categories, strict=True)
            if one.get("name") not in (None, "")
        },
    )
    described = dict(zip(images[len(rows) :], pictures, strict=True))
    files = {image: str(one["file_name"]) for image, one in described.items() if "file_name" in one}
    short = {image: PureWindowsPath(name).name for image, name in files.items()}
    sizes = {
        image: (one["height"], one["width"])
        for image, one in described.items()
        if one.get("height") and one.get("width")
    }
    unique = [names for names in (short, files) if len(set(names.values())) == len(files)]
    return replaced(table, image_files=unique[0] if unique else {}, image_sizes=sizes)


def read(files: list[File]) -> Objects:
    if len(files) > 1:
        raise ValueError(f"{files[0].place} is one of {len(files)} files; pass one JSON file.")
    [file] = files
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
    try:
        return _table(rows, content if isinstance(content, dict) else {})
    except KeyError as error:
        raise ValueError(
            f"{file.place}: an image, a category or an annotation lacks {error}."
        ) from None
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{file.place}: {error}") from None


def _outlines(table: Objects) -> list[list[list[float]]]:
    shapes = (
        table.shapes
        if table.format == "corners"
        else box_corners(np.asarray(table.shapes, float), **how_written(table))
    )
    return [
        [np.ravel(ring).tolist() for ring in (shape if isinstance(shape, list) else [shape])]
        for shape in shapes
    ]


def text_of(table: Objects, names: dict[int, str], image_sizes: Any) -> str:
    """A list of results if that holds all there is to say, and otherwise an annotation file."""
    is_upright = table.format in ("xyxy", "xywh", "cxcywh")
    shapes = table.shapes if isinstance(table.shapes, Polygons) else table.shapes.astype(float)
    low, high = np.hsplit(box_bounds(shapes, **how_written(table)).astype(float), 2)
    boxes = np.asarray(shapes) if table.format == "xywh" else np.hstack([low, high - low])
    has_ids = table.labels.dtype.kind != "U" and not names
    labels, categories = (
        (table.labels.tolist(), table.names) if has_ids else class_numbers(table, names, 1)
    )
    columns: dict[str, Any] = {
        "image_id": table.images.tolist(),
        "category_id": labels,
        "bbox": boxes.tolist(),
    }
    if table.scores is not None:
        columns["score"] = table.scores.tolist()
    is_list = (
        table.scores is not None
        and is_upright
        and not table.ignore.any()
        and table.areas is None
        and (bool(names) or (has_ids and not table.names))
    )
    if not is_list:
        areas = box_area(shapes, **how_written(table)) if table.areas is None else table.areas
        columns |= {
            "id": range(1, len(table) + 1),
            "area": areas.tolist(),
            "iscrowd": table.ignore.astype(int).tolist(),
        }
        columns |= {} if is_upright else {_OUTLINES: _outlines(table)}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if is_list:
        return json.dumps(rows, allow_nan=False)

    shown = shown_images(table, table.all_images)
    sizes = sizes_for(shown, {} if image_sizes is None else image_sizes, required=False).tolist()
    images = [
        {"id": image, "file_name": str(name)}
        | ({"height": round(h), "width": round(w)} if h == h else {})
        for image, name, (h, w) in zip(table.all_images.tolist(), shown, sizes, strict=True)
    ]
    for entry in images:
        if entry["id"] not in table.image_files and not isinstance(entry["id"], str):
            del entry["file_name"]
    classes = [
        {"id": k} | ({"name": categories[k]} if k in categories else {})
        for k in sorted({*categories, *labels})
    ]
    info = {} if is_upright else {_SHAPES_KEY: _OUTLINES}
    return json.dumps(
        {"info": info, "images": images, "categories": classes, "annotations": rows},
        allow_nan=False,
    )
