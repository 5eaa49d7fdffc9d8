"""torch_npu's operators on the CPU, with the same names, argument order and defaults.

Angles are degrees, clockwise. A box with a side <= 0 or a value that is not finite is padding: it
overlaps nothing. npuops is not affiliated with Huawei.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from npuops import _core
from npuops._detection.detections import as_criterion, as_detections, as_limit
from npuops._geometry.boxes import (
    INTERSECTION,
    RECTANGLE,
    BoxSet,
    as_measure,
    check_count,
)
from npuops._geometry.overlap import overlaps
from npuops._inputs.arguments import as_axis, as_axis_set, as_integer, as_number, axes_in
from npuops._inputs.arrays import (
    FLOAT32,
    FLOAT64,
    Array,
    as_array,
    cast,
    element_code,
    like,
    native,
    packed,
)
from npuops._reductions import reductions as _reductions

__all__ = [
    "argmax",
    "argmin",
    "npu_max",
    "npu_min",
    "npu_nms_rotated",
    "npu_rotated_iou",
    "npu_rotated_overlaps",
    "reduce_var",
]

_INT32 = np.dtype(np.int32)


def _searchable(value: Any, name: str, dim: Any, only_indices: bool) -> tuple[Array, int | None]:
    array = as_array(value, name, only_indices)
    element_code(array.dtype, name)
    if array.size == 0:
        raise ValueError(
            f"{name} has shape {array.shape}: cannot reduce a tensor with no elements."
        )
    return array, None if dim is None else as_axis(dim, array.ndim or 1, "dim")


def _index(search: Any, input: Any, dim: Any, keepdim: bool, out: Any) -> Any:
    array, axis = _searchable(input, "input", dim, True)
    indices = search(array, axis, keepdims=keepdim and axis is not None, out=out)
    return like(input, np.asarray(indices)) if out is None else out


def argmin(input: Any, dim: int | None = None, keepdim: bool = False, *, out: Any = None) -> Any:
    """The int64 index of the first smallest element. `dim=None` flattens and ignores `keepdim`.

    >>> argmin([[4, 1], [0, 3]], dim=1)
    array([1, 0])
    """
    return _index(_reductions.argmin, input, dim, keepdim, out)


def argmax(input: Any, dim: int | None = None, keepdim: bool = False, *, out: Any = None) -> Any:
    """The int64 index of the first largest element, by the rules of `argmin`.

    >>> argmax([[4, 1], [0, 3]], dim=1)
    array([0, 1])
    """
    return _index(_reductions.argmax, input, dim, keepdim, out)


def _extreme(search: Any, self: Any, dim: int, keepdim: bool) -> tuple[Any, Any]:
    array, axis = _searchable(self, "self", as_integer(dim, "dim"), False)
    if array.ndim and array.shape[dim] > 2**31:
        raise ValueError(
            f"self has {array.shape[dim]} elements along dim; int32 indices reach 2**31."
        )
    values, indices = search(array, axis, keepdims=keepdim)
    return like(self, np.asarray(values)), like(self, np.asarray(indices, _INT32))


def npu_min(self: Any, dim: int, keepdim: bool = False) -> tuple[Any, Any]:
    """The smallest elements along `dim`, and their int32 indices.

    >>> npu_min([[4, 1], [0, 3]], 1)
    (array([1, 0]), array([1, 0], dtype=int32))
    """
    return _extreme(_reductions.min_with_index, self, dim, keepdim)


def npu_max(self: Any, dim: int, keepdim: bool = False) -> tuple[Any, Any]:
    """The largest elements along `dim`, and their int32 indices.

    >>> npu_max([[4, 1], [0, 3]], 1)
    (array([4, 3]), array([0, 1], dtype=int32))
    """
    return _extreme(_reductions.max_with_index, self, dim, keepdim)


def reduce_var(
    input: Any,
    dim: int | Sequence[int] | None = None,
    correction: float = 1,
    keepdim: bool = False,
    is_mean_out: bool = True,
) -> tuple[Any, Any]:
    """`(var, mean)` over `dim`, or over everything if it is None or empty.

    Both have the input's floating dtype. Without `is_mean_out` the mean is None.

    >>> reduce_var([[1.0, 3.0], [2.0, 8.0]], dim=[1])
    (array([ 2., 18.]), array([2., 5.]))
    """
    array = as_array(input, "input")
    element_code(array.dtype, "input")
    dims = (list(dim) or None) if np.ndim(dim) else dim  # type: ignore[arg-type]
    axes = as_axis_set(dims, array.ndim or 1, "dim")
    chosen = axes_in(axes, array.ndim)
    var, mean = _reductions.var_mean(array, chosen, correction=correction, keepdims=keepdim)
    return like(input, np.asarray(var)), like(input, np.asarray(mean)) if is_mean_out else None


def _rows(value: Any, name: str, axes: str, from_bounds: bool, only_indices: bool = False) -> Array:
    """Rows of `cx, cy, w, h, angle` from values that have been rounded to float32."""
    array = as_array(value, name, only_indices)
    element_code(array.dtype, name)
    if array.shape == (0,) and len(axes) == 1:
        array = array.reshape(0, 5)
    if array.ndim != len(axes) + 1 or array.shape[-1] != 5:
        raise ValueError(f"{name} has shape {array.shape}; expected ({', '.join(axes)}, 5).")
    check_count(array.size // 5, name)
    with np.errstate(over="ignore", invalid="ignore"):
        rows = packed(array, FLOAT32)
        if from_bounds:
            low, high, angle = np.split(cast(rows, FLOAT64), [2, 4], axis=-1)
            rows = np.concatenate([(low + high) / 2, high - low, angle], axis=-1)
    return packed(rows, rows.dtype)


def _padded(rows: Array, name: str, clockwise: bool = True) -> BoxSet:
    return BoxSet(rows, RECTANGLE, degrees=True, clockwise=clockwise, padded=True, name=name)


def _overlaps(self: Any, query_boxes: Any, trans: bool, measure: int, is_cross: bool) -> Any:
    array = as_array(self, "self")
    a, b = _rows(array, "self", "BN", trans), _rows(query_boxes, "query_boxes", "BK", trans)
    shared = 1 if is_cross else 2
    if a.shape[:shared] != b.shape[:shared]:
        same = "B" if is_cross else "B and N, since is_cross=False"
        raise ValueError(
            f"self has shape {a.shape} and query_boxes {b.shape}; expected the same {same}."
        )
    result = np.empty(a.shape[:2] + b.shape[shared:2], FLOAT32)
    overlaps(_padded(a, "self"), _padded(b, "query_boxes"), measure, not is_cross, result)
    if array.dtype.kind in "iu" and result.max(initial=0) > np.iinfo(array.dtype).max:
        raise ValueError(f"self has dtype {array.dtype}, too small for its areas; pass floats.")
    return like(self, cast(result, native(array.dtype)))


def npu_rotated_overlaps(self: Any, query_boxes: Any, trans: bool = False) -> Any:
    """The `(B, N, K)` areas that `(B, N, 5)` boxes share with `(B, K, 5)`, in the dtype of `self`.

    Boxes are `cx, cy, w, h, angle`, or with `trans` `x1, y1, x2, y2, angle`: the upright box,
    turned about its centre.

    >>> npu_rotated_overlaps([[[0.0, 0, 4, 2, 0]]], [[[0.0, 0, 4, 2, 90]]])
    array([[[4.]]])
    """
    return _overlaps(self, query_boxes, trans, INTERSECTION, True)


def npu_rotated_iou(
    self: Any,
    query_boxes: Any,
    trans: bool = False,
    mode: int = 0,
    is_cross: bool = True,
    v_threshold: float = 0.0,
    e_threshold: float = 0.0,
) -> Any:
    """IoU (`mode=0`) or IoF (`mode=1`) of the boxes of `npu_rotated_overlaps`.

    Without `is_cross`, rows are paired, which gives `(B, N)`. Both thresholds must be 0.

    >>> npu_rotated_iou([[[0.0, 0, 4, 2, 0]]], [[[0.0, 0, 4, 2, 90]]], mode=1)
    array([[[0.5]]])
    """
    for name, value in (("v_threshold", v_threshold), ("e_threshold", e_threshold)):
        if as_number(value, name) != 0:
            raise ValueError(f"{name} is {value}; expected 0, as torch_npu defines no other value.")
    measure = as_measure("iof" if as_integer(mode, "mode", 0, 1) else "iou")
    return _overlaps(self, query_boxes, trans, measure, is_cross)


def npu_nms_rotated(
    self: Any,
    scores: Any,
    iou_threshold: float,
    scores_threshold: float = 0,
    max_output_size: int = -1,
    mode: int = 0,
) -> tuple[Any, Any]:
    """The int32 indices that NMS keeps of `(N, 5)` boxes, and their count as a `(1,)` array.

    Rows with `scores >= scores_threshold` take part. `mode=1` reads `x1, y1, x2, y2, angle`, the
    angle counter-clockwise. Two negative sides count as two positive ones.

    >>> npu_nms_rotated([[0, 0, 4, 2, 0], [0, 0, 4, 2, 5]], [0.8, 0.9], 0.5)
    (array([1], dtype=int32), array([1], dtype=int32))
    """
    from_bounds = as_integer(mode, "mode", 0, 1) == 1
    rows = _rows(self, "self", "N", from_bounds, only_indices=True)
    turned_over = (rows[:, 2] < 0) & (rows[:, 3] < 0)
    if turned_over.any():
        rows = rows.copy()
        rows[turned_over, 2:4] *= -1
    array = as_array(scores, "scores", only_indices=True)
    element_code(array.dtype, "scores")
    with np.errstate(over="ignore"):
        narrow = cast(array, FLOAT32)
    threshold = as_number(scores_threshold, "scores_threshold")
    detections = as_detections(_padded(rows, "self", not from_bounds), narrow, None, threshold)
    size = as_integer(max_output_size, "max_output_size", -1)
    limit = as_limit(None if size == -1 else size)
    kept = _core.nms(detections, as_criterion("iou", iou_threshold), limit)
    return like(self, kept.astype(_INT32)), like(self, np.array([len(kept)], _INT32))
