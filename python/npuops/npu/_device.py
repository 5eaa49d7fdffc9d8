"""The dtypes that the device works in."""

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
    """As the device holds it."""
    array = as_array(value, name, only_indices)
    element_code(array.dtype, name)
    with np.errstate(over="ignore", invalid="ignore"):
        return packed(array, FLOAT32)


def result_dtype(first: Array) -> DType:
    return native(first.dtype) if is_floating(first.dtype, "self") else FLOAT32


def result_like(first: Any, result: Array) -> Array:
    """In the kind and floating dtype of the call's first argument."""
    return like(
        first, cast(np.ascontiguousarray(result), result_dtype(as_array(first, "self", True)))
    )


def shaped(value: Any, name: str, *axes: int | str, only_indices: bool = False) -> Array:
    """In float32. A name among the axes stands for any extent."""
    array = as_float32(value, name, only_indices)
    fits = array.ndim == len(axes) and all(
        isinstance(axis, str) or axis == n for axis, n in zip(axes, array.shape, strict=True)
    )
    if not fits:
        raise ValueError(f"{name} has shape {array.shape}; expected ({', '.join(map(str, axes))}).")
    return array
