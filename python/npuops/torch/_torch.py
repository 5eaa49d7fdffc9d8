"""torch, which is an extra; and the state that it is in."""

from typing import TYPE_CHECKING, Any

from npuops._inputs.extras import require

torch = require("torch")
if TYPE_CHECKING:
    Tensor = Any
    Function: Any
else:
    Tensor, Function = torch.Tensor, torch.autograd.Function


def is_recording() -> bool:
    """Whether the call is becoming a graph, in which sizes and numbers may be symbolic."""
    return bool(torch.compiler.is_compiling() or torch.jit.is_tracing())


def result_dtype(*dtypes: Any) -> Any:
    """Float64 if an input is, else float32. Integers give float32, which every device has."""
    return torch.float64 if torch.float64 in dtypes else torch.float32
