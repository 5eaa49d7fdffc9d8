"""torch_npu's coders: between boxes, and their offsets from anchors.

The helpers take coordinates along the first axis, so that NumPy's loops run along the boxes.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from npuops._inputs.arguments import as_number
from npuops._inputs.arrays import FLOAT32, FLOAT64, as_array
from npuops._types import Array, ArrayLike, Floats
from npuops.npu._device import result_like, shaped

_BLOCK = 4096  # boxes whose intermediate arrays stay in cache


def _centres_and_sides(boxes: Array, extra: int) -> tuple[Array, Array]:
    """`extra` is 1 where a box includes its last pixel."""
    return 0.5 * (boxes[:2] + boxes[2:4]), boxes[2:4] - boxes[:2] + extra


def _encoded(anchors: Array, boxes: Array, extra: int) -> list[Array]:
    anchor_centres, anchor_sides = _centres_and_sides(anchors, extra)
    centres, sides = _centres_and_sides(boxes, extra)
    return [(centres - anchor_centres) / anchor_sides, np.log(sides / anchor_sides)]


def _decoded(anchors: Array, offsets: Array, extra: int) -> list[Array]:
    anchor_centres, anchor_sides = _centres_and_sides(anchors, extra)
    centres = anchor_centres + offsets[:2] * anchor_sides
    halves = 0.5 * (anchor_sides * np.exp(offsets[2:4]) - extra)
    return [centres - halves, centres + halves]


def _slopes(boxes: Array) -> Array:
    slopes: Array = np.tan(np.radians(boxes[4:]))
    return slopes


def _numbers(kind: str, *values: Any) -> Array:
    return np.array([as_number(value, f"{kind}{k}") for k, value in enumerate(values)])


@np.errstate(all="ignore")
def _in_blocks(
    code: Callable[[Array, Array], Any], given: Any, anchors: Array, others: Array
) -> Array:
    """Calls `code` on parts of both arrays, in float64 and with the coordinates' axis moved first.

    The result takes its type from `given`, the anchors as the caller passed them.
    """
    is_float32 = as_array(given, "self").dtype == FLOAT32  # then it needs no second pass
    result = np.empty(anchors.shape, FLOAT32 if is_float32 else FLOAT64)
    step = max(_BLOCK // max(math.prod(anchors.shape[2:]), 1), 1)
    for start in range(0, len(anchors), step):
        rows = slice(start, start + step)
        parts = [x[rows].swapaxes(0, 1).astype(float, order="C") for x in (anchors, others)]
        for k, coordinate in enumerate(code(*parts)):
            result[rows, k] = coordinate
    return result_like(given, result)


def npu_rotated_box_encode(self: ArrayLike, gt_bboxes: ArrayLike, weight: ArrayLike) -> Floats:
    """The offsets of rotated boxes from their anchors.

    Parameters
    ----------
    self : array_like
        `(B, 5, N)` anchors, as `x1, y1, x2, y2` and an angle in degrees.
    gt_bboxes : array_like
        One box for each anchor.
    weight : array_like
        Five factors, one for each kind of offset.

    Returns
    -------
    deltas : (B, 5, N) array
        The centre's shift in anchor sides, the logarithms of the ratios of the sides, and the
        difference of the angles' tangents; each times its weight.

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.

    Examples
    --------
    >>> anchor, box = [[[0], [0], [4], [2], [0]]], [[[2], [0], [6], [2], [45]]]
    >>> npu_rotated_box_encode(anchor, box, [1] * 5).ravel().tolist()
    [0.5, 0.0, 0.0, 0.0, 1.0]
    """
    anchors = shaped(self, "self", "B", 5, "N")
    boxes = shaped(gt_bboxes, "gt_bboxes", *anchors.shape)
    weights = shaped(weight, "weight", 5)[:, None, None]

    def encode(anchors: Array, boxes: Array) -> Any:
        offsets = [*_encoded(anchors, boxes, 0), _slopes(boxes) - _slopes(anchors)]
        return np.concatenate(offsets) * weights

    return _in_blocks(encode, self, anchors, boxes)


def npu_rotated_box_decode(self: ArrayLike, deltas: ArrayLike, weight: ArrayLike) -> Floats:
    """The inverse of `npu_rotated_box_encode`.

    Parameters
    ----------
    self : array_like
        `(B, 5, N)` anchors, as `x1, y1, x2, y2` and an angle in degrees.
    deltas : array_like
        The offsets from each anchor.
    weight : array_like
        Five factors, one for each kind of offset.

    Returns
    -------
    boxes : (B, 5, N) array
        With angles between -90 and 90.

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.

    Examples
    --------
    >>> anchor, deltas = [[[0], [0], [4], [2], [0]]], [[[0.5], [0], [0], [0], [1]]]
    >>> npu_rotated_box_decode(anchor, deltas, [1] * 5).ravel().tolist()
    [2.0, 0.0, 6.0, 2.0, 45.0]
    """
    anchors, weights = shaped(self, "self", "B", 5, "N"), shaped(weight, "weight", 5)
    if not weights.all():
        raise ValueError(f"weight is {weights.tolist()}; expected no 0, since it divides.")

    def decode(anchors: Array, deltas: Array) -> Any:
        offsets = deltas / weights[:, None, None]
        angles = np.degrees(np.arctan(_slopes(anchors) + offsets[4:]))
        return np.concatenate([*_decoded(anchors, offsets, 0), angles])

    return _in_blocks(decode, self, anchors, shaped(deltas, "deltas", *anchors.shape))


def npu_bounding_box_encode(
    anchor_box: ArrayLike,
    ground_truth_box: ArrayLike,
    means0: float,
    means1: float,
    means2: float,
    means3: float,
    stds0: float,
    stds1: float,
    stds2: float,
    stds3: float,
) -> Floats:
    """The offsets of upright boxes from their anchors, as in Faster R-CNN.

    Parameters
    ----------
    anchor_box : array_like
        `(N, 4)` rows of `x1, y1, x2, y2`. A width is `x2 - x1 + 1`.
    ground_truth_box : array_like
        One box for each anchor.
    means0 : float
        The mean of the offsets in x.
    means1 : float
        The mean of the offsets in y.
    means2 : float
        The mean of the offsets in w.
    means3 : float
        The mean of the offsets in h.
    stds0 : float
        The standard deviation of the offsets in x.
    stds1 : float
        The standard deviation of the offsets in y.
    stds2 : float
        The standard deviation of the offsets in w.
    stds3 : float
        The standard deviation of the offsets in h.

    Returns
    -------
    deltas : (N, 4) array
        NaN where two sides have opposite signs.

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.

    Examples
    --------
    >>> npu_bounding_box_encode([[0, 0, 3, 1]], [[2, 0, 5, 1]], 0, 0, 0, 0, 0.1, 0.1, 0.2, 0.2)
    array([[5., 0., 0., 0.]], dtype=float32)
    """
    anchors = shaped(anchor_box, "anchor_box", "N", 4)
    boxes = shaped(ground_truth_box, "ground_truth_box", *anchors.shape)
    means = _numbers("means", means0, means1, means2, means3)
    stds = _numbers("stds", stds0, stds1, stds2, stds3)
    if not stds.all():
        raise ValueError(f"the stds are {stds.tolist()}; expected no 0, since they divide.")

    def encode(anchors: Array, boxes: Array) -> Any:
        return (np.concatenate(_encoded(anchors, boxes, 1)) - means[:, None]) / stds[:, None]

    return _in_blocks(encode, anchor_box, anchors, boxes)


def npu_bounding_box_decode(
    rois: ArrayLike,
    deltas: ArrayLike,
    means0: float,
    means1: float,
    means2: float,
    means3: float,
    stds0: float,
    stds1: float,
    stds2: float,
    stds3: float,
    max_shape: Sequence[int],
    wh_ratio_clip: float,
) -> Floats:
    """The inverse of `npu_bounding_box_encode`, within an image.

    Parameters
    ----------
    rois : array_like
        `(N, 4)` anchors.
    deltas : array_like
        The offsets from each.
    means0 : float
        The mean of the offsets in x.
    means1 : float
        The mean of the offsets in y.
    means2 : float
        The mean of the offsets in w.
    means3 : float
        The mean of the offsets in h.
    stds0 : float
        The standard deviation of the offsets in x.
    stds1 : float
        The standard deviation of the offsets in y.
    stds2 : float
        The standard deviation of the offsets in w.
    stds3 : float
        The standard deviation of the offsets in h.
    max_shape : (h, w)
        Corners are clipped to the pixels of an image of this size.
    wh_ratio_clip : float
        A side is scaled by no less than this, and by no more than its inverse.

    Returns
    -------
    boxes : (N, 4) array

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.

    Examples
    --------
    >>> scales = 0, 0, 0, 0, 0.1, 0.1, 0.2, 0.2
    >>> npu_bounding_box_decode([[0, 0, 3, 1]], [[5, 0, 0, 0]], *scales, (9, 5), 0.016)
    array([[2., 0., 4., 1.]], dtype=float32)
    """
    anchors = shaped(rois, "rois", "N", 4)
    means = _numbers("means", means0, means1, means2, means3)
    stds = _numbers("stds", stds0, stds1, stds2, stds3)
    rows = shaped(deltas, "deltas", *anchors.shape)
    if not as_number(wh_ratio_clip, "wh_ratio_clip") > 0:
        raise ValueError(f"wh_ratio_clip is {wh_ratio_clip}; expected a number above 0.")
    limit = abs(math.log(wh_ratio_clip))
    height, width = shaped(max_shape, "max_shape", 2)
    last = np.array([[width - 1], [height - 1]] * 2, float)

    def decode(anchors: Array, deltas: Array) -> Any:
        offsets = deltas * stds[:, None] + means[:, None]
        offsets[2:].clip(-limit, limit, out=offsets[2:])
        corners = np.concatenate(_decoded(anchors, offsets, 1))
        return np.minimum(np.maximum(corners, 0, out=corners), last, out=corners)

    return _in_blocks(decode, rois, anchors, rows)
