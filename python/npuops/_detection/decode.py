"""From a detector's head to final detections."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from npuops import _core
from npuops._detection.suppression import SUPPRESSION_DOC, as_limit, cast_threshold
from npuops._docstrings import documented
from npuops._geometry.boxes import SHAPES_DOC
from npuops._inputs.arguments import as_choice, as_flag, as_number
from npuops._inputs.arrays import as_array, cast, element_code, like, working_dtype
from npuops._types import ArrayLike, Floats, Indices

_DECODING_DOC = """
Parameters
----------
layout : {"channels", "anchors", "final"}, optional
    "channels" is a raw head, and "anchors" the same transposed. "final" is what end-to-end and
    `nms=True` exports give; its rows are filtered and sorted, not suppressed. By default "final" if
    the last axis fits and the class column holds only whole numbers, else "channels".
score_threshold : float
    Only anchors with `score >= score_threshold` take part.
max_output : int, optional
    Return at most so many for each image, the best.
agnostic : bool
    Let boxes of different classes suppress each other.

Raises
------
ValueError
    If the head fits no layout or looks transposed, a score is NaN, or a box that passes the
    threshold is not finite. The message names the anchor.
"""


class Decoded(NamedTuple):
    boxes: Floats
    scores: Floats
    labels: Indices


@dataclass(slots=True)
class Decoding:
    """npuops::DecodeOptions, for the binding."""

    layout: int | None
    score_threshold: float
    iou_threshold: float
    max_output: int | None
    agnostic: bool
    degrees: bool
    clockwise: bool


@documented(SHAPES_DOC, SUPPRESSION_DOC, _DECODING_DOC)
def decode_obb(
    head: ArrayLike,
    *,
    layout: Literal["channels", "anchors", "final"] | None = None,
    score_threshold: float = 0.25,
    iou_threshold: float = 0.45,
    max_output: int | None = 300,
    agnostic: bool = False,
    degrees: bool = False,
    clockwise: bool = True,
) -> list[Decoded]:
    """The final detections in the output of a YOLO-OBB export.

    Each anchor takes its best class, and those that pass go through `nms` within their class.
    A negative side counts by its size.

    Parameters
    ----------
    head : array_like
        `(B, 4 + C + 1, A)`: `cx, cy, w, h`, C class scores and the angle, for A anchors. Or final
        rows, `(B, K, 7)`: `cx, cy, w, h, score, class, angle`. It is read in place, in any dtype.

    Returns
    -------
    images : list of (boxes, scores, labels)
        Best score first. Boxes are `(N, 5)` rows of `cx, cy, w, h, angle`.

    Examples
    --------
    >>> anchors = [[50, 50, 40, 20, 0.1, 0.9, 0.0], [51, 50, 40, 20, 0.2, 0.8, 0.0]]
    >>> [image] = decode_obb([anchors], layout="anchors")
    >>> image.boxes, image.scores, image.labels
    (array([[50., 50., 40., 20.,  0.]]), array([0.9]), array([1]))
    """
    array = as_array(head, "head")
    code, dtype = element_code(array.dtype, "head"), working_dtype(array.dtype, "head")
    call = Decoding(
        None if layout is None else as_choice(layout, "layout", _core.LAYOUTS),
        float(cast_threshold(score_threshold, array.dtype)),
        as_number(iou_threshold, "iou_threshold"),
        as_limit(max_output),
        as_flag(agnostic, "agnostic"),
        as_flag(degrees, "degrees"),
        as_flag(clockwise, "clockwise"),
    )
    return [
        Decoded(
            like(head, cast(boxes, dtype).reshape(-1, 5)),
            like(head, cast(scores, dtype)),
            like(head, labels),
        )
        for boxes, scores, labels in _core.decode(array, code, call)
    ]
