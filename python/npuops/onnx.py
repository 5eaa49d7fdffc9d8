"""ONNX operators on npuops' kernels."""

from typing import Any

import numpy as np

from npuops import _reductions
from npuops._arguments import as_axis, as_choice, as_integer
from npuops._arrays import as_array, element_code, like

__all__ = ["arg_max", "arg_min"]

_FLAG = {0: False, 1: True}


def _index(search: Any, data: Any, axis: int, keepdims: int, last: int, opset: int) -> Any:
    array = as_array(data, "data", only_indices=True)
    element_code(array.dtype, "data")
    opset = as_integer(opset, "opset", 1)
    wants_last = as_choice(last, "select_last_index", _FLAG)
    place = as_axis(axis, array.ndim)
    if axis < 0 and opset < 11:
        raise ValueError(f"axis is {axis} in opset {opset}; a negative axis needs opset 11.")
    if wants_last and opset < 12:
        raise ValueError(f"select_last_index is 1 in opset {opset}; it needs opset 12.")
    indices = search(array, place, keepdims=as_choice(keepdims, "keepdims", _FLAG), last=wants_last)
    return like(data, np.asarray(indices))


def arg_max(
    data: Any, axis: int = 0, keepdims: int = 1, select_last_index: int = 0, *, opset: int = 18
) -> Any:
    """ONNX ArgMax, as int64. A negative axis needs opset 11, and `select_last_index` opset 12.

    >>> arg_max([[2, 2], [3, 10]], axis=1, keepdims=0, select_last_index=1)
    array([1, 1])
    """
    return _index(_reductions.argmax, data, axis, keepdims, select_last_index, opset)


def arg_min(
    data: Any, axis: int = 0, keepdims: int = 1, select_last_index: int = 0, *, opset: int = 18
) -> Any:
    """ONNX ArgMin, by the rules of `arg_max`.

    >>> arg_min([[2, 1], [3, 10]])
    array([[0, 0]])
    """
    return _index(_reductions.argmin, data, axis, keepdims, select_last_index, opset)
