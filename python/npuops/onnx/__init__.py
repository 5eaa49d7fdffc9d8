"""ONNX operators on npuops' kernels. Only `run_node` and `operators` need the `onnx` package."""

from npuops.onnx._nodes import operators, run_node
from npuops.onnx._search import arg_max, arg_min

__all__ = ["arg_max", "arg_min", "operators", "run_node"]
