"""torch_npu's operators on rotated boxes."""

from typing import Any

import numpy as np

from npuops import _core
from npuops._detection.suppression import read_suppression
from npuops._docstrings import documented
from npuops._geometry.boxes import BoxSet, as_mode
from npuops._inputs.arguments import as_flag, as_integer, as_number
from npuops._inputs.arrays import (
    as_array,
    cast,
    like,
    narrowed,
)
from npuops._types import Array, ArrayLike, Floats, Indices32
from npuops.npu._device import as_float32, result_dtype

_OVERLAPS_DOC = """
Parameters
----------
self : array_like
    `(B, N, 5)` rows of `cx, cy, w, h, angle`.
query_boxes : array_like
    `(B, K, 5)` such rows.
trans : bool
    Rows are `x1, y1, x2, y2, angle`: the upright box, turned about its centre.
"""


def _padded(value: Any, name: str, axes: str, trans: bool, only_indices: bool = False) -> BoxSet:
    rows = as_float32(value, name, only_indices)
    if rows.shape == (0,) and len(axes) == 1:
        rows = rows.reshape(0, 5)
    if rows.ndim != len(axes) + 1 or rows.shape[-1] != 5:
        raise ValueError(f"{name} has shape {rows.shape}; expected ({', '.join(axes)}, 5).")
    format = _core.FORMATS["xyxyr" if as_flag(trans, "trans") else "cxcywhr"]
    return BoxSet(rows, format, True, True, name, (5,), bad_rows=_core.BAD_ROWS["padding"])


def _overlaps(self: Any, query_boxes: Any, trans: bool, mode: int, is_cross: bool) -> Array:
    array = as_array(self, "self")
    a, b = _padded(array, "self", "BN", trans), _padded(query_boxes, "query_boxes", "BK", trans)
    shared = 1 if is_cross else 2
    if a.axes[:shared] != b.axes[:shared]:
        same = "B" if is_cross else "B and N, since is_cross=False"
        raise ValueError(
            f"self has shape {a.rows.shape} and query_boxes {b.rows.shape}; "
            f"expected the same {same}."
        )
    result = _core.overlap(a, b, mode, not is_cross, None)
    dtype = result_dtype(array)
    if mode == _core.INTERSECTION:
        advice = "pass float32" if dtype.itemsize < 4 else "use npuops.box_intersection on float64"
        return like(self, narrowed(result, dtype, advice))
    return like(self, cast(result, dtype))


@documented(_OVERLAPS_DOC)
def npu_rotated_overlaps(self: ArrayLike, query_boxes: ArrayLike, trans: bool = False) -> Floats:
    """The areas that rotated boxes share.

    Returns
    -------
    areas : (B, N, K) array
        In the floating dtype of `self`, or float32.

    Examples
    --------
    >>> npu_rotated_overlaps([[[0.0, 0, 4, 2, 0]]], [[[0.0, 0, 4, 2, 90]]])
    array([[[4.]]])
    """
    return _overlaps(self, query_boxes, trans, _core.INTERSECTION, True)


@documented(_OVERLAPS_DOC)
def npu_rotated_iou(
    self: ArrayLike,
    query_boxes: ArrayLike,
    trans: bool = False,
    mode: int = 0,
    is_cross: bool = True,
    v_threshold: float = 0.0,
    e_threshold: float = 0.0,
) -> Floats:
    """The IoU or IoF of rotated boxes.

    Parameters
    ----------
    mode : int
        0 divides by the union, and 1 by the box of `self`.
    is_cross : bool
        Without it rows are paired, which gives `(B, N)`.
    v_threshold : float
        Must be 0.
    e_threshold : float
        Must be 0.

    Returns
    -------
    overlap : (B, N, K) array
        In the floating dtype of `self`, or float32.

    Examples
    --------
    >>> npu_rotated_iou([[[0.0, 0, 4, 2, 0]]], [[[0.0, 0, 4, 2, 90]]], mode=1)
    array([[[0.5]]])
    """
    for name, value in (("v_threshold", v_threshold), ("e_threshold", e_threshold)):
        if as_number(value, name) != 0:
            raise ValueError(f"{name} is {value}; expected 0, as torch_npu defines no other value.")
    measure = as_mode("iof" if as_integer(mode, "mode", 0, 1) else "iou")
    return _overlaps(self, query_boxes, trans, measure, as_flag(is_cross, "is_cross"))


@documented()
def npu_nms_rotated(
    self: ArrayLike,
    scores: ArrayLike,
    iou_threshold: float,
    scores_threshold: float = 0,
    max_output_size: int = -1,
    mode: int = 0,
) -> tuple[Indices32, Indices32]:
    """NMS on rotated boxes.

    Parameters
    ----------
    self : array_like
        `(N, 5)` rows of `cx, cy, w, h, angle`. Two negative sides count as two positive ones.
    scores : array_like
        One a box.
    iou_threshold : float
        A box is dropped when its IoU with a kept one exceeds this.
    scores_threshold : float
        Only rows with `scores >= scores_threshold` take part.
    max_output_size : int
        Return at most so many; -1 is no limit.
    mode : int
        1 reads `x1, y1, x2, y2, angle`, the angle counter-clockwise.

    Returns
    -------
    indices : int32 array
        Best score first.
    count : (1,) int32 array

    Examples
    --------
    >>> npu_nms_rotated([[0, 0, 4, 2, 0], [0, 0, 4, 2, 5]], [0.8, 0.9], 0.5)
    (array([1], dtype=int32), array([1], dtype=int32))
    """
    trans = as_integer(mode, "mode", 0, 1) == 1
    boxes = _padded(self, "self", "N", trans, only_indices=True)
    boxes.clockwise, boxes.negative_sides = not trans, _core.NEGATIVE_SIDES["by size if both"]
    size = as_integer(max_output_size, "max_output_size", -1)
    call = read_suppression(
        boxes,
        as_float32(scores, "scores", only_indices=True),
        iou_threshold,
        score_threshold=as_number(scores_threshold, "scores_threshold"),
        max_output=None if size == -1 else size,
    )
    kept = _core.nms(call)
    return like(self, kept.astype(np.int32)), like(self, np.array([len(kept)], np.int32))
