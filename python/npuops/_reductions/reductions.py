"""Extremes and variance over any axis."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from npuops import _core
from npuops._inputs import tensors as _tensors
from npuops._inputs.arguments import as_axis, as_axis_set, as_number
from npuops._inputs.arrays import (
    INT64,
    Array,
    DType,
    Out,
    as_array,
    cast,
    element_code,
    floating_dtype,
    native,
    numpy_bfloat16,
    scalar_or_like,
    working_dtype,
)

Axes = int | Sequence[int] | None


class Extremes(NamedTuple):
    values: Any
    indices: Any


class VarMean(NamedTuple):
    var: Any
    mean: Any


def reduced_shape(shape: tuple[int, ...], axes: int, keepdims: bool) -> tuple[int, ...]:
    kept: tuple[int, ...] = ()
    for extent in shape:
        if keepdims or not axes & 1:
            kept += (1 if axes & 1 else extent,)
        axes >>= 1
    return kept


def search_axes(axis: Any, ndim: int) -> int:
    """The axis set of a search: one axis or all. As in NumPy, a scalar has an axis 0."""
    return (1 << ndim) - 1 if axis is None else 1 << as_axis(axis, ndim or 1)


def _arg_extremum(x: Any, axis: Any, keepdims: bool, largest: bool, last: bool, out: Any) -> Any:
    array = x if type(x) is np.ndarray else as_array(x, "x", True)
    code, axes = element_code(array.dtype, "x"), search_axes(axis, array.ndim)
    if out is not None:
        out = Out(out, reduced_shape(array.shape, axes, keepdims), floating=False)
        indices = out.destination(INT64, array)
        return out.finish(_core.arg_extremum(array, code, axes, largest, last, indices, None))
    indices = _core.arg_extremum(array, code, axes, largest, last, None, None)
    if keepdims:
        indices = indices.reshape(reduced_shape(array.shape, axes, True))
    return indices if array is x and indices.ndim else scalar_or_like(x, indices)


def argmax(
    x: Any, axis: int | None = None, *, keepdims: bool = False, last: bool = False, out: Any = None
) -> Any:
    """The int64 index of the largest element along `axis`, or in the flattened array.

    The first of equals wins, or with `last` the last. A NaN beats every number.

    >>> argmax([[1, 7, 7], [9, 2, 3]], axis=1)
    array([1, 0])
    """
    return _arg_extremum(x, axis, keepdims, True, last, out)


def argmin(
    x: Any, axis: int | None = None, *, keepdims: bool = False, last: bool = False, out: Any = None
) -> Any:
    """The int64 index of the smallest element, by the rules of `argmax`.

    >>> argmin([[1, 1, 7], [9, 2, 3]], axis=1, last=True)
    array([1, 1])
    """
    return _arg_extremum(x, axis, keepdims, False, last, out)


def _with_index(x: Any, axis: Any, keepdims: bool, largest: bool, last: bool) -> Extremes:
    array = as_array(x, "x")
    code, axes = element_code(array.dtype, "x"), search_axes(axis, array.ndim)
    shape = reduced_shape(array.shape, axes, keepdims)
    values = np.empty(shape, native(array.dtype))
    indices = np.empty(shape, INT64)
    _core.arg_extremum(array, code, axes, largest, last, indices, values)
    return Extremes(scalar_or_like(x, values), scalar_or_like(x, indices))


def max_with_index(
    x: Any, axis: int | None = None, *, keepdims: bool = False, last: bool = False
) -> Extremes:
    """The largest elements and their `argmax`, as `(values, indices)`.

    >>> max_with_index([[1, 7, 7], [9, 2, 3]], axis=1)
    Extremes(values=array([7, 9]), indices=array([1, 0]))
    """
    return _with_index(x, axis, keepdims, True, last)


def min_with_index(
    x: Any, axis: int | None = None, *, keepdims: bool = False, last: bool = False
) -> Extremes:
    """The smallest elements and their `argmin`, as `(values, indices)`.

    >>> min_with_index([[1, 7, 7], [9, 2, 3]], axis=1)
    Extremes(values=array([1, 2]), indices=array([0, 1]))
    """
    return _with_index(x, axis, keepdims, False, last)


def spread_dtype(source: DType, dtype: Any, for_tensor: bool) -> DType:
    """The dtype of a variance: the one asked for, else the input's floating dtype."""
    if dtype is None:
        return floating_dtype(source, "x")
    if str(dtype) in ("bfloat16", "torch.bfloat16"):
        return _tensors.TENSOR_BFLOAT16 if for_tensor else numpy_bfloat16()
    chosen = _tensors.array_dtype(dtype) if _tensors.is_tensor_dtype(dtype) else np.dtype(dtype)
    if floating_dtype(chosen, "dtype") != chosen:
        raise TypeError(f"dtype is {chosen}; expected float16, bfloat16, float32 or float64.")
    return chosen


