"""IoU, IoF and IoS with their gradients.

Nothing is saved for each pair, and a large matrix is computed in parts, so memory stays within a
few times the result.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from npuops.torch._common import is_recording
from npuops.torch._portable.boxes import Box, Form, size_of, step_down, tie_tolerance
from npuops.torch._portable.intersection import shared_area, shared_size, shared_size_derivatives

# Some 50 temporaries are alive at once, so with this many parts they need less than the result.
_MOST_PARTS = 64
# The fewest pairs in a part: what a CPU's cache holds, or what keeps an accelerator busy.
_FEWEST_PAIRS_ON_CPU = 1 << 16
_FEWEST_PAIRS_ELSEWHERE = 1 << 19


class _Part(NamedTuple):
    """A slice of the result along one axis."""

    axis: int
    start: int
    length: int


def _parts(pairs: Tensor) -> list[_Part]:
    """Empty if the result is computed whole. A compiler needs no parts: it fuses the steps."""
    if is_recording() or pairs.ndim == 0:
        return []
    fewest = _FEWEST_PAIRS_ON_CPU if pairs.is_cpu else _FEWEST_PAIRS_ELSEWHERE
    size = max(pairs.numel() // _MOST_PARTS, fewest)
    if pairs.numel() <= size:
        return []
    # The first axis that is long enough for all the parts, or else the longest.
    axis = max(range(pairs.ndim), key=lambda k: min(pairs.shape[k], _MOST_PARTS))
    extent = pairs.shape[axis]
    step = max(size * extent // pairs.numel(), 1)
    return [_Part(axis, start, min(step, extent - start)) for start in range(0, extent, step)]


def _cut(x: Tensor, part: _Part) -> Tensor:
    """An axis that broadcasts stays whole."""
    return x if x.shape[part.axis] == 1 else x.narrow(*part)


def _as_box(rows: Tensor, form: Form) -> Box:
    return Box(rows.movedim(-1, 0).contiguous().unbind(0), form)


def _divisor(mode: str, shared: Tensor, size_a: Tensor, size_b: Tensor) -> Tensor:
    if mode == "iou":
        divisor = torch.maximum(size_a, size_b) + (torch.minimum(size_a, size_b) - shared)
    elif mode == "iof":
        divisor = size_a
    else:
        divisor = torch.minimum(size_a, size_b)
    return torch.where(divisor > 0, divisor, 1)


def _divisor_derivatives(
    mode: str, size_a: Tensor, size_b: Tensor
) -> tuple[Tensor | int, Tensor | int]:
    """By each of the two sizes."""
    if mode == "iou":
        return 1, 1
    if mode == "iof":
        return 1, 0
    a_is_smaller = step_down(size_a - size_b, tie_tolerance(size_a) * (size_a + size_b))
    return a_is_smaller, 1 - a_is_smaller


def _overlap(
    rows_a: Tensor, rows_b: Tensor, finite: Tensor, mode: str, forms: tuple[Form, Form]
) -> Tensor:
    a, b = _as_box(rows_a, forms[0]), _as_box(rows_b, forms[1])
    shared = shared_size(a, b, shared_area(a, b))
    overlap = shared / _divisor(mode, shared, size_of(a), size_of(b))
    return torch.where(finite, overlap, float("nan"))


def _by_columns(
    box: Box, other: Box, area: Tensor, by_shared: Tensor, by_size: Tensor
) -> list[Tensor]:
    """From the derivatives by the intersection and by the size of `box`, those by its columns."""
    columns = [by_shared * one for one in shared_size_derivatives(box, other, area)]
    by_w, by_h = by_size * box.h, by_size * box.w
    if box.is_cuboid:
        columns[6] = columns[6] + by_h * box.h
        by_w, by_h = by_w * box.depth, by_h * box.depth
    columns[2:4] = columns[2] + by_w, columns[3] + by_h
    return columns


def _gradients(
    rows_a: Tensor,
    rows_b: Tensor,
    finite: Tensor,
    upstream: Tensor,
    mode: str,
    forms: tuple[Form, Form],
    wanted: Sequence[bool],
) -> list[Tensor | None]:
    a, b = _as_box(rows_a, forms[0]), _as_box(rows_b, forms[1])
    area, size_a, size_b = shared_area(a, b), size_of(a), size_of(b)
    shared = shared_size(a, b, area)
    divisor = _divisor(mode, shared, size_a, size_b)
    scale, overlap = upstream / divisor, shared / divisor
    by_shared = scale * (1 + overlap) if mode == "iou" else scale
    divisor_by_size = _divisor_derivatives(mode, size_a, size_b)

    # A bad pair gives NaN unless it is masked out, and a pair that shares nothing gives 0.
    has_gradient = finite & (shared > 0) & (upstream != 0)
    otherwise = torch.where(finite | (upstream == 0), 0, float("nan")).to(area.dtype)
    gradients: list[Tensor | None] = [None, None]
    for k, (box, other) in enumerate([(a, b), (b, a)]):
        if wanted[k]:
            by_size = -scale * overlap * divisor_by_size[k]
            sums = [
                torch.where(has_gradient, column, otherwise).sum_to_size(box.x.shape)
                for column in _by_columns(box, other, area, by_shared, by_size)
            ]
            gradients[k] = torch.stack(sums, -1)
    return gradients


class Overlap(torch.autograd.Function):
    """Of two results of `as_columns` that have the same number of axes, and broadcast."""

    @staticmethod
    def forward(
        ctx: Any, a: Tensor, b: Tensor, finite: Tensor, mode: str, forms: tuple[Form, Form]
    ) -> Tensor:
        ctx.save_for_backward(a, b, finite)
        ctx.mode, ctx.forms = mode, forms
        parts = _parts(finite)
        if not parts:
            return _overlap(a, b, finite, mode, forms)
        result = a.new_empty(finite.shape)
        for part in parts:
            overlap = _overlap(_cut(a, part), _cut(b, part), _cut(finite, part), mode, forms)
            result.narrow(*part).copy_(overlap)
        return result

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        if not is_recording() and torch.is_grad_enabled():
            raise RuntimeError("npuops' overlaps have no second derivative.")
        a, b, finite = ctx.saved_tensors
        wanted = ctx.needs_input_grad
        options = ctx.mode, ctx.forms, wanted
        parts = _parts(finite)
        if not parts:
            return *_gradients(a, b, finite, upstream, *options), None, None, None
        totals = [torch.zeros_like(x) if wanted[k] else None for k, x in enumerate((a, b))]
        for part in parts:
            inputs = _cut(a, part), _cut(b, part), _cut(finite, part), _cut(upstream, part)
            for total, gradient in zip(totals, _gradients(*inputs, *options), strict=True):
                if total is not None and gradient is not None:
                    _cut(total, part).add_(gradient)
        return *totals, None, None, None
