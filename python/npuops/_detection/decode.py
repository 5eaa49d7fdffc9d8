"""From a detector's raw head to final detections."""

from typing import Any, NamedTuple

from npuops import _core
from npuops._detection.detections import as_limit, least_passing
from npuops._geometry.boxes import Shape, check_count
from npuops._inputs.arguments import as_flag, as_number
from npuops._inputs.arrays import as_array, cast, element_code, like, working_dtype

_FEWEST_CHANNELS = 6


class Decoded(NamedTuple):
    boxes: Any
    scores: Any
    labels: Any


def _check_shape(shape: Shape) -> None:
    if len(shape) != 3:
        hint = " For one image, pass head[None]." if len(shape) == 2 else ""
    elif shape[1] < _FEWEST_CHANNELS:
        hint = f" That is at least {_FEWEST_CHANNELS} channels."
    elif shape[1] > max(2 * shape[2], 32) and shape[2] >= _FEWEST_CHANNELS:
        hint = " The last two axes look swapped: pass head.swapaxes(1, 2)."
    else:
        return check_count(shape[2], "head")
    raise ValueError(
        f"head has shape {shape}; expected (B, 4 + C + 1, A): cx, cy, w, h, C class scores and "
        f"the angle, for A anchors.{hint}"
    )


def decode_obb(
    head: Any,
    *,
    score_threshold: float = 0.25,
    iou_threshold: float = 0.45,
    max_output: int | None = 300,
    agnostic: bool = False,
    degrees: bool = False,
    clockwise: bool = True,
) -> list[Decoded]:
    """For each image of a YOLO-OBB export's `(B, 4 + C + 1, A)` output, `(boxes, scores, labels)`.

    Each anchor takes its best class. Those with `score >= score_threshold` go through `nms` within
    their class, or with `agnostic` all together. The head is read in place, in any dtype.

    >>> anchors = [[50, 50, 40, 20, 0.1, 0.9, 0.0], [51, 50, 40, 20, 0.2, 0.8, 0.0]]
    >>> [image] = decode_obb([list(zip(*anchors))])
    >>> image.boxes, image.scores, image.labels
    (array([[50., 50., 40., 20.,  0.]]), array([0.9]), array([1]))
    """
    array = as_array(head, "head")
    code, dtype = element_code(array.dtype, "head"), working_dtype(array.dtype, "head")
    _check_shape(array.shape)
    thresholds = (
        least_passing(array.dtype, score_threshold),
        as_number(iou_threshold, "iou_threshold", 0, 1),
    )
    images = _core.decode_obb(
        array,
        code,
        *thresholds,
        as_limit(max_output),
        agnostic,
        as_flag(degrees, "degrees"),
        as_flag(clockwise, "clockwise"),
    )
    return [
        Decoded(
            like(head, cast(boxes, dtype).reshape(-1, 5)),
            like(head, cast(scores, dtype)),
            like(head, labels),
        )
        for boxes, scores, labels in images
    ]
