"""Non-maximum suppression."""

from typing import Any

from npuops import _core
from npuops._arrays import like
from npuops._boxes import FLAT, Reading
from npuops._detections import as_criterion, as_detections, as_limit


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
        boxes, _core.nms(detections, *as_criterion(mode, iou_threshold), as_limit(max_output))
    )
