"""Writing COCO's JSON."""

import json
from typing import Any

import numpy as np

from npuops._table.names import Name
from npuops._table.objects import Objects, shown_images
from npuops._table.shapes import UPRIGHT, areas_of, bounds_of, rings_of
from npuops.files._classes import class_numbers
from npuops.files._format import Hints
from npuops.files._sizes import sizes_for

# In `info`, where the shapes are not upright: `bbox` then only has their bounds.
SHAPES_MARK = {"npuops_shapes": "segmentation"}


def _boxes(table: Objects) -> list[list[float]]:
    if table.format == "xywh":
        boxes = np.asarray(table.shapes, float)
    else:
        low, high = np.hsplit(bounds_of(table), 2)
        boxes = np.hstack([low, high - low])
    rows: list[list[float]] = boxes.tolist()
    return rows


def _as_entries(columns: dict[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _image_entries(table: Objects, image_sizes: Any) -> list[dict[str, Any]]:
    images = table.all_images
    names = shown_images(table, images)
    sizes = sizes_for(names, {} if image_sizes is None else image_sizes, required=False)
    entries = []
    for image, name, (height, width) in zip(images.tolist(), names, sizes.tolist(), strict=True):
        entry: dict[str, Name] = {"id": image}
        if isinstance(name, str):
            entry["file_name"] = name
        if not np.isnan(height):
            entry |= {"height": round(height), "width": round(width)}
        entries.append(entry)
    return entries


def text_of(table: Objects, hints: Hints) -> str:
    """A list of results if that holds all there is to say, and otherwise an annotation file."""
    keeps_ids = table.labels.dtype.kind != "U" and not hints.names
    if keeps_ids:
        labels, names = table.labels.tolist(), table.names
    else:
        labels, names = class_numbers(table, hints.names, 1)
    columns = {"image_id": table.images.tolist(), "category_id": labels, "bbox": _boxes(table)}
    is_upright = table.format in UPRIGHT
    if table.scores is not None:
        columns["score"] = table.scores.tolist()
        needs_no_names = bool(hints.names) or (keeps_ids and not names)
        if is_upright and needs_no_names and table.areas is None and not table.ignore.any():
            if keeps_ids and table.image_files and table._classes.kind == "results":
                columns["file_name"] = shown_images(table, table.images)
            return json.dumps(_as_entries(columns), allow_nan=False)

    columns["id"] = range(1, len(table) + 1)
    columns["area"] = areas_of(table).tolist()
    columns["iscrowd"] = table.ignore.astype(int).tolist()
    if not is_upright:
        columns["segmentation"] = [
            [ring.ravel().tolist() for ring in rings] for rings in rings_of(table)
        ]
    categories = [
        {"id": label, "name": names[label]} if label in names else {"id": label}
        for label in sorted({*names, *labels})
    ]
    document = {
        "info": {} if is_upright else SHAPES_MARK,
        "images": _image_entries(table, hints.image_sizes),
        "categories": categories,
        "annotations": _as_entries(columns),
    }
    return json.dumps(document, allow_nan=False)
