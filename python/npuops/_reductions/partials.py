"""Reductions of one chunk of a larger array, as records that can be joined in any grouping."""

import numpy as np

from npuops import _core
from npuops._inputs.arrays import FLOAT64, as_array, element_code, native
from npuops._reductions.axes import reduced_shape
from npuops._reductions.extremum import max_with_index, min_with_index
from npuops._types import Array, DType, Shape

SUMMARY = np.dtype([("opaque", FLOAT64, _core.SUMMARY_BYTES // FLOAT64.itemsize)])


def winners_dtype(dtype: DType) -> DType:
    return np.dtype([("value", native(dtype)), ("index", np.int64)])


def winners(
    chunk: Array, axis: int | None, largest: bool, last: bool, start: Shape, whole: Shape
) -> Array:
    """The extremes of a chunk that begins at `start`, with their indices in the whole array."""
    search = max_with_index if largest else min_with_index
    values, indices = search(chunk, axis, keepdims=True, last=last)
    if axis is None:
        place = np.add(np.unravel_index(indices.item(), chunk.shape), start)
        indices = np.full_like(indices, np.ravel_multi_index(tuple(place), whole))
    else:
        indices += start[axis]
    records = np.empty(np.shape(indices), winners_dtype(chunk.dtype))
    records["value"], records["index"] = values, indices
    return records


def join_winners(records: Array, axes: Shape, largest: bool, last: bool) -> Array:
    """`axes` is one axis, along which indices already rise, or all of them."""
    if len(axes) > 1:
        records = records.ravel()[np.argsort(records["index"], axis=None)]
        return join_winners(records, (0,), largest, last).reshape((1,) * len(axes))
    search = max_with_index if largest else min_with_index
    best = search(records["value"], axes[0], keepdims=True, last=last).indices
    return np.take_along_axis(records, best, axes[0])


def summaries(chunk: Array, axes: Shape) -> Array:
    array, axis_set = as_array(chunk, "x"), sum(1 << axis for axis in axes)
    result = np.empty(reduced_shape(array.shape, axis_set, True), SUMMARY)
    _core.summarize(array, element_code(array.dtype, "x"), axis_set, result)
    return result


def join_summaries(parts: Array, axes: Shape) -> Array:
    wholes = np.empty([1 if k in axes else n for k, n in enumerate(parts.shape)], SUMMARY)
    _core.join_summaries(np.moveaxis(parts, axes, range(-len(axes), 0)).copy(), wholes)
    return wholes


def variance_and_mean(wholes: Array, correction: float, root: bool) -> tuple[Array, Array]:
    variances, means = np.empty(wholes.shape), np.empty(wholes.shape)
    _core.summary_variance(np.ascontiguousarray(wholes), correction, root, variances, means)
    return variances, means
