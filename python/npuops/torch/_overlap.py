"""The portable overlap. It keeps nothing for a pair, and works through a matrix in parts."""

from typing import Any

from npuops.torch._boxes import noise_of, share_within, volume
from npuops.torch._intersection import Forms, shared_area, shared_depth, shared_slopes
from npuops.torch._torch import Function, Tensor, is_recording, torch

# A part has some 50 arrays alive. It is no smaller than what a CPU's cache holds, or than what
# keeps an accelerator busy.
_PARTS, _LEAST_ON_CPU, _LEAST_ELSEWHERE = 64, 1 << 16, 1 << 19


def _parts(good: Tensor) -> tuple[int, list[tuple[int, int]]]:
    """An axis, and the starts and lengths along it. A compiler needs no parts: it fuses."""
    if is_recording() or good.ndim == 0:
        return 0, []
    size = max(good.numel() // _PARTS, _LEAST_ON_CPU if good.is_cpu else _LEAST_ELSEWHERE)
    if good.numel() <= size:
        return 0, []
    axis = max(range(good.ndim), key=lambda k: (min(good.shape[k], _PARTS), -k))
    step = max(size * good.shape[axis] // good.numel(), 1)
    return axis, [(k, min(step, good.shape[axis] - k)) for k in range(0, good.shape[axis], step)]


def _cut(x: Tensor, axis: int, part: tuple[int, int]) -> Tensor:
    return x if x.shape[axis] == 1 else x.narrow(axis, *part)


def _columns(rows: Tensor) -> Any:
    return rows.movedim(-1, 0).contiguous().unbind(0)


def _divisor(mode: str, shared: Tensor, size_a: Tensor, size_b: Tensor) -> Tensor:
    if mode == "iou":
        divisor = torch.maximum(size_a, size_b) + (torch.minimum(size_a, size_b) - shared)
    else:
        divisor = size_a if mode == "iof" else torch.minimum(size_a, size_b)
    return torch.where(divisor > 0, divisor, 1)


def _ratio(rows_a: Tensor, rows_b: Tensor, good: Tensor, mode: str, forms: Forms) -> Tensor:
    a, b = _columns(rows_a), _columns(rows_b)
    shared = shared_area(a, b, forms) * shared_depth(a, b)
    return torch.where(good, shared / _divisor(mode, shared, volume(a), volume(b)), float("nan"))


def _gradients(
    rows_a: Tensor,
    rows_b: Tensor,
    good: Tensor,
    weights: Tensor,
    mode: str,
    forms: Forms,
    wanted: Any,
) -> list[Any]:
    a, b = _columns(rows_a), _columns(rows_b)
    area, size_a, size_b = shared_area(a, b, forms), volume(a), volume(b)
    shared = area * shared_depth(a, b)
    divisor = _divisor(mode, shared, size_a, size_b)
    scale, ratio = weights / divisor, shared / divisor
    by_shared = scale * (1 + ratio) if mode == "iou" else scale
    follows: Any = (1, 1) if mode == "iou" else (1, 0)  # how the divisor grows with each size
    if mode == "ios":
        share = share_within(size_a - size_b, noise_of(area) * (size_a + size_b))
        follows = share, 1 - share
    counts = good & (shared > 0) & (weights != 0)
    otherwise = torch.where(good | (weights == 0), 0, float("nan")).to(area.dtype)

    def by(own: Any, other: Any, order: Forms, follow: Any) -> Tensor:
        slopes = [by_shared * slope for slope in shared_slopes(own, other, order, area)]
        by_size, depth = -scale * ratio * follow, own[6] if len(own) == 7 else 1
        slopes[2], slopes[3] = (
            slopes[2] + by_size * own[3] * depth,
            slopes[3] + by_size * own[2] * depth,
        )
        if len(own) == 7:
            slopes[6] = slopes[6] + by_size * own[2] * own[3]
        return torch.stack(
            [torch.where(counts, s, otherwise).sum_to_size(own[0].shape) for s in slopes], -1
        )

    return [
        by(a, b, forms, follows[0]) if wanted[0] else None,
        by(b, a, (forms[1], forms[0]), follows[1]) if wanted[1] else None,
    ]


class Overlap(Function):  # type: ignore[misc]
    """Of columns that have the same number of axes, and broadcast. `good` marks finite pairs."""

    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor, good: Tensor, mode: str, forms: Forms) -> Tensor:
        ctx.save_for_backward(a, b, good)
        ctx.mode, ctx.forms = mode, forms
        axis, parts = _parts(good)
        if not parts:
            return _ratio(a, b, good, mode, forms)
        result = a.new_empty(good.shape)
        for part in parts:
            inputs = _cut(a, axis, part), _cut(b, axis, part), _cut(good, axis, part)
            result.narrow(axis, *part).copy_(_ratio(*inputs, mode, forms))
        return result

    @staticmethod
    def backward(ctx: Any, weights: Tensor) -> tuple[Any, ...]:
        if not is_recording() and torch.is_grad_enabled():
            raise RuntimeError("npuops' overlaps have no second derivative.")
        a, b, good = ctx.saved_tensors
        options = ctx.mode, ctx.forms, ctx.needs_input_grad
        axis, parts = _parts(good)
        if not parts:
            return *_gradients(a, b, good, weights, *options), None, None, None
        sums = [
            torch.zeros_like(x) if wanted else None
            for x, wanted in zip((a, b), ctx.needs_input_grad, strict=False)
        ]
        for part in parts:
            own, other, marks, shares = (_cut(x, axis, part) for x in (a, b, good, weights))
            for total, some in zip(
                sums, _gradients(own, other, marks, shares, *options), strict=True
            ):
                if total is not None:
                    _cut(total, axis, part).add_(some)
        return *sums, None, None, None
