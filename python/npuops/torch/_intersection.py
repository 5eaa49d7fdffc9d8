"""The size that two boxes share, and its derivatives, without a branch.

These are the methods of the C++ kernels. The derivatives are written out, since autograd through
the integral is wrong where edges are exactly parallel.
"""

from typing import Any

from npuops.torch._boxes import (
    Form,
    direction,
    noise_of,
    offset_between,
    seen_along,
    share_within,
    turn_between,
)
from npuops.torch._torch import Tensor, torch

Forms = tuple[Form, Form]


def _clamp(x: Tensor, low: Tensor, high: Tensor) -> Tensor:
    return torch.minimum(torch.maximum(x, low), high)


def _shared_length(offset: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return torch.minimum(0.5 * (a + b) - offset.abs(), torch.minimum(a, b)).clamp(min=0)


def _length_slopes(offset: Tensor, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """By the middle and by the length of a."""
    excess, noise = 0.5 * (a - b), noise_of(a) * (a + b)
    high, low = share_within(excess - offset, noise), share_within(excess + offset, noise)
    return high - low, 0.5 * (high + low)


def _edge_integral(
    x: Tensor, y: Tensor, run: Tensor, rise: Tensor, low: Tensor, high: Tensor, limit: Tensor
) -> Tensor:
    """Of clamp(x, -limit, limit) dy, from `low` to `high` along the line through x, y."""
    middle = 0.5 * (
        _clamp(y - (limit + x) * rise, low, high) + _clamp(y + (limit - x) * rise, low, high)
    )
    first, last = (
        _clamp(x + (low - y) * run, -limit, limit),
        _clamp(x + (high - y) * run, -limit, limit),
    )
    return first * (middle - low) + last * (high - middle)


def _rotated_area(a: Any, b: Any, forms: Forms) -> Tensor:
    """By Green's theorem around the larger box, in the frame of the smaller."""
    area_a, area_b = a[2] * a[3], b[2] * b[3]
    is_smaller = area_a <= area_b
    offset = offset_between(a, b, forms)
    from_a = seen_along(direction(a[4], forms[0].degrees), *offset)
    from_b = seen_along(direction(b[4], forms[0].degrees), *offset)
    cos, sin = turn_between(a[4], b[4], forms[0].degrees)
    # Both are symmetric about their centres, so a mirror brings the turn into the first quadrant.
    x, y = (
        torch.where(is_smaller, from_a[0], from_b[0]),
        torch.where(is_smaller, from_a[1], -from_b[1]),
    )
    y = torch.where((cos < 0) ^ (sin < 0), -y, y)
    least = 1e-30 if cos.dtype == torch.float64 else 1e-15  # stands in for 0 as a divisor
    cos, sin = cos.abs().clamp(min=least), sin.abs().clamp(min=least)

    def reaches(own: Any, other: Any, seen: Any) -> Tensor:
        along = seen[0].abs() < 0.5 * (own[2] + other[2] * cos + other[3] * sin)
        return along & (seen[1].abs() < 0.5 * (own[3] + other[2] * sin + other[3] * cos))

    meet = reaches(a, b, from_a) & reaches(b, a, from_b)
    limit, height = (
        0.5 * torch.where(is_smaller, a[2], b[2]),
        0.5 * torch.where(is_smaller, a[3], b[3]),
    )
    along, across = (
        0.5 * torch.where(is_smaller, b[2], a[2]),
        0.5 * torch.where(is_smaller, b[3], a[3]),
    )
    to_x, to_y, reach = (
        along * cos + across * sin,
        along * sin - across * cos,
        along * sin + across * cos,
    )
    bottom, top = _clamp(y - reach, -height, height), _clamp(y + reach, -height, height)
    tan, cot = sin / cos, cos / sin
    right, left = (x + to_x, y + to_y), (x - to_x, y - to_y)
    at_right, at_left = _clamp(right[1], -height, height), _clamp(left[1], -height, height)
    area = (
        _edge_integral(*right, cot, tan, bottom, at_right, limit)
        + _edge_integral(*right, -tan, -cot, at_right, top, limit)
    ) - (
        _edge_integral(*left, -tan, -cot, bottom, at_left, limit)
        + _edge_integral(*left, cot, tan, at_left, top, limit)
    )
    return torch.where(meet, torch.minimum(area.clamp(min=0), torch.minimum(area_a, area_b)), 0)


def _rotated_slopes(a: Any, b: Any, forms: Forms) -> list[Tensor]:
    """Moving a side of a outward adds area along the part of it that lies within b."""
    degrees, tie = forms[0].degrees, noise_of(a[0])
    offset = offset_between(a, b, forms)
    x, y = seen_along(direction(b[4], degrees), -offset[0], -offset[1])
    cos, sin = turn_between(b[4], a[4], degrees)
    noise = tie * (0.5 * (a[2] + a[3]) + x.abs() + y.abs())
    lengths, turning = [], 0
    for k, (run, rise) in enumerate([(cos, sin), (-sin, cos), (-cos, -sin), (sin, -cos)]):
        half, reach = 0.5 * a[2 + k % 2], 0.5 * a[3 - k % 2]
        low, high, share = -half, half, 1
        for middle, slope, limit in (
            (x + reach * rise, run, 0.5 * b[2]),
            (y - reach * run, rise, 0.5 * b[3]),
        ):
            is_parallel = slope.abs() <= tie
            divisor = torch.where(is_parallel, 1, slope)
            first, second = (-limit - middle) / divisor, (limit - middle) / divisor
            low = torch.where(is_parallel, low, torch.maximum(low, torch.minimum(first, second)))
            high = torch.where(is_parallel, high, torch.minimum(high, torch.maximum(first, second)))
            share = share * torch.where(is_parallel, share_within(middle.abs() - limit, noise), 1)
        lengths.append(share * (high - low).clamp(min=0))
        turning = turning - 0.5 * lengths[k] * (low + high)
    own_cos, own_sin = direction(a[4], degrees)
    by_x, by_y = seen_along((own_cos, -own_sin), lengths[1] - lengths[3], lengths[2] - lengths[0])
    by_angle = torch.deg2rad(turning) if degrees else turning
    return [by_x, by_y, 0.5 * (lengths[1] + lengths[3]), 0.5 * (lengths[0] + lengths[2]), by_angle]


def shared_area(a: Any, b: Any, forms: Forms) -> Tensor:
    if len(a) > 4:
        return _rotated_area(a, b, forms)
    x, y = offset_between(a, b, forms)
    return _shared_length(x, a[2], b[2]) * _shared_length(y, a[3], b[3])


def shared_depth(a: Any, b: Any) -> Any:
    return _shared_length(b[5] - a[5], a[6], b[6]) if len(a) == 7 else 1


def shared_slopes(a: Any, b: Any, forms: Forms, area: Tensor) -> list[Tensor]:
    """Of the shared area or volume, by each column of a."""
    if len(a) > 4:
        slopes = _rotated_slopes(a, b, forms)
    else:
        x, y = offset_between(a, b, forms)
        width, height = _shared_length(x, a[2], b[2]), _shared_length(y, a[3], b[3])
        (by_x, by_w), (by_y, by_h) = _length_slopes(x, a[2], b[2]), _length_slopes(y, a[3], b[3])
        slopes = [by_x * height, by_y * width, by_w * height, by_h * width]
    if lead := forms[0].lead:
        slopes[2], slopes[3] = slopes[2] + lead * slopes[0], slopes[3] + lead * slopes[1]
    if len(a) < 7:
        return slopes
    depth = shared_depth(a, b)
    return [slope * depth for slope in slopes] + [
        slope * area for slope in _length_slopes(b[5] - a[5], a[6], b[6])
    ]
