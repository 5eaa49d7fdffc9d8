"""The corners of boxes, and the points inside them."""

import torch
from torch import Tensor

from npuops.torch._common import UPRIGHT_FORMATS
from npuops.torch._portable.boxes import (
    Box,
    as_columns,
    form_of,
    in_frame,
    is_finite,
    size_of,
    width_axis,
)


def _against_points(rows: Tensor, format: str, degrees: bool, clockwise: bool) -> Box:
    """Each column has a last axis of length 1, which broadcasts against a list of points."""
    columns = as_columns(rows, format, clockwise).unsqueeze(-2).unbind(-1)
    return Box(columns, form_of(format, degrees))


def corners_of(rows: Tensor, format: str, degrees: bool, clockwise: bool) -> Tensor:
    if format == "xyxy":
        x1, y1, x2, y2 = rows.unbind(-1)
        left, right = torch.where(x2 < x1, x2, x1), torch.where(x2 < x1, x1, x2)
        top, bottom = torch.where(y2 < y1, y2, y1), torch.where(y2 < y1, y1, y2)
        x = torch.stack([left, right, right, left], -1)
        y = torch.stack([top, top, bottom, bottom], -1)
        return torch.stack([x, y], -1)
    box = _against_points(rows, format, degrees, clockwise)
    low, high = (0, 1) if format == "xywh" else (-0.5, 0.5)
    x = torch.cat([low * box.w, high * box.w, high * box.w, low * box.w], -1)
    y = torch.cat([low * box.h, low * box.h, high * box.h, high * box.h], -1)
    if box.is_rotated:
        cos, sin = width_axis(box)
        x, y = in_frame((cos, -sin), x, y)
    x, y = box.x + x, box.y + y
    if not box.is_cuboid:
        return torch.stack([x, y], -1)
    faces = [torch.stack([x, y, (box.z + end * box.depth).expand_as(x)], -1) for end in (-0.5, 0.5)]
    return torch.cat(faces, -2)


def contains(rows: Tensor, points: Tensor, format: str, degrees: bool, clockwise: bool) -> Tensor:
    box = _against_points(rows, format, degrees, clockwise)
    coordinates = points.unsqueeze(-3).unbind(-1)
    inside = is_finite(rows).unsqueeze(-1) & (size_of(box) > 0)
    if format in UPRIGHT_FORMATS:
        corners = corners_of(rows, format, degrees, clockwise).unsqueeze(-3)
        for axis in (0, 1):
            low, high = corners[..., 0, axis], corners[..., 2, axis]
            inside = inside & (coordinates[axis] >= low) & (coordinates[axis] <= high)
        return inside
    eps = torch.finfo(rows.dtype).eps
    border = eps * (box.x.abs() + box.y.abs() + 2 * (box.w + box.h))
    along, across = in_frame(width_axis(box), coordinates[0] - box.x, coordinates[1] - box.y)
    inside = inside & (along.abs() <= 0.5 * box.w + border) & (across.abs() <= 0.5 * box.h + border)
    if not box.is_cuboid:
        return inside
    z_border = eps * (box.z.abs() + box.depth)
    return inside & ((coordinates[2] - box.z).abs() <= 0.5 * box.depth + z_border)
