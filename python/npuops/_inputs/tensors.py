"""Between torch tensors and arrays that share their memory. Never imports torch."""

import sys
from typing import Any

import numpy as np

from npuops._types import Array

# NumPy has no bfloat16 of its own. This stands in for a tensor's, so that ml_dtypes is not needed.
TENSOR_BFLOAT16 = np.dtype([("bfloat16", np.uint16)])


def is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_tensor_dtype(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.dtype)


def array_dtype(dtype: Any) -> np.dtype[Any]:
    name = str(dtype).removeprefix("torch.")
    return TENSOR_BFLOAT16 if name == "bfloat16" else np.dtype(name)


def check_is_dense(tensor: Any, name: str) -> None:
    if tensor.layout != sys.modules["torch"].strided or tensor.is_nested:
        raise TypeError(f"{name} is sparse or nested; expected a dense tensor.")


def check_no_tangent(tensor: Any, name: str) -> None:
    forward_ad = sys.modules["torch"].autograd.forward_ad
    may_have_one = getattr(forward_ad, "_current_level", 0) >= 0  # it is -1 outside forward mode
    if may_have_one and forward_ad.unpack_dual(tensor).tangent is not None:
        raise TypeError(f"{name} has a forward-mode tangent; npuops has reverse mode only.")


def is_being_traced(torch: Any) -> bool:
    if torch._C._is_tracing():
        return True
    if torch._C._len_torch_dispatch_stack() == 0:
        return False
    return torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.PROXY) is not None  # make_fx


def to_array(tensor: Any, name: str, only_indices: bool = False) -> Array:
    torch = sys.modules["torch"]
    if is_being_traced(torch):
        raise TypeError(
            f"{name} is being traced, which would freeze this result as a constant. "
            "Use the operators of npuops.torch, or for a reduction torch's own."
        )
    if not only_indices:
        check_no_tangent(tensor, name)
    if tensor.requires_grad or tensor.dtype is torch.bfloat16:
        return _detached_array(tensor, name, only_indices)
    try:
        array: Array = tensor.numpy()
    except (TypeError, RuntimeError):  # asking first would take as long as the call
        array = _detached_array(tensor, name, only_indices)
    return array


def _detached_array(tensor: Any, name: str, only_indices: bool) -> Array:
    """For a tensor that `numpy()` refuses: its values, or the reason why it has none to give."""
    torch = sys.modules["torch"]
    if not tensor.is_cpu:
        raise TypeError(f"{name} is a tensor on {tensor.device}; expected the CPU. Call .cpu().")
    check_is_dense(tensor, name)
    if tensor.requires_grad and torch.is_grad_enabled() and not only_indices:
        raise TypeError(
            f"{name} requires a gradient, which this function would cut. Call .detach(), or work "
            "under torch.no_grad(). npuops.torch has overlaps, losses and RoI align with gradients."
        )
    if tensor.dtype is torch.bfloat16:
        bits: Array = tensor.detach().resolve_neg().view(torch.int16).numpy()
        return bits.view(TENSOR_BFLOAT16)
    return np.asarray(tensor.numpy(force=True))  # which also works out a lazily negated view


def to_tensor(array: Array) -> Any:
    torch = sys.modules["torch"]
    dtype = array.dtype
    # A dtype's name takes longer to make than the tensor, so its kind is asked first.
    if dtype.kind == "V" and (dtype == TENSOR_BFLOAT16 or dtype.name == "bfloat16"):
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def mark_written(tensor: Any) -> None:
    """Lets autograd notice that a tensor it saved has changed."""
    sys.modules["torch"].autograd.graph.increment_version(tensor)
