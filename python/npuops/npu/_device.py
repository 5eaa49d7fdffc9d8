"""What the device does with its inputs: it works in float32, and tolerates padding."""

from typing import Any

import numpy as np

from npuops._inputs.arrays import (
    FLOAT32,
    as_array,
    cast,
    element_code,
    is_floating,
    like,
    native,
    packed,
)
from npuops._types import Array, DType


def as_float32(value: Any, name: str, only_indices: bool = False) -> Array:
    """Rounded as on the device, where too large a value becomes infinite."""
    array = as_array(value, name, only_indices)
    if array.dtype is FLOAT32:
        return packed(array, FLOAT32)
    element_code(array.dtype, name)
    with np.errstate(over="ignore", invalid="ignore"):
        return packed(array, FLOAT32)


def result_dtype(first: Array) -> DType:
    return native(first.dtype) if is_floating(first.dtype, "self") else FLOAT32


def result_like(first: Any, result: Array) -> Array:
    """In the floating dtype of the call's first argument, and a tensor if that is one."""
    dtype = result_dtype(as_array(first, "self", only_indices=True))
    return like(first, cast(np.ascontiguousarray(result), dtype))


def shaped(value: Any, name: str, *axes: int | str, only_indices: bool = False) -> Array:
    """In float32. A name among the axes stands for any extent."""
    array = as_float32(value, name, only_indices)
    fits = array.ndim == len(axes) and all(
        isinstance(axis, str) or axis == n for axis, n in zip(axes, array.shape, strict=True)
    )
    if not fits:
        raise ValueError(f"{name} has shape {array.shape}; expected ({', '.join(map(str, axes))}).")
    return array


def with_padding_emptied(boxes: Array, has_negative_side: Array | bool = False) -> Array:
    """Zeros, which overlap nothing, in place of the rows that npuops' own functions refuse.

    Those are the rows that are not finite, and the ones that `has_negative_side` marks. Looking for
    them takes as long as a small call, so callers do it only after a refusal.
    """
    is_padding = has_negative_side | ~np.all(np.isfinite(boxes), axis=1)
    return np.where(is_padding[:, None], 0, boxes)
