"""torch_npu's operators on the CPU, with the same names, argument order and defaults.

Angles are degrees, clockwise. A box with a side <= 0 or a value that is not finite is padding: it
overlaps nothing. npuops is not affiliated with Huawei.
"""

from npuops.npu._reductions import argmax, argmin, npu_max, npu_min, reduce_var
from npuops.npu._rotated import npu_nms_rotated, npu_rotated_iou, npu_rotated_overlaps

__all__ = [
    "argmax",
    "argmin",
    "npu_max",
    "npu_min",
    "npu_nms_rotated",
    "npu_rotated_iou",
    "npu_rotated_overlaps",
    "reduce_var",
]
