"""For the stand-ins of libraries that take any rows, where npuops refuses bad ones."""

import sys
from collections.abc import Callable
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np

from npuops._inputs.tensors import is_tensor

T = TypeVar("T")
Rows = TypeVar("Rows")  # an array, or a tensor on any device
BoxFormat: TypeAlias = Literal["xyxy", "cxcywh", "cxcywhr", "corners", "3d", "bev"]


def with_bad_rows_emptied(rows: Rows, format: BoxFormat | Literal["two corners"]) -> Rows:
    """Zeros, which overlap nothing, in place of the rows that are inverted or not finite.

    "two corners" is "xyxy" with any two opposite corners, which come back in order.
    """
    boxes: Any = rows
    library = sys.modules["torch"] if is_tensor(boxes) else np
    is_good = library.isfinite(boxes).all(-1)
    if format == "two corners":
        first, second = boxes[..., :2], boxes[..., 2:]
        ordered = [library.minimum(first, second), library.maximum(first, second)]
        boxes = library.concatenate(ordered, -1)
    elif format == "cxcywhr":  # two negative sides are half a turn
        sides = boxes[..., 2:4]
        is_good &= (sides >= 0).all(-1) | (sides <= 0).all(-1)
        boxes = library.concatenate([boxes[..., :2], abs(sides), boxes[..., 4:]], -1)
    elif format == "xyxy":
        is_good &= (boxes[..., 2:] >= boxes[..., :2]).all(-1)
    elif format == "cxcywh":
        is_good &= (boxes[..., 2:] >= 0).all(-1)
    elif format in ("3d", "bev"):
        is_good &= (boxes[..., 3:6] >= 0).all(-1)
    emptied: Rows = library.where(is_good[..., None], boxes, 0)
    return emptied


def despite_bad_rows(
    call: Callable[..., T], format: BoxFormat | Literal["two corners"], *sets: Any
) -> T:
    """`call(*sets)`. Looking for bad rows is slower than a small call, so it awaits a refusal."""
    try:
        return call(*sets)
    except ValueError:
        pass
    return call(*(with_bad_rows_emptied(boxes, format) for boxes in sets))
