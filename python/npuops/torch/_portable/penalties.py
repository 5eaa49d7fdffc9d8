"""What GIoU, DIoU and CIoU add to `1 - IoU`. Autograd differentiates these."""

import math

import torch
from torch import Tensor

from npuops.torch._portable.boxes import (
    Box,
    Vector,
    in_frame,
    offset_between,
    size_of,
    step_down,
    tie_tolerance,
    turn_between,
    width_axis,
)


def _divide(x: Tensor, divisor: Tensor) -> Tensor:
    """0 where the divisor is 0, with a finite gradient."""
    return torch.where(divisor > 0, x / torch.where(divisor > 0, divisor, 1), 0)


def _span(offset: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """The length that covers two intervals of lengths a and b, whose middles are `offset` apart."""
    return torch.maximum(0.5 * a, 0.5 * b + offset) + torch.maximum(0.5 * a, 0.5 * b - offset)


def _sides_of_bounds(box: Box) -> tuple[Tensor, Tensor]:
    if not box.is_rotated:
        return box.w, box.h
    cos, sin = width_axis(box)
    return box.w * cos.abs() + box.h * sin.abs(), box.w * sin.abs() + box.h * cos.abs()


def _around(first: Tensor, second: Tensor) -> Tensor:
    """A value for each corner or side of a rectangle; opposite ones have opposite values."""
    return torch.stack([first, second, -first, -second], -1)


def _next_around(values: Tensor) -> Tensor:
    return torch.cat([values[..., 1:], values[..., :1]], -1)


def _outermost(
    side: tuple[Tensor, Tensor], rival: tuple[Tensor, Tensor], normal: Vector
) -> list[Tensor]:
    """The two ends of `side`, or of `rival` where that lies farther along `normal`.

    At a tie they are the means of both. A point is a tensor whose first axis holds x and y.
    """
    reach = normal[0] * side[0][0] + normal[1] * side[0][1]
    rival_reach = normal[0] * rival[0][0] + normal[1] * rival[0][1]
    tolerance = tie_tolerance(reach) * (reach.abs() + rival_reach.abs())
    weight = step_down(rival_reach - reach, tolerance)
    return [weight * side[k] + (1 - weight) * rival[k] for k in (0, 1)]


def _hull_area(a: Box, b: Box) -> Tensor:
    """The area of the convex hull of two rectangles, computed in the frame of a.

    Once b is described by an angle in [0, 90) degrees, the sides of a and b alternate in direction
    around the hull. A side that reaches farther than the other rectangle is a side of the hull.
    Otherwise a corner of the other replaces both its ends; or its side does, if they are parallel.
    """
    x, y = in_frame(width_axis(a), *offset_between(a, b))
    cos, sin = turn_between(a, b)
    is_level, is_vertical = sin.abs() <= 4e-15, cos.abs() <= 4e-15
    are_parallel = (is_level | is_vertical).unsqueeze(-1)
    swapped = is_vertical | (~is_level & ((cos < 0) ^ (sin < 0)))
    cos, sin = torch.where(swapped, sin, cos), torch.where(swapped, -cos, sin)
    cos, sin = torch.where(cos < 0, -cos, cos), torch.where(cos < 0, -sin, sin)
    half_w, half_h = 0.5 * torch.where(swapped, b.h, b.w), 0.5 * torch.where(swapped, b.w, b.h)

    # Each side runs from a start to an end, which is the start of the next.
    starts_a = torch.stack([_around(-0.5 * a.w, 0.5 * a.w), _around(-0.5 * a.h, -0.5 * a.h)])
    x_b = x.unsqueeze(-1) + _around(half_h * sin - half_w * cos, half_w * cos + half_h * sin)
    y_b = y.unsqueeze(-1) + _around(-half_w * sin - half_h * cos, half_w * sin - half_h * cos)
    starts_b = torch.stack([x_b, y_b])
    ends_a, ends_b = _next_around(starts_a), _next_around(starts_b)

    zero, one = torch.zeros_like(cos), torch.ones_like(cos)
    normals_a = _around(zero, one), _around(-one, zero)
    normals_b = _around(sin, cos), _around(-cos, sin)
    rivals_of_a = starts_b, torch.where(are_parallel, ends_b, starts_b)
    rivals_of_b = torch.where(are_parallel, starts_a, ends_a), ends_a
    points = [
        *_outermost((starts_a, ends_a), rivals_of_a, normals_a),
        *_outermost((starts_b, ends_b), rivals_of_b, normals_b),
    ]
    following = [*points[1:], _next_around(points[0])]
    trapezoids = [(p[0] - q[0]) * (p[1] + q[1]) for p, q in zip(points, following, strict=True)]
    return 0.5 * torch.cat(trapezoids, -1).sum(-1)


def _enclosure_penalty(a: Box, b: Box, iou: Tensor) -> Tensor:
    """The fraction of the enclosure that neither box covers."""
    if a.is_rotated:
        enclosure = _hull_area(a, b)
    else:
        x, y = offset_between(a, b)
        enclosure = _span(x, a.w, b.w) * _span(y, a.h, b.h)
    if a.is_cuboid:
        enclosure = enclosure * _span(b.z - a.z, a.depth, b.depth)
    union = (size_of(a) + size_of(b)) / (1 + iou)
    return _divide(enclosure - union, enclosure)


def _distance_penalty(a: Box, b: Box) -> Tensor:
    """The squared distance of the centres, over the squared diagonal of the upright bounds."""
    x, y = offset_between(a, b)
    width_a, height_a = _sides_of_bounds(a)
    width_b, height_b = _sides_of_bounds(b)
    distance = x.square() + y.square()
    diagonal = _span(x, width_a, width_b).square() + _span(y, height_a, height_b).square()
    if a.is_cuboid:
        distance = distance + (b.z - a.z).square()
        diagonal = diagonal + _span(b.z - a.z, a.depth, b.depth).square()
    return _divide(distance, diagonal)


def _aspect_angle(box: Box) -> Tensor:
    """atan(w / h), for sides of 0 too."""
    is_wide = box.w > box.h
    angle = _divide(torch.where(is_wide, box.h, box.w), torch.where(is_wide, box.w, box.h)).atan()
    return torch.where(is_wide, math.pi / 2 - angle, angle)


def penalty(kind: str, a: Box, b: Box, iou: Tensor) -> Tensor:
    if kind == "giou":
        return _enclosure_penalty(a, b, iou)
    if kind == "diou":
        return _distance_penalty(a, b)
    v = 4 / math.pi**2 * (_aspect_angle(a) - _aspect_angle(b)).square()  # as CIoU's paper names it
    return _distance_penalty(a, b) + v * _divide(v, 1 - iou + v)
