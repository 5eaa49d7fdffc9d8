"""Mean average precision."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from npuops import _core
from npuops._evaluation.classes import common_classes
from npuops._evaluation.comparing import IOU_TYPES, comparable, default_iou_type
from npuops._evaluation.images import common_images
from npuops._evaluation.report import Evaluation, Matched, Scores
from npuops._geometry.boxes import BoxSet
from npuops._inputs.arguments import as_choice, as_flag, as_integer, as_number
from npuops._inputs.arrays import FLOAT64, as_array, packed, working_dtype
from npuops._table.objects import Objects, check_is_table, derived
from npuops._table.shapes import boxes_of
from npuops._types import Array, ArrayLike


@dataclass(slots=True)
class ObjectSet:
    """npuops::Objects, for the binding."""

    boxes: BoxSet
    images: Array
    classes: Array
    areas: Array | None


def _object_set(table: Objects, name: str, images: Array, classes: Array) -> ObjectSet:
    areas = None if table.areas is None else packed(table.areas, FLOAT64)
    return ObjectSet(boxes_of(table, name), images, classes, areas)


def _thresholds(value: ArrayLike | None) -> list[float]:
    if value is None:
        return []
    array = as_array(value, "iou_thresholds").ravel()
    if not array.size:
        raise ValueError("iou_thresholds is empty; expected at least one.")
    working_dtype(array.dtype, "iou_thresholds")
    # Through text, so that a float32 stands for the decimal that was written.
    return [as_number(float(str(one)), "one of iou_thresholds") for one in array]


def _check_can_be_scored(detections: Objects, truth: Objects) -> None:
    if detections.scores is None and len(detections):
        if truth.scores is None:
            raise ValueError("the detections have no scores.")
        raise ValueError("the detections have no scores. The ground truth has; are they swapped?")
    if truth.ignore.all():
        raise ValueError("the ground truth has no object to find, so there is no score.")


def evaluate(
    detections: Objects,
    truth: Objects,
    *,
    protocol: Literal["dota", "voc", "coco"],
    iou_type: Literal["bbox", "shape"] | None = None,
    iou_thresholds: ArrayLike | None = None,
    max_detections: int | None = 100,
    count_difficult: bool = False,
    unknown_images: Literal["error", "skip", "empty"] = "error",
) -> Evaluation:
    """The mean average precision of detections against the ground truth.

    Image names that differ only by an extension are the same. So are class names that differ only
    by letter case, or by a space for a hyphen, unless a list of names has both. A class without
    objects is left out.

    Parameters
    ----------
    detections : Objects
        With scores. Equal scores keep their order; under "coco" they go by image first.
    truth : Objects
        In any planar format, if the detections are; or both in "3d".
    protocol : {"dota", "voc", "coco"}
        "dota" is DOTA_devkit's 11-point measure, "voc" the same with the area under the curve, and
        "coco" that of pycocotools.
    iou_type : {"bbox", "shape"}, optional
        Compare upright bounds, or the exact rotated boxes, polygons or cuboids; a COCO file's
        outlines count as its shapes. By default "bbox" if either table has only upright boxes.
    iou_thresholds : float or sequence of float, optional
        AP is the mean over these. By default 0.5, and for "coco" 0.5, 0.55, ..., 0.95.
    max_detections : int, optional
        For "coco": only so many of each class in each image count. None lifts the cap.
    count_difficult : bool
        Objects marked `ignore` must be found like any other, as in DOTA 1.5 and mmrotate.
    unknown_images : {"error", "skip", "empty"}
        For detections on an image that the ground truth does not know. "skip" leaves them out, as
        when only some images are labelled; "empty" makes them false positives, as on backgrounds.

    Returns
    -------
    result : Evaluation
        With `map`, `ap`, `summary`, `curves`, `matches` and `errors`. It prints as a table.

    Raises
    ------
    TypeError
        If an argument is of the wrong type.
    ValueError
        If the tables have no image or no class in common, it is not clear which classes are the
        same, or an option is not as described.

    Examples
    --------
    >>> truth = Objects([[0, 0, 4, 2], [10, 0, 14, 2]], "a", "ship")
    >>> found = Objects([[0, 0, 4, 2], [5, 5, 9, 9]], "a", "ship", [0.9, 0.8])
    >>> result = evaluate(found, truth, protocol="voc")
    >>> result.map, result.ap, result.matches
    (0.5, {'ship': 0.5}, array([ 0, -1]))
    """
    check_is_table(detections, "detections")
    check_is_table(truth, "truth")
    code = as_choice(protocol, "protocol", _core.PROTOCOLS)
    as_choice(iou_type, "iou_type", {None: None, **IOU_TYPES})
    as_choice(unknown_images, "unknown_images", dict.fromkeys(["error", "skip", "empty"]))
    cap = None if max_detections is None else as_integer(max_detections, "max_detections")
    if as_flag(count_difficult, "count_difficult"):
        truth = derived(truth, {"ignore": np.zeros(len(truth), bool)})
    _check_can_be_scored(detections, truth)

    images = common_images(detections, truth, admits_unknown=unknown_images != "error")
    classes = common_classes(detections, truth)
    if unknown_images == "skip":
        classes.of_detections[images.is_unknown] = -1
    iou_type = iou_type or default_iou_type(detections, truth)
    detections, truth = comparable(detections, truth, images, iou_type)

    found = detections if len(detections) else truth[:0]  # an empty table's format means nothing
    scores = np.empty(0) if detections.scores is None else detections.scores
    results = _core.evaluate(
        _object_set(found, "detections", images.of_detections, classes.of_detections),
        packed(scores, working_dtype(scores.dtype, "scores")),
        _object_set(truth, "truth", images.of_truth, classes.of_truth),
        packed(truth.ignore, np.dtype(bool)),
        len(classes.labels),
        code,
        _thresholds(iou_thresholds),
        cap,
        not (truth.normalized or detections.normalized),
    )
    return Evaluation(
        protocol,
        iou_type,
        classes.labels,
        Matched(detections, images.of_detections, classes.of_detections),
        Matched(truth, images.of_truth, classes.of_truth),
        Scores(*results),
    )