def as_correction(correction: Any, ddof: Any) -> float:
    if ddof is None:
        return as_number(correction, "correction")
    if correction != 0:
        raise ValueError(f"correction is {correction!r} and ddof is {ddof!r}; expected only one.")
    return as_number(ddof, "ddof")


def _spread(
    x: Any,
    axis: Axes,
    correction: float,
    keepdims: bool,
    dtype: Any,
    *,
    root: bool = False,
    out: Any = None,
    with_mean: bool = False,
) -> Any:
    array = as_array(x, "x")
    code, axes = element_code(array.dtype, "x"), as_axis_set(axis, array.ndim)
    shape = reduced_shape(array.shape, axes, keepdims)
    dtype = spread_dtype(array.dtype, dtype, array is not x and _tensors.is_tensor(x))
    if out is None:
        spreads: Array = np.empty(shape, working_dtype(dtype, "dtype"))
    else:
        out = Out(out, shape, floating=True)
        spreads = out.destination(working_dtype(out.dtype, "out"), array)
    means = np.empty_like(spreads) if with_mean else None
    _core.variance(array, code, axes, correction, root, spreads, means, None)
    if out is not None:
        return out.finish(spreads)
    result = scalar_or_like(x, cast(spreads, dtype))
    return result if means is None else (result, scalar_or_like(x, cast(means, dtype)))


def var(
    x: Any,
    axis: Axes = None,
    *,
    correction: float = 0,
    keepdims: bool = False,
    dtype: Any = None,
    out: Any = None,
    ddof: float | None = None,
) -> Any:
    """The variance over `axis`, with divisor `N - correction`; `ddof` is NumPy's name for that.

    The result has the floating dtype of `x`, or `dtype`, or that of `out`. It is within 1 ulp in
    float32 and narrower and 1e-11 in float64, whatever the axis, the offset or the length.

    >>> var([[1e9 + 1, 5.0], [1e9 + 3, 5.0]], axis=0)
    array([1., 0.])
    """
    return _spread(x, axis, as_correction(correction, ddof), keepdims, dtype, out=out)


def std(
    x: Any,
    axis: Axes = None,
    *,
    correction: float = 0,
    keepdims: bool = False,
    dtype: Any = None,
    out: Any = None,
    ddof: float | None = None,
) -> Any:
    """The square root of `var`, taken before any rounding to the result's dtype.

    >>> std([[1, 5], [7, 5]], axis=0)
    array([3., 0.])
    """
    return _spread(x, axis, as_correction(correction, ddof), keepdims, dtype, root=True, out=out)


def var_mean(
    x: Any,
    axis: Axes = None,
    *,
    correction: float = 0,
    keepdims: bool = False,
    dtype: Any = None,
    ddof: float | None = None,
) -> VarMean:
    """`(var, mean)` from one read of `x`.

    >>> var_mean([[1, 5], [7, 5]], axis=0)
    VarMean(var=array([9., 0.]), mean=array([4., 5.]))
    """
    correction = as_correction(correction, ddof)
    return VarMean(*_spread(x, axis, correction, keepdims, dtype, with_mean=True))
