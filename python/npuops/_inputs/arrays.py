"""From what callers pass to arrays, and from results back to what callers expect."""

import sys
from typing import Any

import numpy as np

from npuops import _core
from npuops._inputs import tensors
from npuops._inputs.extras import require
from npuops._inputs.tensors import TENSOR_BFLOAT16, is_tensor
from npuops._types import Array, DType

FLOAT32, FLOAT64, INT64 = np.dtype(np.float32), np.dtype(np.float64), np.dtype(np.int64)

_CODES = {
    np.dtype(TENSOR_BFLOAT16 if name == "bfloat16" else name).newbyteorder(order): code
    for name, code in _core.DTYPES.items()
    for order in ("<", ">")
}
_FLOATING = {code for name, code in _core.DTYPES.items() if "float" in name}
_DLPACK_HOST_DEVICES = (1, 3)  # ordinary and pinned memory


def element_code(dtype: DType, name: str) -> int:
    """The kernels' number for a dtype."""
    code = _CODES.get(dtype)
    if code is not None:
        return code
    if dtype.name == "bfloat16":
        return _core.DTYPES["bfloat16"]
    raise TypeError(
        f"{name} has dtype {dtype}; expected bool, an integer, float16, bfloat16, float32 "
        "or float64."
    )


def is_floating(dtype: DType, name: str) -> bool:
    return element_code(dtype, name) in _FLOATING


def native(dtype: DType) -> DType:
    return dtype if dtype.isnative else dtype.newbyteorder()


def floating_dtype(dtype: DType, name: str) -> DType:
    """A floating dtype in native byte order; float64 for the others."""
    if dtype is FLOAT32:
        return dtype
    return native(dtype) if is_floating(dtype, name) else FLOAT64


def working_dtype(dtype: DType, name: str) -> DType:
    """Float32 for floats up to that wide, else float64."""
    if dtype is FLOAT32 or dtype is FLOAT64:
        return dtype
    if dtype.itemsize < 8 and is_floating(dtype, name):
        return FLOAT32
    return floating_dtype(dtype, name)


def _has_mask(value: Any) -> bool:
    if (masked := sys.modules.get("numpy.ma")) is None:
        return False
    kinds = set(map(type, value)) if isinstance(value, (list, tuple)) else {type(value)}
    return any(issubclass(kind, masked.MaskedArray) for kind in kinds)


def as_array(value: Any, name: str, only_indices: bool = False) -> Array:
    """Without a copy if possible.

    A function that returns `only_indices` cuts no gradient, so it takes a tensor that needs one.
    """
    if type(value) is np.ndarray:
        return value
    try:
        if is_tensor(value):
            return tensors.to_array(value, name, only_indices)
        return _view(value, name)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    except (BufferError, RuntimeError) as error:
        raise TypeError(f"{name} cannot be read as an array: {error}") from error


def _view(value: Any, name: str) -> Array:
    if _has_mask(value):
        raise TypeError(
            f"{name} is or holds a masked array, whose mask would be lost; expected a plain array. "
            "Leave out what is masked, or pass .data to count it too."
        )
    if hasattr(value, "__dlpack_device__") and not hasattr(value, "__arrow_c_array__"):
        if (device := value.__dlpack_device__()[0]) not in _DLPACK_HOST_DEVICES:
            raise TypeError(f"{name} is on DLPack device {device!r}; expected the CPU.")
        if not hasattr(value, "__array__"):
            return np.from_dlpack(value)
    array = np.asarray(value)
    if array.dtype.kind == "O" and array.ndim == 2 and hasattr(value, "items"):
        # pandas gives a frame's nullable and Arrow columns as numbers only one by one.
        return np.stack([np.asarray(column) for _, column in value.items()], axis=1)
    return array


def numpy_bfloat16() -> DType:
    dtype: DType = np.dtype(require("ml_dtypes", extra="bfloat16").bfloat16)
    return dtype


def cast(array: Array, dtype: DType) -> Array:
    """`astype` without a needless copy, for a tensor's bfloat16 too."""
    if array.dtype == dtype:
        return array
    if array.dtype == TENSOR_BFLOAT16:  # it is the upper half of a float32
        bits = array.view(np.uint16).astype(np.uint32) << np.uint32(16)
        array = np.asarray(bits).view(np.float32)
    if dtype == TENSOR_BFLOAT16:
        return tensors.to_array(tensors.to_tensor(array).bfloat16(), "result")
    return array.astype(dtype, copy=False)


def narrowed(areas: Array, dtype: DType, advice: str) -> Array:
    """A cast of finite values that refuses to overflow."""
    with np.errstate(over="ignore"):
        result = cast(areas, dtype)
    if np.isinf(cast(result, areas.dtype)).any():
        name = "bfloat16" if dtype == TENSOR_BFLOAT16 else dtype.name
        raise ValueError(f"an area of {areas.max():g} is too large for {name}; {advice}.")
    return result


def packed(array: Array, dtype: DType) -> Array:
    """The array as the kernels read plain lists: of this dtype, C-contiguous and aligned."""
    if array.dtype is not dtype:
        array = cast(array, dtype)
    flags = array.flags
    return array if flags.c_contiguous and flags.aligned else array.copy()


def like(first: Any, result: Array) -> Array:
    """The result as a tensor, if the call's first argument was one."""
    if type(first) is not np.ndarray and is_tensor(first):
        result = tensors.to_tensor(result)
    return result


def scalar_or_like(first: Any, result: Array) -> Array:
    """As `like`, but without axes a NumPy scalar, as NumPy's reductions give."""
    if result.ndim == 0 and not is_tensor(first):
        scalar: Array = result[()]
        return scalar
    return like(first, result)
