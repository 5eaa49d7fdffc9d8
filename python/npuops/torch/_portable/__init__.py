"""The portable back end: torch's own operators, on the tensors' device.

Floats in this package are literals, never module constants: `torch.compile(dynamic=True)` makes a
module's floats symbolic, and then fails on them within an autograd function.
"""

import torch
from torch import Tensor

from npuops import _core
from npuops.torch._common import UPRIGHT_FORMATS, is_recording, result_dtype
from npuops.torch._portable.boxes import Box, Form, as_columns, form_of, is_finite
from npuops.torch._portable.overlap import Overlap
from npuops.torch._portable.penalties import penalty
from npuops.torch._portable.points import contains, corners_of
from npuops.torch._portable.pooling import roi_align as roi_align


def _as_rows(x: Tensor, format: str, dtype: torch.dtype) -> Tensor:
    """In `dtype`. A tensor of shape (0,) is a set of no shapes."""
    rows = x.to(dtype)
    if x.ndim == 1 and x.shape[0] == 0:
        return rows.reshape(0, _core.COLUMNS[_core.FORMATS[format]])
    return rows


def _pairs(
    a: Tensor, b: Tensor, formats: tuple[str, str], aligned: bool, clockwise: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """Both sets as columns that broadcast to the result, and which pairs are finite."""
    if (formats[0] == "3d") != (formats[1] == "3d"):
        raise ValueError(
            f"the formats are {formats}; expected two that have areas, or two that have volumes."
        )
    dtype = result_dtype(a.dtype, b.dtype)
    a, b = _as_rows(a, formats[0], dtype), _as_rows(b, formats[1], dtype)
    if not is_recording():  # for its errors
        _core.overlap_shape(a.shape[:-1], b.shape[:-1], aligned)
    if not aligned:
        a, b = a.unsqueeze(-2), b.unsqueeze(-3)
    while a.ndim < b.ndim:
        a = a.unsqueeze(0)
    while b.ndim < a.ndim:
        b = b.unsqueeze(0)
    with_angle = formats[0] not in UPRIGHT_FORMATS or formats[1] not in UPRIGHT_FORMATS
    return (
        as_columns(a, formats[0], clockwise, with_angle),
        as_columns(b, formats[1], clockwise, with_angle),
        is_finite(a) & is_finite(b),
    )


def _forms(formats: tuple[str, str], degrees: bool) -> tuple[Form, Form]:
    return form_of(formats[0], degrees), form_of(formats[1], degrees)


def box_iou(
    a: Tensor,
    b: Tensor,
    formats: tuple[str, str],
    mode: str,
    aligned: bool,
    degrees: bool,
    clockwise: bool,
) -> Tensor:
    a, b, finite = _pairs(a, b, formats, aligned, clockwise)
    overlap: Tensor = Overlap.apply(a, b, finite, mode, _forms(formats, degrees))
    return overlap


def box_loss(
    pred: Tensor,
    target: Tensor,
    formats: tuple[str, str],
    kind: str,
    degrees: bool,
    clockwise: bool,
) -> Tensor:
    pred, target, finite = _pairs(pred, target, formats, True, clockwise)
    forms = _forms(formats, degrees)
    iou: Tensor = Overlap.apply(pred, target, finite, "iou", forms)
    if kind == "iou":
        return 1 - iou
    # Zeros stand in for bad pairs, so that autograd spreads no NaN from a loss that is masked out.
    a = Box(torch.where(finite.unsqueeze(-1), pred, 0).unbind(-1), forms[0])
    b = Box(torch.where(finite.unsqueeze(-1), target, 0).unbind(-1), forms[1])
    return 1 - iou + penalty(kind, a, b, torch.where(finite, iou, 0))


def box_contains(
    shapes: Tensor, points: Tensor, format: str, degrees: bool, clockwise: bool
) -> Tensor:
    dtype = result_dtype(shapes.dtype, points.dtype)
    return contains(_as_rows(shapes, format, dtype), points.to(dtype), format, degrees, clockwise)


def box_corners(boxes: Tensor, format: str, degrees: bool, clockwise: bool) -> Tensor:
    rows = _as_rows(boxes, format, result_dtype(boxes.dtype))
    if format != "corners":
        return corners_of(rows, format, degrees, clockwise)
    if rows.shape[-1] == 8:
        return rows.reshape(*rows.shape[:-1], 4, 2)
    return rows
