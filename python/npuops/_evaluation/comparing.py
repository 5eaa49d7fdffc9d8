"""What is compared of two tables, and in which units."""

from typing import Literal, TypeAlias

import numpy as np

from npuops._evaluation.images import CommonImages
from npuops._inputs.errors import Keyword, refusal
from npuops._table.catalogs import Size
from npuops._table.names import distinct
from npuops._table.objects import Objects, derived
from npuops._table.shapes import (
    UPRIGHT,
    areas_of,
    as_bounds,
    as_outlines,
    bounds_of,
    in_fractions,
    in_pixels,
    outlines_of,
)
from npuops._types import Array, Indices

IouType: TypeAlias = Literal["bbox", "shape"]
IOU_TYPES: dict[IouType, str] = {
    "bbox": "upright boxes",
    "shape": "the exact shapes",
}

# A table whose coordinates all stay below this holds fractions, even if no file said so.
_LARGEST_FRACTION = 2


def _has_shapes(table: Objects) -> bool:
    return table.format not in UPRIGHT or outlines_of(table) is not None


def default_iou_type(detections: Objects, truth: Objects) -> IouType:
    if "3d" in (detections.format, truth.format):
        return "shape"
    # Outlines beside the boxes of results are scored on request, as pycocotools does.
    has_own_shapes = detections.format not in UPRIGHT or not len(detections)
    is_truth_shaped = _has_shapes(truth) if len(detections) else truth.format not in UPRIGHT
    return "shape" if has_own_shapes and is_truth_shaped else "bbox"


def _sizes_of_rows(images: Indices, sizes: dict[int, Size]) -> Array:
    """NaN where the size is not known."""
    numbers, places = distinct(images)
    unknown = np.nan, np.nan
    return np.array([sizes.get(number, unknown) for number in numbers]).reshape(-1, 2)[places]


def _in_same_units(
    detections: Objects, truth: Objects, images: CommonImages
) -> tuple[Objects, Objects]:
    """Where only one table is known to hold fractions: in pixels, if the sizes allow."""
    in_other_units = truth if detections.normalized else detections
    if bounds_of(in_other_units).max(initial=0) <= _LARGEST_FRACTION:
        return detections, truth
    found_sizes = _sizes_of_rows(images.of_detections, images.sizes)
    found_sizes[images.is_unknown] = 1  # they match nothing
    true_sizes = _sizes_of_rows(images.of_truth, images.sizes)
    if truth.normalized and not np.isnan(true_sizes).any():
        return detections, in_pixels(truth, true_sizes)
    if not np.isnan(found_sizes).any():
        convert = in_pixels if detections.normalized else in_fractions
        return convert(detections, found_sizes), truth
    if detections.normalized:
        units = "the shapes of the detections are fractions, and those of the ground truth pixels"
    else:
        units = "the shapes of the ground truth are fractions, and those of the detections pixels"
    raise refusal(units, "; read the YOLO files with ", Keyword("image_sizes"), ".")


def comparable(
    detections: Objects, truth: Objects, images: CommonImages, iou_type: IouType
) -> tuple[Objects, Objects]:
    """The tables with the shapes that `iou_type` compares, in the same units."""
    if detections.normalized != truth.normalized:
        detections, truth = _in_same_units(detections, truth, images)
    if iou_type == "shape":
        return as_outlines(detections), as_outlines(truth)
    if truth.format not in UPRIGHT:  # as in COCO's files, an object's size is that of its shape
        truth = derived(truth, {"areas": areas_of(truth)})
    return as_bounds(detections), as_bounds(truth)
