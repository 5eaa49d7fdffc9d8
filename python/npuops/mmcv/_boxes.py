"""mmcv's operators take any rows, where npuops refuses bad ones."""

from collections.abc import Callable
from typing import Literal, TypeAlias, TypeVar

import torch
from torch import Tensor

T = TypeVar("T")
BoxFormat: TypeAlias = Literal["xyxy", "cxcywh", "cxcywhr", "corners", "3d", "bev"]


def on_host(x: Tensor) -> Tensor:
    """mmcv's compiled operators have no gradients of their own."""
    return x.detach().cpu()


def with_offset(boxes: Tensor, offset: int) -> Tensor:
    """An offset of 1 counts x2 and y2 as pixels within the box."""
    if offset == 0:
        return boxes
    wide = boxes.double() if boxes.is_cpu else boxes.float()  # other devices may lack float64
    return torch.cat([wide[:, :2], wide[:, 2:] + offset], 1)


def with_bad_rows_emptied(boxes: Tensor, format: BoxFormat) -> Tensor:
    """Zeros in place of the rows that overlap nothing in mmcv: inverted ones, or not finite."""
    is_good = boxes.isfinite().all(-1, keepdim=True)
    if format == "cxcywhr":  # two negative sides are half a turn
        sides = boxes[..., 2:4]
        is_good &= (sides >= 0).all(-1, keepdim=True) | (sides <= 0).all(-1, keepdim=True)
        boxes = torch.cat([boxes[..., :2], sides.abs(), boxes[..., 4:]], -1)
    elif format == "xyxy":
        is_good &= (boxes[..., 2:] >= boxes[..., :2]).all(-1, keepdim=True)
    elif format == "cxcywh":
        is_good &= (boxes[..., 2:] >= 0).all(-1, keepdim=True)
    elif format in ("3d", "bev"):
        is_good &= (boxes[..., 3:6] >= 0).all(-1, keepdim=True)
    return torch.where(is_good, boxes, 0)


def despite_bad_rows(call: Callable[..., T], format: BoxFormat, *sets: Tensor) -> T:
    """`call(*sets)`. Looking for bad rows is slower than a small call, so it awaits a refusal."""
    try:
        return call(*sets)
    except ValueError:
        pass
    return call(*(with_bad_rows_emptied(boxes, format) for boxes in sets))
