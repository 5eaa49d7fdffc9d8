"""Reductions of one chunk of a larger array, as records that can be joined in any grouping."""

import math
from typing import Any

import numpy as np

from npuops import _core
from npuops._geometry.boxes import Shape
from npuops._inputs.arrays import FLOAT64, Array, DType, as_array, element_code, native
from npuops._reductions.reductions import max_with_index, min_with_index, reduced_shape

# The standard deviation is carried, since it is finite where the variance may overflow.
MOMENTS = np.dtype([(field, FLOAT64) for field in ("count", "mean", "rest", "std")])


def winners_dtype(dtype: DType) -> DType:
    return np.dtype([("value", native(dtype)), ("index", np.int64)])


def _records(dtype: DType, *fields: Any) -> Array:
    records = np.empty(np.shape(fields[-1]), dtype)
    for name, values in zip(dtype.names or (), fields, strict=True):
        records[name] = values
    return records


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
    return _records(winners_dtype(chunk.dtype), values, indices)


def join_winners(records: Array, axes: Shape, largest: bool, last: bool) -> Array:
    """`axes` is one axis, along which indices already rise, or all of them."""
    if len(axes) > 1:
        records = records.ravel()[np.argsort(records["index"], axis=None)]
        return join_winners(records, (0,), largest, last).reshape((1,) * len(axes))
    search = max_with_index if largest else min_with_index
    best = search(records["value"], axes[0], keepdims=True, last=last).indices
    return np.take_along_axis(records, best, axes[0])


def moments(chunk: Array, axes: Shape) -> Array:
    array, axis_set = as_array(chunk, "x"), sum(1 << axis for axis in axes)
    std, mean, rest = (np.zeros(reduced_shape(array.shape, axis_set, True)) for _ in range(3))
    if count := math.prod(array.shape[axis] for axis in axes):
        _core.variance(array, element_code(array.dtype, "x"), axis_set, 0, True, std, mean, rest)
    return _records(MOMENTS, count, mean, rest, std)


def join_moments(records: Array, axes: Shape) -> Array:
    """Chan's formula, on the means' offsets from a pivot near them."""

    def total(values: Array) -> Any:
        return np.sum(values, axes, keepdims=True)

    # Near the top of float64, differences need headroom.
    unit = np.where(np.max(np.abs(records["mean"]), axes, keepdims=True) > 1e300, 4.0, 1.0)
    counts = records["count"]
    means, rests, stds = (records[field] / unit for field in ("mean", "rest", "std"))
    count, there = total(counts), counts > 0
    weights = counts / np.maximum(count, 1)
    with np.errstate(all="ignore"):
        pivot = total(weights * means)
        gaps = np.where(there, (means - pivot) + rests, 0)
        # Equal gaps are their own mean, unrounded, so that constant data gives exactly 0.
        base = np.where(
            count > 0, np.max(gaps, axes, where=there, initial=-np.inf, keepdims=True), 0
        )
        same = total(there & (gaps != base)) == 0
        offset = np.where(same, base, total(weights * gaps))
        spreads = np.sqrt(weights) * np.hypot(stds, gaps - offset)
        scale = np.max(spreads, axes, keepdims=True)
        std = scale * np.sqrt(total(np.square(spreads / np.where(scale > 0, scale, 1))))
        mean = np.where(np.isfinite(pivot), pivot + offset, pivot)
        return _records(MOMENTS, count, mean * unit, (offset - (mean - pivot)) * unit, std * unit)


def spread_of(records: Array, correction: float, root: bool) -> Any:
    count = records["count"]
    with np.errstate(all="ignore"):
        factor = np.where(count > 0, count / np.maximum(count - correction, 0), np.nan)
        return records["std"] * np.sqrt(factor) if root else np.square(records["std"]) * factor


def mean_of(records: Array) -> Any:
    return np.where(records["count"] > 0, records["mean"], np.nan)
