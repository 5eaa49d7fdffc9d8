"""The rules that both back ends follow."""

import torch

UPRIGHT_FORMATS = ("xyxy", "xywh", "cxcywh")


def is_tracing() -> bool:
    """Whether the call is under `torch.jit.trace`."""
    return bool(torch.jit.is_tracing())  # type: ignore[attr-defined, no-untyped-call]


def is_recording() -> bool:
    """Whether the call is becoming a graph, in which sizes and numbers may be symbolic."""
    return torch.compiler.is_compiling() or is_tracing()


def result_dtype(*dtypes: torch.dtype) -> torch.dtype:
    """Float64 if an input is, else float32. Integers give float32, which every device has."""
    return torch.float64 if torch.float64 in dtypes else torch.float32
