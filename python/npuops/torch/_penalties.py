"""What the portable losses add to 1 - IoU. Autograd differentiates these."""

import math
from typing import Any

from npuops.torch._boxes import (
    direction,
    noise_of,
    offset_between,
    seen_along,
    share_within,
    turn_between,
    volume,
)
from npuops.torch._intersection import Forms
from npuops.torch._torch import Tensor, torch


def _over(x: Tensor, divisor: Tensor) -> Tensor:
    """0 where the divisor is."""
    return torch.where(divisor > 0, x / torch.where(divisor > 0, divisor, 1), 0)


def _span(offset: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """Of two lengths whose middles are so far apart."""
    return torch.maximum(0.5 * a, 0.5 * b + offset) + torch.maximum(0.5 * a, 0.5 * b - offset)


def _upright_sides(box: Any, degrees: bool) -> tuple[Tensor, Tensor]:
    if len(box) == 4:
        return box[2], box[3]
    cos, sin = direction(box[4], degrees)
    return box[2] * cos.abs() + box[3] * sin.abs(), box[2] * sin.abs() + box[3] * cos.abs()


def _hull_area(a: Any, b: Any, forms: Forms) -> Tensor:
    """The sides of two rectangles take turns around their hull, once b's are numbered to suit.

    Where one reaches farther than the other, its side is the hull's; where not, a corner of the
    other stands in for both its ends, or if the two are parallel, the other's side does.
    """
    x, y = seen_along(direction(a[4], forms[0].degrees), *offset_between(a, b, forms))
    cos, sin = turn_between(a[4], b[4], forms[0].degrees)
    is_level, is_plumb = sin.abs() <= 4e-15, cos.abs() <= 4e-15
    swapped, are_parallel = is_plumb | (~is_level & ((cos < 0) ^ (sin < 0))), is_level | is_plumb
    cos, sin = torch.where(swapped, sin, cos), torch.where(swapped, -cos, sin)
    cos, sin = torch.where(cos < 0, -cos, cos), torch.where(cos < 0, -sin, sin)
    along, across = 0.5 * torch.where(swapped, b[3], b[2]), 0.5 * torch.where(swapped, b[2], b[3])

    def around(first: Tensor, second: Tensor) -> Tensor:
        return torch.stack([first, second, -first, -second], -1)

    def following(values: Tensor) -> Tensor:
        return torch.cat([values[..., 1:], values[..., :1]], -1)

    own = torch.stack([around(-0.5 * a[2], 0.5 * a[2]), around(-0.5 * a[3], -0.5 * a[3])])
    other = torch.stack(
        [
            x.unsqueeze(-1) + around(across * sin - along * cos, along * cos + across * sin),
            y.unsqueeze(-1) + around(-along * sin - across * cos, along * sin - across * cos),
        ]
    )
    zero, one = torch.zeros_like(cos), torch.ones_like(cos)
    own_ends, other_ends, are_parallel = (
        following(own),
        following(other),
        are_parallel.unsqueeze(-1),
    )
    sides = [
        (
            (own, own_ends),
            (other, torch.where(are_parallel, other_ends, other)),
            around(zero, one),
            around(-one, zero),
        ),
        (
            (other, other_ends),
            (torch.where(are_parallel, own, own_ends), own_ends),
            around(sin, cos),
            around(-cos, sin),
        ),
    ]
    points = []
    for side, rivals, normal_x, normal_y in sides:
        reach, rival = (normal_x * ends[0][0] + normal_y * ends[0][1] for ends in (side, rivals))
        share = share_within(rival - reach, noise_of(x) * (reach.abs() + rival.abs()))
        points += [share * side[k] + (1 - share) * rivals[k] for k in (0, 1)]
    ends = [*points[1:], following(points[0])]
    strips = [(p[0] - q[0]) * (p[1] + q[1]) for p, q in zip(points, ends, strict=True)]
    return 0.5 * torch.cat(strips, -1).sum(-1)


def _generalized(a: Any, b: Any, forms: Forms, iou: Tensor) -> Tensor:
    if len(a) == 4:
        x, y = offset_between(a, b, forms)
        enclosure = _span(x, a[2], b[2]) * _span(y, a[3], b[3])
    else:
        enclosure = _hull_area(a, b, forms)
    if len(a) == 7:
        enclosure = enclosure * _span(b[5] - a[5], a[6], b[6])
    return _over(enclosure - (volume(a) + volume(b)) / (1 + iou), enclosure)


def _distance(a: Any, b: Any, forms: Forms) -> Tensor:
    x, y = offset_between(a, b, forms)
    sides_a, sides_b = _upright_sides(a, forms[0].degrees), _upright_sides(b, forms[0].degrees)
    apart = x.square() + y.square()
    diagonal = _span(x, sides_a[0], sides_b[0]).square() + _span(y, sides_a[1], sides_b[1]).square()
    if len(a) == 7:
        apart, diagonal = (
            apart + (b[5] - a[5]).square(),
            diagonal + _span(b[5] - a[5], a[6], b[6]).square(),
        )
    return _over(apart, diagonal)


def _slant(box: Any) -> Tensor:
    """atan(w / h), for sides of 0 too."""
    is_wide = box[2] > box[3]
    angle = _over(torch.where(is_wide, box[3], box[2]), torch.where(is_wide, box[2], box[3])).atan()
    return torch.where(is_wide, math.pi / 2 - angle, angle)


def penalty(kind: str, a: Any, b: Any, forms: Forms, iou: Tensor) -> Tensor:
    if kind == "giou":
        return _generalized(a, b, forms, iou)
    if kind == "diou":
        return _distance(a, b, forms)
    v = 4 / math.pi**2 * (_slant(a) - _slant(b)).square()
    return _distance(a, b, forms) + v * _over(v, 1 - iou + v)
