"""From what callers pass to arrays, and from results back to what callers expect."""

import sys
from typing import Any

import numpy as np

from npuops import _core
from npuops._inputs import tensors as _tensors
from npuops._inputs.extras import require
from npuops._inputs.tensors import TENSOR_BFLOAT16, Array, is_tensor

__all__ = ["Array"]

DType = np.dtype[Any]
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
    return (
        FLOAT32 if dtype.itemsize < 8 and is_floating(dtype, name) else floating_dtype(dtype, name)
    )


def _has_mask(value: Any) -> bool:
    if (masked := sys.modules.get("numpy.ma")) is None:
        return False
    kinds = set(map(type, value)) if isinstance(value, (list, tuple)) else {type(value)}
    return any(issubclass(kind, masked.MaskedArray) for kind in kinds)


def as_array(value: Any, name: str, only_indices: bool = False) -> Array:
    """A view where there can be one. `only_indices` admits a tensor that needs a gradient."""
    if type(value) is np.ndarray:
        return value
    try:
        return (
            _tensors.to_array(value, name, only_indices) if is_tensor(value) else _view(value, name)
        )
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
    if array.dtype == TENSOR_BFLOAT16:
        array = np.asarray(array.view(np.uint16).astype(np.uint32) << np.uint32(16)).view(
            np.float32
        )
    if dtype == TENSOR_BFLOAT16:
        return _tensors.to_array(_tensors.to_tensor(array).bfloat16(), "result")
    return array.astype(dtype, copy=False)


def packed(array: Array, dtype: DType) -> Array:
    """The array as the kernels read plain lists: of this dtype, C-contiguous and aligned."""
    if array.dtype is not dtype:
        array = cast(array, dtype)
    flags = array.flags
    return array if flags.c_contiguous and flags.aligned else array.copy()


def like(first: Any, result: Array) -> Any:
    """The result as a tensor, if the call's first argument was one."""
    return (
        _tensors.to_tensor(result) if type(first) is not np.ndarray and is_tensor(first) else result
    )


def scalar_or_like(first: Any, result: Array) -> Any:
    """As `like`, but without axes a NumPy scalar, as NumPy's reductions give."""
    if type(first) is not np.ndarray and is_tensor(first):
        return _tensors.to_tensor(result)
    return result if result.ndim else result[()]


class Out:
    """A caller's `out=`, checked against the result's shape and kind."""

    def __init__(self, out: Any, shape: tuple[int, ...], floating: bool) -> None:
        if not isinstance(out, np.ndarray) and not is_tensor(out):
            raise TypeError(f"out is a {type(out).__name__}; expected an array or a tensor.")
        array = as_array(out, "out")
        self.dtype = array.dtype
        if not (is_floating(self.dtype, "out") if floating else self.dtype.name == "int64"):
            expected = "a floating dtype" if floating else "int64"
            raise TypeError(f"out has dtype {self.dtype}; expected {expected}.")
        if is_tensor(out) and array.shape == (0,):  # torch's way to ask for a resize
            array = as_array(out.set_(out.new_empty(shape)), "out")
        if array.shape != shape:
            raise ValueError(f"out has shape {array.shape}; expected {shape}.")
        repeats = any(n > 1 and not step for n, step in zip(shape, array.strides, strict=True))
        if (
            not array.flags.writeable
            or (repeats and array.size)
            or (is_tensor(out) and out.is_neg())
        ):
            raise ValueError("out is read-only or a broadcast view; expected a writeable array.")
        self._out, self._array = out, array

    def destination(self, dtype: DType, *inputs: Array) -> Array:
        """Where a kernel can write: `out` itself if it may, else a new array."""
        array = self._array
        fits = array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned
        if fits and not any(np.may_share_memory(array, source) for source in inputs):
            return array
        return np.empty(array.shape, dtype)

    def finish(self, written: Array) -> Any:
        if written is not self._array:
            self._array[...] = cast(written, self.dtype)
        if is_tensor(self._out):
            _tensors.mark_written(self._out)
        return self._out
