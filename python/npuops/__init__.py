"""Exact, fast detection operators for NumPy: rotated IoU and NMS, argmax and variance."""

import importlib
from types import ModuleType

from npuops._core import version as __version__
from npuops._nms import nms
from npuops._overlap import box_intersection, box_iou
from npuops._reductions import argmax, argmin, max_with_index, min_with_index, std, var, var_mean
from npuops._runtime import get_num_threads, info, set_num_threads

__all__ = [
    "__version__",
    "argmax",
    "argmin",
    "box_intersection",
    "box_iou",
    "get_num_threads",
    "info",
    "max_with_index",
    "min_with_index",
    "nms",
    "set_num_threads",
    "std",
    "var",
    "var_mean",
]


def __getattr__(name: str) -> ModuleType:
    if name in ("npu", "onnx"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
