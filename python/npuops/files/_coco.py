"""COCO's JSON: an annotation file, or a list of results."""

import warnings
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from npuops import _core
from npuops._geometry.convert import box_corners
from npuops._table.catalogs import ClassTable, ImageTable, Origin, sorted_ids
from npuops._table.columns import Column, joined_column
from npuops._table.names import distinct
from npuops._table.numbering import Numbering, possible_numberings
from npuops._table.objects import Objects, ShapeForm, assembled, derived
from npuops._table.shapes import areas_of, boxes_of
from npuops._types import Array, Format
from npuops.files._coco_json import Document, Entries, document_in, ids_of
from npuops.files._coco_results import classes_of_results, images_of_results
from npuops.files._coco_writer import SHAPES_MARK, text_of
from npuops.files._format import CERTAIN, FileFormat, Hints, Sample
from npuops.files._source import Source


def _has_our_mark(info: Any) -> bool:
    return isinstance(info, dict) and all(info.get(key) == SHAPES_MARK[key] for key in SHAPES_MARK)


def _shapes(entries: Entries, are_outlines: bool) -> tuple[Column, Format]:
    if are_outlines:
        outlines = entries.outlines
        rings, corners = np.diff(outlines.polygon_starts), np.diff(outlines.ring_starts)
        if ((rings == 0) & entries.boxes[:, 2:].all(axis=1)).any():
            raise ValueError("it is marked npuops_shapes, but an annotation has no outline.")
        are_quads = (rings == 1).all() and (corners == 4).all()
        return outlines.points.reshape(-1, 4, 2).copy() if are_quads else outlines, "corners"
    if entries.boxes.shape[1] == 8:
        return entries.boxes.reshape(-1, 4, 2), "corners"
    if entries.rotations.any():
        corner, sides = np.hsplit(entries.boxes, 2)
        rotated = np.column_stack([corner + sides / 2, sides, entries.rotations])
        return box_corners(rotated, degrees=True), "corners"
    return entries.boxes, "xywh"


def _with_one_type(own: Array, described: list[dict[str, Any]]) -> tuple[Array, Array]:
    """The entries' ids and the listed ones, both as text if either is."""
    listed = ids_of([one.get("id") for one in described])
    if "U" in (own.dtype.kind, listed.dtype.kind):
        return own.astype(str), listed.astype(str)
    return own, listed


def _listed_images(ids: Array, described: list[dict[str, Any]], used: Array) -> ImageTable:
    """Files go by their bare names, unless those are not distinct."""
    by_id = dict(zip(ids.tolist(), described, strict=True))
    paths = {image: str(one["file_name"]) for image, one in by_id.items() if "file_name" in one}
    names = {image: PureWindowsPath(path).name for image, path in paths.items()}
    sizes = {
        image: (one["height"], one["width"])
        for image, one in by_id.items()
        if one.get("height") and one.get("width")
    }
    files = names if len(set(names.values())) == len(names) else paths
    return ImageTable(sorted_ids(ids if len(ids) else used), files, sizes)


def _listed_classes(
    ids: Array, described: list[dict[str, Any]], used: Array, hints: Hints
) -> ClassTable:
    names = {
        label: str(one["name"]).strip()
        for label, one in zip(ids.tolist(), described, strict=True)
        if one.get("name") not in (None, "")
    }
    listed = distinct(joined_column([ids, used], "labels"))[0]
    if 0 in names and 0 not in used:
        # Roboflow and others give the id 0 to the classes' common parent, or to the background.
        parents = {one.get("supercategory") for one in described if one.get("id") != 0}
        if names[0] in parents or "background" in names[0].lower():
            listed.remove(0)
    numberings: list[Numbering] = (
        ["from-0", "from-1", "as-is"] if hints.class_ids is None else [hints.class_ids]
    )
    numbers = [label for label in listed if isinstance(label, int)]
    possible = possible_numberings(numbers, numberings)
    return ClassTable(names or hints.names, "ids", tuple(listed), possible)


def _unread(entries: Entries, keeps_outlines: bool) -> frozenset[str]:
    found = {
        "masks": entries.mask_sizes.any(),
        "keypoints": entries.has_keypoints,
        "outlines": len(entries.outlines.points) > 0 and not keeps_outlines,
    }
    return frozenset(name for name, is_there in found.items() if is_there)


def _rows(entries: Entries, are_outlines: bool) -> Objects:
    """Without the catalogs yet."""
    shapes, format = _shapes(entries, are_outlines)
    # Outlines stand for the objects only if none of those has a mask instead. Crowds always do.
    has_masks = (entries.mask_sizes.all(axis=1) & ~entries.is_crowd).any()
    has_outlines = len(entries.outlines.points) > 0 and not has_masks
    rows = {
        "shapes": shapes,
        "outlines": entries.outlines if has_outlines and not are_outlines else None,
        "images": entries.images,
        "labels": entries.categories,
        "scores": entries.scores,
        "ignore": entries.is_crowd,
    }
    origin = Origin(unread=_unread(entries, has_outlines))
    table = assembled(rows, ShapeForm(format), ImageTable(entries.images[:0]), ClassTable(), origin)
    _core.validate(boxes_of(table, "annotations"))
    return table


def _results(entries: Entries, hints: Hints) -> Objects:
    images, catalog = images_of_results(entries)
    return derived(
        _rows(entries, are_outlines=False),
        {"images": images, "scores": entries.scores if len(images) else np.empty(0)},
        images=catalog,
        classes=classes_of_results(entries.categories, catalog.files, hints),
    )


def _annotations(document: Document, hints: Hints, place: str) -> Objects:
    entries = document.entries
    table = _rows(entries, _has_our_mark(document.info))
    images, image_ids = _with_one_type(entries.images, document.images)
    labels, category_ids = _with_one_type(entries.categories, document.categories)
    areas = np.where(np.isnan(entries.areas), areas_of(table), entries.areas)
    table = derived(table, {"images": images, "labels": labels, "areas": areas})
    is_listed = np.ones(len(table), bool)
    for own, listed in ((images, image_ids), (labels, category_ids)):
        if len(listed):
            is_listed &= np.isin(own, listed)
    if not is_listed.all():
        table = table[is_listed]
        warnings.warn(
            f"{np.sum(~is_listed)} annotations of {place} are on images or of categories that it "
            "does not list. They are left out, as pycocotools leaves them out.",
            stacklevel=5,
        )
    return derived(
        table,
        images=_listed_images(image_ids, document.images, table.images),
        classes=_listed_classes(category_ids, document.categories, table.labels, hints),
    )


def _read(source: Source, hints: Hints) -> Objects:
    file, *others = source.files
    if others:
        raise ValueError(f"{file.place} is one of {len(source.files)} files; pass one JSON file.")
    document = document_in(file)
    if document.is_list:
        return _results(document.entries, hints)
    try:
        return _annotations(document, hints, file.place)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{file.place}: {error}") from None


def _votes(sample: Sample) -> float:
    return CERTAIN if sample.lines and sample.lines[0].text.lstrip()[0] in "[{" else 0


FORMAT = FileFormat(
    "coco",
    ".json",
    line=None,
    votes=_votes,
    read=_read,
    write=text_of,
    holds=frozenset({"ignore", "areas", "empty images"}),
    protocol="coco",
)
