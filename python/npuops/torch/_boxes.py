"""Boxes of any format as columns, and how two of them lie, in torch's own operators.

Floats here and in the overlap are literals: `torch.compile(dynamic=True)` makes a module's floats
symbolic, and then fails on them within an autograd function.
"""

from typing import Any, NamedTuple

from npuops.torch._torch import Tensor, torch

UPRIGHT = ("xyxy", "xywh", "cxcywh")


class Form(NamedTuple):
    """What a set's columns x, y, w, h, angle, z and depth stand for; it may lack the last three."""

    lead: float  # its centre lies this many sides past x, y
    degrees: bool


def form_of(format: str, degrees: bool) -> Form:
    return Form(0.5 if format in ("xyxy", "xywh") else 0.0, degrees)


def size_of(side: Tensor) -> Tensor:
    """Unlike `abs`, it lets a side of 0 grow."""
    return torch.where(side < 0, -side, side)


def as_columns(rows: Tensor, format: str, clockwise: bool, with_angle: bool) -> Tensor:
    given = rows.unbind(-1)
    if format == "xyxy":
        x1, y1, x2, y2 = given
        columns = [torch.where(x2 < x1, x2, x1), torch.where(y2 < y1, y2, y1), x2 - x1, y2 - y1]
    else:
        columns = [given[k] for k in ((0, 1, 3, 4) if len(given) == 7 else (0, 1, 2, 3))]
    columns = [columns[0], columns[1], size_of(columns[2]), size_of(columns[3])]
    if format not in UPRIGHT:
        columns.append(given[-1] if clockwise else -given[-1])
    elif with_angle:
        columns.append(torch.zeros_like(given[0]))
    if format == "3d":
        columns += [given[2], size_of(given[5])]
    return torch.stack(columns, -1)


def is_finite(rows: Tensor) -> Tensor:
    return rows.isfinite().all(-1)


def volume(box: Any) -> Tensor:
    return box[2] * box[3] * box[6] if len(box) == 7 else box[2] * box[3]


def direction(angle: Tensor, degrees: bool) -> tuple[Tensor, Tensor]:
    if not degrees:
        return angle.cos(), angle.sin()
    quarters = (angle / 90).round()
    rest = (angle - 90 * quarters).deg2rad()
    cos, sin = rest.cos(), rest.sin()
    halves = (quarters / 2).floor()
    is_odd, sign = quarters != 2 * halves, 1 - 2 * (halves - 2 * (halves / 2).floor())
    return sign * torch.where(is_odd, -sin, cos), sign * torch.where(is_odd, cos, sin)


def turn_between(a: Tensor, b: Tensor, degrees: bool) -> tuple[Tensor, Tensor]:
    """The cosine and sine of b - a, with what the subtraction rounds off put back."""
    turn = b - a
    near_a = b - turn
    lost = ((b - (turn + near_a)) + (near_a - a)).detach()
    lost = lost.deg2rad() if degrees else lost
    cos, sin = direction(turn, degrees)
    kept = 1 - 0.5 * lost * lost
    return cos * kept - sin * lost, sin * kept + cos * lost


def offset_between(a: Any, b: Any, forms: tuple[Form, Form]) -> tuple[Tensor, Tensor]:
    """From the centre of a to that of b. Far from the origin, neither centre need fit a float."""
    x, y = b[0] - a[0], b[1] - a[1]
    lead_a, lead_b = forms[0].lead, forms[1].lead
    if lead_a or lead_b:
        return x + (lead_b * b[2] - lead_a * a[2]), y + (lead_b * b[3] - lead_a * a[3])
    return x, y


def seen_along(axis: tuple[Tensor, Tensor], x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    return axis[0] * x + axis[1] * y, axis[0] * y - axis[1] * x


def noise_of(x: Tensor) -> float:
    """Values that differ by less than this share are a tie."""
    return 4e-15 if x.dtype == torch.float64 else 2e-7


def share_within(excess: Tensor, noise: Any) -> Tensor:
    """1 below 0, 1/2 at a tie, and 0 above."""
    return 0.5 * ((excess < -noise).to(excess.dtype) + (excess <= noise).to(excess.dtype))


def corners_of(rows: Tensor, format: str, degrees: bool, clockwise: bool) -> Tensor:
    if format == "xyxy":
        x1, y1, x2, y2 = rows.unbind(-1)
        left, right = torch.where(x2 < x1, x2, x1), torch.where(x2 < x1, x1, x2)
        top, bottom = torch.where(y2 < y1, y2, y1), torch.where(y2 < y1, y1, y2)
        return torch.stack(
            [
                torch.stack([left, right, right, left], -1),
                torch.stack([top, top, bottom, bottom], -1),
            ],
            -1,
        )
    box = as_columns(rows, format, clockwise, False).unsqueeze(-2).unbind(-1)
    low, high = (0, 1) if format == "xywh" else (-0.5, 0.5)
    x = torch.cat([low * box[2], high * box[2], high * box[2], low * box[2]], -1)
    y = torch.cat([low * box[3], low * box[3], high * box[3], high * box[3]], -1)
    if format not in UPRIGHT:
        cos, sin = direction(box[4], degrees)
        x, y = seen_along((cos, -sin), x, y)
    x, y = box[0] + x, box[1] + y
    if format != "3d":
        return torch.stack([x, y], -1)
    faces = [torch.stack([x, y, (box[5] + half * box[6]).expand_as(x)], -1) for half in (-0.5, 0.5)]
    return torch.cat(faces, -2)


def contains(rows: Tensor, points: Tensor, format: str, degrees: bool, clockwise: bool) -> Tensor:
    box = as_columns(rows, format, clockwise, False).unsqueeze(-2).unbind(-1)
    place = points.unsqueeze(-3).unbind(-1)
    inside = (is_finite(rows).unsqueeze(-1)) & (volume(box) > 0)
    if format in UPRIGHT:
        corners = corners_of(rows, format, degrees, clockwise).unsqueeze(-3)
        for k in (0, 1):
            inside = inside & (place[k] >= corners[..., 0, k]) & (place[k] <= corners[..., 2, k])
        return inside
    rounding = torch.finfo(rows.dtype).eps
    border = rounding * (box[0].abs() + box[1].abs() + 2 * (box[2] + box[3]))
    along, across = seen_along(direction(box[4], degrees), place[0] - box[0], place[1] - box[1])
    inside = (
        inside & (along.abs() <= 0.5 * box[2] + border) & (across.abs() <= 0.5 * box[3] + border)
    )
    if format != "3d":
        return inside
    return inside & ((place[2] - box[5]).abs() <= 0.5 * box[6] + rounding * (box[5].abs() + box[6]))
