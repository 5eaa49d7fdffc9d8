"""Non-maximum suppression, and its gentler relatives."""

from typing import Any, NamedTuple

import numpy as np

from npuops import _core
from npuops._detection.detections import as_criterion, as_detections, as_limit, least_passing
from npuops._geometry.boxes import CUBOIDS, FLAT, FOOTPRINTS, Reading
from npuops._inputs.arguments import as_choice, as_number
from npuops._inputs.arrays import INT64, as_array, cast, like, working_dtype


class Groups(NamedTuple):
    keep: Any
    owner: Any


class Merged(NamedTuple):
    boxes: Any
    scores: Any
    keep: Any


class Rescored(NamedTuple):
    indices: Any
    scores: Any


def nms(
    boxes: Any,
    scores: Any,
    iou_threshold: float,
    *,
    labels: Any = None,
    score_threshold: float | None = None,
    max_output: int | None = None,
    mode: str = "iou",
    degrees: bool = False,
    clockwise: bool = True,
) -> Any:
    """The int64 indices of the boxes that greedy suppression keeps, best score first.

    Boxes go by falling score, and equal scores by rising index. A box is dropped when its overlap
    with a kept box of the same label exceeds `iou_threshold` by more than 1e-12. Rows with
    `scores < score_threshold` take no part. Shapes, angles and `mode` are those of `box_iou`;
    "iof" divides by the box being dropped.

    >>> nms([[0, 0, 4, 2, 0], [0, 0, 4, 2, 0.1], [9, 9, 4, 2, 0]], [0.8, 0.9, 0.5], 0.5)
    array([1, 2])
    """
    shapes = Reading(FLAT, degrees, clockwise, only_indices=True).read(boxes, "boxes")
    detections = as_detections(shapes, scores, labels, score_threshold)
    return like(
        boxes, _core.nms(detections, as_criterion(mode, iou_threshold), as_limit(max_output))
    )


def nms_3d(
    boxes: Any,
    scores: Any,
    iou_threshold: float,
    *,
    bev: bool = False,
    labels: Any = None,
    score_threshold: float | None = None,
    max_output: int | None = None,
    mode: str = "iou",
    degrees: bool = False,
    clockwise: bool = True,
) -> Any:
    """As `nms`, by volume, for the boxes of `box_iou_3d`; with `bev`, by area seen from above.

    >>> stacked = [[0, 0, 0, 4, 2, 2, 0], [0, 0, 3, 4, 2, 2, 0]]
    >>> nms_3d(stacked, [0.8, 0.9], 0.5), nms_3d(stacked, [0.8, 0.9], 0.5, bev=True)
    (array([1, 0]), array([1]))
    """
    reading = Reading(FLAT, degrees, clockwise, FOOTPRINTS if bev else CUBOIDS, only_indices=True)
    detections = as_detections(reading.read(boxes, "boxes"), scores, labels, score_threshold)
    return like(
        boxes, _core.nms(detections, as_criterion(mode, iou_threshold), as_limit(max_output))
    )


def nms_groups(
    boxes: Any,
    scores: Any,
    iou_threshold: float,
    *,
    labels: Any = None,
    score_threshold: float | None = None,
    max_output: int | None = None,
    mode: str = "iou",
    degrees: bool = False,
    clockwise: bool = True,
) -> Groups:
    """`(keep, owner)`: what `nms` keeps, and for each row the kept row that stands for it.

    `owner[i]` is `i` if that is kept, else the best kept box that dropped it. It is -1 for a row
    below `score_threshold`, and for a whole group that `max_output` leaves out.

    >>> nms_groups([[0, 0, 4, 2, 0], [0, 0, 4, 2, 0.1], [9, 9, 4, 2, 0]], [0.8, 0.9, 0.5], 0.5)
    Groups(keep=array([1, 2]), owner=array([1, 1, 2]))
    """
    shapes = Reading(FLAT, degrees, clockwise, only_indices=True).read(boxes, "boxes")
    detections = as_detections(shapes, scores, labels, score_threshold)
    owner = np.empty(len(shapes.rows), INT64)
    keep = _core.nms_groups(
        detections, as_criterion(mode, iou_threshold), as_limit(max_output), owner
    )
    return Groups(like(boxes, keep), like(boxes, owner))


def merge_boxes(
    boxes: Any,
    scores: Any,
    iou_threshold: float,
    *,
    labels: Any = None,
    score_threshold: float | None = None,
    max_output: int | None = None,
    mode: str = "iou",
    degrees: bool = False,
    clockwise: bool = True,
) -> Merged:
    """`(boxes, scores, keep)`: each group of `nms_groups` as its mean box, weighted by score.

    A box turned by 180 degrees, or by 90 with its sides swapped, counts as the same box, as do
    corners in another order. Each mean is written the way its kept box is, and has that box's
    score. Scores must be finite and not negative.

    >>> merge_boxes([[0, 0, 4, 2, 0], [1, 0, 2, 4, 90]], [0.75, 0.25], 0.5, degrees=True).boxes
    array([[0.25, 0.  , 4.  , 2.  , 0.  ]])
    """
    reading = Reading(FLAT, degrees, clockwise)
    array = as_array(reading._from_opencv(boxes), "boxes")
    shapes = reading.read(array, "boxes")
    detections = as_detections(shapes, scores, labels, score_threshold, only_indices=False)
    keep, means = _core.merge_boxes(
        detections, as_criterion(mode, iou_threshold), as_limit(max_output)
    )
    means = cast(means, shapes.rows.dtype).reshape(-1, *(array.shape[1:] or (5,)))
    return Merged(like(boxes, means), like(boxes, detections.scores[keep]), like(boxes, keep))


def soft_nms(
    boxes: Any,
    scores: Any,
    *,
    method: str = "gaussian",
    sigma: float = 0.5,
    iou_threshold: float = 0.3,
    score_threshold: float | None = 0.001,
    labels: Any = None,
    max_output: int | None = None,
    mode: str = "iou",
    degrees: bool = False,
    clockwise: bool = True,
) -> Rescored:
    """`(indices, scores)` after Soft-NMS, which lowers scores instead of dropping boxes.

    The best box is kept, and each other score of its label is multiplied by
    `exp(-overlap**2 / sigma)`; with `method="linear"`, by `1 - overlap` where that overlap exceeds
    `iou_threshold`. A box goes once its score is below `score_threshold`. Then the next best.

    >>> soft_nms([[0, 0, 4, 2, 0], [0, 0, 2, 2, 0]], [0.9, 0.8], method="linear")
    Rescored(indices=array([0, 1]), scores=array([0.9, 0.4]))
    """
    linear = as_choice(method, "method", {"gaussian": False, "linear": True})
    if (sigma := as_number(sigma, "sigma")) <= 0:
        raise ValueError(f"sigma is {sigma}; expected a number above 0.")
    shapes = Reading(FLAT, degrees, clockwise).read(boxes, "boxes")
    detections = as_detections(shapes, scores, labels, score_threshold, only_indices=False)
    measure, threshold = as_criterion(mode, iou_threshold)
    criterion = measure, threshold if linear else 0.0
    dtype = working_dtype(detections.scores.dtype, "scores")
    least = 0.0 if score_threshold is None else least_passing(dtype, score_threshold)
    keep, lowered = _core.soft_nms(
        detections, criterion, as_limit(max_output), linear, sigma, least
    )
    return Rescored(like(boxes, keep), like(boxes, cast(lowered, dtype)))
