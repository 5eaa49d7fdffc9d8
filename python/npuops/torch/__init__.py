"""Overlaps, losses and RoI align with exact gradients, and what an assigner needs, on any device.

A bad row does not end a training run: a negative side counts by its size, and a row that is not
finite gives NaN in its own results only.
"""

from npuops._inputs.extras import require

require("torch")  # before the modules that import it, so that the error names the extra

# ruff: noqa: E402
from npuops.torch._export import register_with_the_tracing_exporter
from npuops.torch._functions import (
    box_contains,
    box_corners,
    box_iou,
    box_iou_3d,
    box_loss,
    nms,
    roi_align,
)

__all__ = ["box_contains", "box_corners", "box_iou", "box_iou_3d", "box_loss", "nms", "roi_align"]

register_with_the_tracing_exporter()
