"""The intersection of two boxes, and its derivatives, without a branch.

These are the methods of the C++ kernels. The derivatives are written out, since autograd through
the integral is wrong where edges are exactly parallel.
"""

import torch
from torch import Tensor

from npuops.torch._portable.boxes import (
    Box,
    Vector,
    in_frame,
    offset_between,
    step_down,
    tie_tolerance,
    turn_between,
    width_axis,
)


def _clamp(x: Tensor, low: Tensor, high: Tensor) -> Tensor:
    return torch.minimum(torch.maximum(x, low), high)


def _shared_length(offset: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """Of two intervals of lengths a and b, whose middles are `offset` apart."""
    return torch.minimum(0.5 * (a + b) - offset.abs(), torch.minimum(a, b)).clamp(min=0)


def _length_derivatives(offset: Tensor, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Of `_shared_length`, by the middle and by the length of a."""
    excess, tolerance = 0.5 * (a - b), tie_tolerance(a) * (a + b)
    high_end_inside = step_down(excess - offset, tolerance)
    low_end_inside = step_down(excess + offset, tolerance)
    return high_end_inside - low_end_inside, 0.5 * (high_end_inside + low_end_inside)


def _edge_integral(
    point: Vector, dx_dy: Tensor, dy_dx: Tensor, low: Tensor, high: Tensor, limit: Tensor
) -> Tensor:
    """Of clamp(x, -limit, limit) dy, from y = `low` to `high` along a line through `point`."""
    x, y = point
    y_at_left = _clamp(y - (limit + x) * dy_dx, low, high)
    y_at_right = _clamp(y + (limit - x) * dy_dx, low, high)
    middle = 0.5 * (y_at_left + y_at_right)
    x_at_low = _clamp(x + (low - y) * dx_dy, -limit, limit)
    x_at_high = _clamp(x + (high - y) * dx_dy, -limit, limit)
    return x_at_low * (middle - low) + x_at_high * (high - middle)


def _meet_along_axes(box: Box, other: Box, offset: Vector, cos: Tensor, sin: Tensor) -> Tensor:
    """Whether neither axis of `box` separates the two. `offset` is in its frame."""
    along = offset[0].abs() < 0.5 * (box.w + other.w * cos + other.h * sin)
    across = offset[1].abs() < 0.5 * (box.h + other.w * sin + other.h * cos)
    return along & across


def _rotated_area(a: Box, b: Box) -> Tensor:
    """By Green's theorem around the larger box, in the frame of the smaller."""
    area_a, area_b = a.w * a.h, b.w * b.h
    a_is_smaller = area_a <= area_b
    offset = offset_between(a, b)
    from_a, from_b = in_frame(width_axis(a), *offset), in_frame(width_axis(b), *offset)
    cos, sin = turn_between(a, b)
    # Both are symmetric about their centres, so a mirror brings the turn into the first quadrant.
    x = torch.where(a_is_smaller, from_a[0], from_b[0])
    y = torch.where(a_is_smaller, from_a[1], -from_b[1])
    y = torch.where((cos < 0) ^ (sin < 0), -y, y)
    tiny = 1e-30 if cos.dtype == torch.float64 else 1e-15  # stands in for 0 as a divisor
    cos, sin = cos.abs().clamp(min=tiny), sin.abs().clamp(min=tiny)
    meet = _meet_along_axes(a, b, from_a, cos, sin) & _meet_along_axes(b, a, from_b, cos, sin)

    # Half the sides of the smaller box, which is now upright at the origin, and of the larger.
    x_limit = 0.5 * torch.where(a_is_smaller, a.w, b.w)
    y_limit = 0.5 * torch.where(a_is_smaller, a.h, b.h)
    half_w = 0.5 * torch.where(a_is_smaller, b.w, a.w)
    half_h = 0.5 * torch.where(a_is_smaller, b.h, a.h)

    # The larger box's four corners, and their y within the smaller box.
    to_x, to_y = half_w * cos + half_h * sin, half_w * sin - half_h * cos
    right, left = (x + to_x, y + to_y), (x - to_x, y - to_y)
    reach = half_w * sin + half_h * cos
    bottom, top = _clamp(y - reach, -y_limit, y_limit), _clamp(y + reach, -y_limit, y_limit)
    at_right, at_left = _clamp(right[1], -y_limit, y_limit), _clamp(left[1], -y_limit, y_limit)

    tan, cot = sin / cos, cos / sin
    lower_right = _edge_integral(right, cot, tan, bottom, at_right, x_limit)
    upper_right = _edge_integral(right, -tan, -cot, at_right, top, x_limit)
    lower_left = _edge_integral(left, -tan, -cot, bottom, at_left, x_limit)
    upper_left = _edge_integral(left, cot, tan, at_left, top, x_limit)
    area = (lower_right + upper_right) - (lower_left + upper_left)
    return torch.where(meet, torch.minimum(area.clamp(min=0), torch.minimum(area_a, area_b)), 0)


def _part_inside(
    middle: Vector, heading: Vector, half_length: Tensor, box: Box, tolerance: Tensor
) -> tuple[Tensor, Tensor]:
    """The length of a segment's part inside `box`, and the offset of that part from `middle`.

    The segment is in the frame of the box. One that lies along the box's border counts half.
    """
    low, high = -half_length, half_length
    weight: Tensor | int = 1
    for start, slope, side in zip(middle, heading, (box.w, box.h), strict=True):
        limit = 0.5 * side
        is_parallel = slope.abs() <= tie_tolerance(slope)
        divisor = torch.where(is_parallel, 1, slope)
        first, second = (-limit - start) / divisor, (limit - start) / divisor
        low = torch.where(is_parallel, low, torch.maximum(low, torch.minimum(first, second)))
        high = torch.where(is_parallel, high, torch.minimum(high, torch.maximum(first, second)))
        weight = weight * torch.where(is_parallel, step_down(start.abs() - limit, tolerance), 1)
    return weight * (high - low).clamp(min=0), 0.5 * (low + high)


def _rotated_derivatives(a: Box, b: Box) -> list[Tensor]:
    """Moving a side of a outward adds area along the part of it that lies within b."""
    offset = offset_between(a, b)
    x, y = in_frame(width_axis(b), -offset[0], -offset[1])
    cos, sin = turn_between(b, a)
    tolerance = tie_tolerance(x) * (0.5 * (a.w + a.h) + x.abs() + y.abs())
    sides = [
        ((cos, sin), a.w, a.h),
        ((-sin, cos), a.h, a.w),
        ((-cos, -sin), a.w, a.h),
        ((sin, -cos), a.h, a.w),
    ]
    lengths, moments = [], []
    for heading, length, other_length in sides:
        reach = 0.5 * other_length
        middle = x + reach * heading[1], y - reach * heading[0]
        inside, centre = _part_inside(middle, heading, 0.5 * length, b, tolerance)
        lengths.append(inside)
        moments.append(inside * centre)
    top, right, bottom, left = lengths
    own_cos, own_sin = width_axis(a)
    by_x, by_y = in_frame((own_cos, -own_sin), right - left, bottom - top)
    by_angle = -moments[0] - moments[1] - moments[2] - moments[3]
    if a.degrees:
        by_angle = by_angle.deg2rad()
    return [by_x, by_y, 0.5 * (right + left), 0.5 * (top + bottom), by_angle]


def _upright_derivatives(a: Box, b: Box) -> list[Tensor]:
    x, y = offset_between(a, b)
    width, height = _shared_length(x, a.w, b.w), _shared_length(y, a.h, b.h)
    by_x, by_w = _length_derivatives(x, a.w, b.w)
    by_y, by_h = _length_derivatives(y, a.h, b.h)
    return [by_x * height, by_y * width, by_w * height, by_h * width]


def shared_area(a: Box, b: Box) -> Tensor:
    """For cuboids, as seen from above."""
    if a.is_rotated:
        return _rotated_area(a, b)
    x, y = offset_between(a, b)
    return _shared_length(x, a.w, b.w) * _shared_length(y, a.h, b.h)


def shared_size(a: Box, b: Box, area: Tensor) -> Tensor:
    """`area` is their `shared_area`; for cuboids this makes it a volume."""
    if not a.is_cuboid:
        return area
    return area * _shared_length(b.z - a.z, a.depth, b.depth)


def shared_size_derivatives(a: Box, b: Box, area: Tensor) -> list[Tensor]:
    """By each column of a."""
    planar = _rotated_derivatives(a, b) if a.is_rotated else _upright_derivatives(a, b)
    if a.centre_shift:  # a side that grows also moves the centre
        by_x, by_y, by_w, by_h = planar[:4]
        planar[2:4] = by_w + a.centre_shift * by_x, by_h + a.centre_shift * by_y
    if not a.is_cuboid:
        return planar
    depth = _shared_length(b.z - a.z, a.depth, b.depth)
    by_z, by_depth = _length_derivatives(b.z - a.z, a.depth, b.depth)
    return [*(derivative * depth for derivative in planar), by_z * area, by_depth * area]
