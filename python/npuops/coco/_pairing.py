"""From two `COCO`s and a `Params` to the tables that are scored."""

import json
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from npuops._evaluation.comparing import comparable
from npuops._evaluation.images import CommonImages
from npuops._evaluation.keypoints import sigmas_for, unlabelled_objects
from npuops._evaluation.scoring import Numbered, Pairing, Scoring, scoring_of
from npuops._table.catalogs import ImageTable
from npuops._table.names import distinct
from npuops._table.objects import derived
from npuops._types import Array, Indices
from npuops.coco._dataset import COCO, Entry
from npuops.coco._params import IOU_TYPES, Params
from npuops.files._coco import entry_table, sizes_of_entries
from npuops.files._coco_json import Entries, box_key, check_entries, document_in
from npuops.files._source import File

_KEYS = "image_id", "category_id", "score", "area", "iscrowd"
_SHAPE_KEYS = {
    "bbox": ("bbox",),
    "segm": ("bbox", "segmentation"),
    "keypoints": ("bbox", "keypoints", "num_keypoints"),
}


class Selection(NamedTuple):
    """The annotations that the settings choose."""

    numbered: Numbered
    annotations: list[Entry]  # of each row; only if they came from dicts


def _plain(value: Any) -> Any:
    """For JSON: RLE's bytes, and NumPy's or torch's numbers."""
    return value.decode() if isinstance(value, bytes) else value.tolist()


def _entries_of(annotations: list[Entry], iou_type: str, name: str) -> Entries:
    """Through JSON, so that dicts are read by the same rules as files."""
    keys = *_KEYS, *_SHAPE_KEYS[iou_type]
    if annotations and "bbox" not in annotations[0]:
        keys = *keys, "segmentation"
    rows = [{key: row[key] for key in keys if key in row} for row in annotations]
    content = json.dumps(rows, default=_plain).encode()
    return document_in(File(name, name, len(content), lambda: content)).entries


def _as_pycocotools_takes_them(entries: Entries, are_loaded_results: bool) -> Entries:
    """It lets an inverted box overlap nothing, and puts a negative area in no range of sizes."""
    columns = dict(entries.columns)
    if are_loaded_results:
        columns = {key: own for key, own in columns.items() if key not in ("area", "iscrowd")}
    if entries.count and box_key(columns) == "bbox" and "bbox" in columns:
        boxes = columns["bbox"]
        if (np.minimum(boxes[:, 2], boxes[:, 3]) < 0).any():
            columns.setdefault("area", boxes[:, 2] * boxes[:, 3])
            columns["bbox"] = np.hstack([boxes[:, :2], np.maximum(boxes[:, 2:], 0)])
    if "area" in columns:
        columns["area"] = np.where(columns["area"] < 0, np.finfo(float).max, columns["area"])
    columns.pop("rotation", None)
    return replace(entries, columns=columns)


def _places_in(chosen: list[Any], values: Array) -> Indices:
    """-1 for a value that is not chosen."""
    places = {value: place for place, value in enumerate(chosen)}
    own, picks = distinct(values)
    found: Indices = np.array([places.get(value, -1) for value in own], np.int64)[picks]
    return found


def _select(
    coco: COCO, params: Params, catalog: ImageTable, name: str, with_dicts: bool
) -> Selection:
    document, annotations = None if with_dicts else coco.as_columns(), []
    if document is None:
        by_image = coco.imgToAnns
        annotations = [row for image in params.imgIds for row in by_image.get(image, [])]
        entries = _entries_of(annotations, params.iouType, name)
    else:
        entries = document.entries
    entries = _as_pycocotools_takes_them(entries, document is not None and document.is_list)
    check_entries(entries, name)
    image_ids, category_ids = entries.ids("image_id"), entries.ids("category_id")
    sizes = sizes_of_entries(image_ids, catalog) if params.iouType == "segm" else None
    rows = {"images": image_ids, "labels": category_ids, "areas": entries.columns.get("area")}
    table = derived(entry_table(entries, name, False, sizes), rows)
    images, classes = _places_in(params.imgIds, image_ids), _places_in(params.catIds, category_ids)
    if params.useCats and min(images.min(initial=0), classes.min(initial=0)) >= 0:
        return Selection(Numbered(table, images, classes), annotations)
    picks = np.flatnonzero((images >= 0) & (classes >= 0))
    if not params.useCats:  # equal scores then go by category
        picks, classes = picks[np.argsort(classes[picks], kind="stable")], np.zeros_like(classes)
    annotations = [annotations[row] for row in picks.tolist()] if annotations else []
    return Selection(Numbered(table[picks], images[picks], classes[picks]), annotations)


class Prepared(NamedTuple):
    pairing: Pairing
    detections: list[Entry]
    annotations: list[Entry]

    def scoring(self, params: Params, cap: int) -> Scoring:
        return scoring_of(
            self.pairing, "coco", np.asarray(params.iouThrs, float).tolist(), int(cap)
        )


def prepared(truth: COCO, results: COCO, params: Params, with_dicts: bool) -> Prepared:
    iou_type: Any = params.iouType
    if iou_type not in IOU_TYPES:
        raise ValueError(f"iouType is {iou_type!r}; expected one of {IOU_TYPES}.")
    sizes = truth.image_sizes() if iou_type == "segm" else {}
    catalog = ImageTable(np.empty(0), sizes=sizes)
    found, detections = _select(results, params, catalog, "cocoDt", with_dicts)
    known, annotations = _select(truth, params, catalog, "cocoGt", with_dicts)
    if found.table.scores is None and len(found.table):
        raise ValueError("the results have no scores.")
    by_place = {place: sizes[image] for place, image in enumerate(params.imgIds) if image in sizes}
    none = np.zeros(len(found.table), bool)
    images = CommonImages(found.images, known.images, none, by_place, None, none, [])
    tables = comparable(found.table, known.table, images, iou_type)
    sigmas, is_left_out = [], np.zeros(len(known.table), bool)
    if iou_type == "keypoints":
        sigmas = sigmas_for(*tables, np.asarray(params.kpt_oks_sigmas, float).tolist())
        is_left_out = unlabelled_objects(tables[1])
    labels = list(params.catIds) if params.useCats else [-1]
    found, known = found._replace(table=tables[0]), known._replace(table=tables[1])
    pairing = Pairing(found, known, labels, iou_type, sigmas, is_left_out)
    return Prepared(pairing, detections, annotations)
