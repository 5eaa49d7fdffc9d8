"""Boxes of any format as columns, and where one lies relative to another."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor

from npuops.torch._common import UPRIGHT_FORMATS

Vector: TypeAlias = tuple[Tensor, Tensor]  # x and y; for a direction, its cosine and sine


class Form(NamedTuple):
    """What the columns of a set mean."""

    centre_shift: float  # the centre is x, y plus this fraction of the sides
    degrees: bool


def form_of(format: str, degrees: bool) -> Form:
    return Form(0.5 if format in ("xyxy", "xywh") else 0.0, degrees)


class Box:
    """The columns of a set of boxes. Upright ones have no angle, and only cuboids z and depth."""

    def __init__(self, columns: Sequence[Tensor], form: Form) -> None:
        self.centre_shift, self.degrees = form
        self.is_rotated = len(columns) > 4
        self.is_cuboid = len(columns) == 7
        self.x, self.y, self.w, self.h = columns[:4]
        if self.is_rotated:
            self.angle = columns[4]
        if self.is_cuboid:
            self.z, self.depth = columns[5:]


def _magnitude(side: Tensor) -> Tensor:
    """Unlike `abs`, it has a gradient at 0, so a side of 0 can grow."""
    return torch.where(side < 0, -side, side)


def as_columns(rows: Tensor, format: str, clockwise: bool, with_angle: bool = False) -> Tensor:
    """Rows in the order of `Box`. `with_angle` gives upright boxes an angle of 0."""
    given = rows.unbind(-1)
    if format == "xyxy":
        x1, y1, x2, y2 = given
        x, y, w, h = torch.where(x2 < x1, x2, x1), torch.where(y2 < y1, y2, y1), x2 - x1, y2 - y1
    elif format in ("3d", "bev"):
        x, y, z, w, h, depth, _ = given
    else:
        x, y, w, h = given[:4]
    columns = [x, y, _magnitude(w), _magnitude(h)]
    if format not in UPRIGHT_FORMATS:
        columns.append(given[-1] if clockwise else -given[-1])
    elif with_angle:
        columns.append(torch.zeros_like(given[0]))
    if format == "3d":
        columns += [z, _magnitude(depth)]
    return torch.stack(columns, -1)


def is_finite(rows: Tensor) -> Tensor:
    return rows.isfinite().all(-1)


def size_of(box: Box) -> Tensor:
    """The area, or a cuboid's volume."""
    area = box.w * box.h
    return area * box.depth if box.is_cuboid else area


def direction(angle: Tensor, degrees: bool) -> Vector:
    """In degrees, exact at every multiple of 90."""
    if not degrees:
        return angle.cos(), angle.sin()
    quarter_turns = (angle / 90).round()
    rest = (angle - 90 * quarter_turns).deg2rad()
    cos, sin = rest.cos(), rest.sin()
    half_turns = (quarter_turns / 2).floor()
    is_odd = quarter_turns != 2 * half_turns
    sign = 1 - 2 * (half_turns - 2 * (half_turns / 2).floor())
    return sign * torch.where(is_odd, -sin, cos), sign * torch.where(is_odd, cos, sin)


def width_axis(box: Box) -> Vector:
    return direction(box.angle, box.degrees)


def turn_between(a: Box, b: Box) -> Vector:
    """The direction of `b.angle - a.angle`, corrected for the rounding of that subtraction."""
    turn = b.angle - a.angle
    rounded_a = b.angle - turn
    error = ((b.angle - (turn + rounded_a)) + (rounded_a - a.angle)).detach()
    if a.degrees:
        error = error.deg2rad()
    cos, sin = direction(turn, a.degrees)
    cos_of_error = 1 - 0.5 * error * error
    return cos * cos_of_error - sin * error, sin * cos_of_error + cos * error


def offset_between(a: Box, b: Box) -> Vector:
    """From the centre of a to that of b. Far from the origin, neither centre need fit a float."""
    x, y = b.x - a.x, b.y - a.y
    if a.centre_shift or b.centre_shift:
        x = x + (b.centre_shift * b.w - a.centre_shift * a.w)
        y = y + (b.centre_shift * b.h - a.centre_shift * a.h)
    return x, y


def in_frame(axis: Vector, x: Tensor, y: Tensor) -> Vector:
    """The vector's components along `axis` and across it."""
    cos, sin = axis
    return cos * x + sin * y, cos * y - sin * x


def tie_tolerance(x: Tensor) -> float:
    """Values of this dtype that differ by less than this fraction count as equal."""
    return 4e-15 if x.dtype == torch.float64 else 2e-7


def step_down(x: Tensor, tolerance: Tensor) -> Tensor:
    """1 below 0, 1/2 within `tolerance` of 0, and 0 above."""
    return 0.5 * ((x < -tolerance).to(x.dtype) + (x <= tolerance).to(x.dtype))
