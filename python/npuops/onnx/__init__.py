"""npuops' operators in ONNX models: inside ONNX Runtime, or node by node."""

from npuops.onnx._decode import append_decode
from npuops.onnx._models import accelerate, library_path, translations
from npuops.onnx._nodes import operators, run_node
from npuops.onnx._search import arg_max, arg_min

__all__ = [
    "accelerate",
    "append_decode",
    "arg_max",
    "arg_min",
    "library_path",
    "operators",
    "run_node",
    "translations",
]
