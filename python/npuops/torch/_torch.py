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
