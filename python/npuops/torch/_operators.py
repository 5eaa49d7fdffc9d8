"""The C++ kernels as `torch.ops.npuops`, on the CPU. Each answers on its input's device."""

import math
from typing import Any

import numpy as np

from npuops import _core
from npuops._detection.suppression import read_suppression
from npuops._geometry.boxes import BoxSet, as_mode, cuboid_format, read_boxes
from npuops._geometry.formats import BATCHES, FLAT, axes_of
from npuops._geometry.points import read_points
from npuops._inputs.arrays import as_array, packed, working_dtype
from npuops._inputs.tensors import is_being_traced
from npuops._types import Array
from npuops.torch._torch import Function, Tensor, result_dtype, torch

# Schemas are written out, since torch 2.4 cannot infer a list of tensors or a default string.
_ANGLES = "bool degrees=False, bool clockwise=True"
_FORMATS = "str? format_a=None, str? format_b=None"
_OVERLAP = f'Tensor a, Tensor b, str mode="iou", bool aligned=False, {_ANGLES}'
_NAN, _BY_SIZE = _core.BAD_ROWS["nan"], _core.NEGATIVE_SIDES["by size"]


def _operator(name: str, parameters: str, results: str = "Tensor") -> Any:
    return torch.library.custom_op(
        f"npuops::{name}", mutates_args=(), schema=f"({parameters}) -> {results}"
    )


def _boxes(
    x: Tensor, name: str, format: str | None, degrees: bool, clockwise: bool, leading: str = BATCHES
) -> BoxSet:
    array = as_array(x.cpu(), name, True) if x.dtype is torch.bfloat16 else x.numpy(force=True)
    boxes = read_boxes(array, name, format, leading, degrees, clockwise)
    boxes.bad_rows, boxes.negative_sides = _NAN, _BY_SIZE
    return boxes


def _room_for_gradients(tensors: Any, sets: Any, wanted: list[bool]) -> list[Any]:
    rooms = zip(tensors, sets, wanted, strict=True)
    return [
        np.empty(x.shape, boxes.rows.dtype) if is_wanted else None for x, boxes, is_wanted in rooms
    ]


def _in_result_dtype(array: Array, *inputs: Tensor) -> Array:
    """The kernels read integers exactly, and so answer them in float64."""
    if array.dtype == np.float64 and result_dtype(*[x.dtype for x in inputs]) == torch.float32:
        return array.astype(np.float32)
    return array


def _on_device_of(x: Tensor, array: Array) -> Tensor:
    result = torch.from_numpy(array)
    return result if x.is_cpu else result.to(x.device)


def _dense_shape(axes_a: Any, axes_b: Any, aligned: bool) -> Any:
    if aligned:
        return torch.broadcast_shapes(axes_a, axes_b)
    return (*torch.broadcast_shapes(axes_a[:-1], axes_b[:-1]), axes_a[-1], axes_b[-1])


def _overlap(
    a: Tensor,
    b: Tensor,
    mode: str = "iou",
    aligned: bool = False,
    degrees: bool = False,
    clockwise: bool = True,
    format_a: str | None = None,
    format_b: str | None = None,
) -> Tensor:
    sets = (
        _boxes(a, "a", format_a, degrees, clockwise),
        _boxes(b, "b", format_b, degrees, clockwise),
    )
    overlap = _core.overlap(*sets, as_mode(mode), aligned, None)
    return _on_device_of(a, _in_result_dtype(overlap, a, b))


box_iou = _operator("box_iou", f"{_OVERLAP}, {_FORMATS}")(_overlap)


@_operator("box_iou_3d", f"{_OVERLAP}, bool bev=False")
def box_iou_3d(
    a: Tensor,
    b: Tensor,
    mode: str = "iou",
    aligned: bool = False,
    degrees: bool = False,
    clockwise: bool = True,
    bev: bool = False,
) -> Tensor:
    return _overlap(a, b, mode, aligned, degrees, clockwise, cuboid_format(bev), cuboid_format(bev))


@_operator(
    "overlap_backward",
    "Tensor weights, Tensor a, Tensor b, bool[] wanted, str mode, bool aligned, bool degrees, "
    "bool clockwise, str? format_a, str? format_b",
    "Tensor[]",
)
def _overlap_backward(
    weights: Tensor,
    a: Tensor,
    b: Tensor,
    wanted: list[bool],
    mode: str,
    aligned: bool,
    degrees: bool,
    clockwise: bool,
    format_a: str | None,
    format_b: str | None,
) -> list[Tensor]:
    sets = (
        _boxes(a, "a", format_a, degrees, clockwise),
        _boxes(b, "b", format_b, degrees, clockwise),
    )
    upstream = as_array(weights.cpu(), "weights")
    upstream = packed(upstream, working_dtype(upstream.dtype, "weights"))
    by_a, by_b = _room_for_gradients((a, b), sets, wanted)
    _core.overlap_gradients(*sets, as_mode(mode), aligned, upstream, by_a, by_b)
    return [_on_device_of(x, by).to(x.dtype) for x, by in ((a, by_a), (b, by_b)) if by is not None]


@_overlap_backward.register_fake
def _(weights: Tensor, a: Tensor, b: Tensor, wanted: list[bool], *options: Any) -> list[Tensor]:
    return [x.new_empty(x.shape) for x, is_wanted in zip((a, b), wanted, strict=True) if is_wanted]


def _fake_overlap(
    a: Tensor, b: Tensor, mode: str = "iou", aligned: bool = False, *options: Any
) -> Tensor:
    return a.new_empty(
        _dense_shape(axes_of(a.shape), axes_of(b.shape), aligned),
        dtype=result_dtype(a.dtype, b.dtype),
    )


def _save_overlap(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:2])
    ctx.options = (
        inputs[2:] if len(inputs) == 8 else (*inputs[2:6], *[cuboid_format(inputs[6])] * 2)
    )


def _backward_of_overlap(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
    wanted = list(ctx.needs_input_grad[:2])
    gradients = iter(_overlap_backward(upstream, *ctx.saved_tensors, wanted, *ctx.options))
    return tuple(next(gradients) if is_wanted else None for is_wanted in ctx.needs_input_grad)


for _each in (box_iou, box_iou_3d):
    _each.register_fake(_fake_overlap)
    _each.register_autograd(_backward_of_overlap, setup_context=_save_overlap)


def _losses(
    pred: Tensor,
    target: Tensor,
    wanted: list[bool],
    kind: str,
    degrees: bool,
    clockwise: bool,
    format_a: str | None,
    format_b: str | None,
) -> list[Array]:
    """The losses, and then their derivatives by the inputs that are wanted."""
    sets = (
        _boxes(pred, "pred", format_a, degrees, clockwise),
        _boxes(target, "target", format_b, degrees, clockwise),
    )
    by_pred, by_target = _room_for_gradients((pred, target), sets, wanted)
    losses = _core.box_loss(*sets, _core.LOSSES[kind], by_pred, by_target)
    slopes = [
        _in_result_dtype(by, x)
        for x, by in ((pred, by_pred), (target, by_target))
        if by is not None
    ]
    return [_in_result_dtype(losses, pred, target), *slopes]


@_operator(
    "box_loss",
    "Tensor pred, Tensor target, int[] wanted, str kind, bool degrees, bool clockwise, "
    "str? format_a, str? format_b",
    "Tensor[]",
)
def _box_loss(pred: Tensor, *arguments: Any) -> list[Tensor]:
    return [_on_device_of(pred, array) for array in _losses(pred, *arguments)]


@_box_loss.register_fake
def _(pred: Tensor, target: Tensor, wanted: list[bool], *options: Any) -> list[Tensor]:
    slopes = [
        x.new_empty(x.shape, dtype=result_dtype(x.dtype))
        for x, w in zip((pred, target), wanted, strict=True)
        if w
    ]
    return [
        pred.new_empty(axes_of(pred.shape), dtype=result_dtype(pred.dtype, target.dtype)),
        *slopes,
    ]


def _backward_of_loss(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
    if torch.is_grad_enabled():
        raise RuntimeError("npuops' losses have no second derivative.")
    gradients: list[Tensor | None] = [None] * len(ctx.needs_input_grad)
    saved = iter(ctx.saved_tensors)
    for k, is_wanted in enumerate(ctx.wanted):
        if is_wanted:
            slopes, weights = next(saved), upstream
            for _ in range(slopes.ndim - upstream.ndim):
                weights = weights.unsqueeze(-1)
            product = slopes * weights
            # A bad row may be masked.
            gradients[k] = product if ctx.is_finite else product.masked_fill_(weights == 0, 0)
        elif ctx.needs_input_grad[k]:
            raise RuntimeError("this graph was recorded with an input that needed no gradient.")
    return tuple(gradients)


def _save_slopes(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    ctx.wanted, ctx.is_finite = inputs[2], False
    ctx.save_for_backward(*output[1:])


_box_loss.register_autograd(
    lambda ctx, upstream: _backward_of_loss(ctx, upstream[0]), setup_context=_save_slopes
)


class _EagerLoss(Function):  # type: ignore[misc]
    """The same without the dispatcher, which takes longer than a training step's pairs do."""

    @staticmethod
    def forward(ctx: Any, pred: Tensor, target: Tensor, options: tuple[Any, ...]) -> Tensor:
        losses, *slopes = _losses(pred, target, *options)
        ctx.wanted, ctx.is_finite = options[0], all(np.isfinite(by).all() for by in slopes)
        ctx.save_for_backward(*map(torch.from_numpy, slopes))
        return torch.from_numpy(losses)

    backward = staticmethod(_backward_of_loss)


def box_loss(pred: Tensor, target: Tensor, *options: Any) -> Tensor:
    has_gradients = torch.is_grad_enabled()
    wanted = [has_gradients and pred.requires_grad, has_gradients and target.requires_grad]
    is_plain = type(pred) is type(target) is Tensor and pred.is_cpu
    if torch.jit.is_tracing():  # that graph serves with gradients and without; it takes no bools
        return _box_loss(pred, target, [1, 1], *options)[0]
    if torch.compiler.is_compiling() or not is_plain or is_being_traced(torch):
        return _box_loss(pred, target, [int(flag) for flag in wanted], *options)[0]
    return _EagerLoss.apply(pred, target, (wanted, *options))


@_operator("box_contains", f"Tensor shapes, Tensor points, str? format=None, {_ANGLES}")
def box_contains(
    shapes: Tensor,
    points: Tensor,
    format: str | None = None,
    degrees: bool = False,
    clockwise: bool = True,
) -> Tensor:
    boxes = _boxes(shapes, "shapes", format, degrees, clockwise)
    return _on_device_of(shapes, _core.contains(boxes, read_points(points.cpu())))


@box_contains.register_fake
def _(shapes: Tensor, points: Tensor, *options: Any) -> Tensor:
    return shapes.new_empty(
        _dense_shape(axes_of(shapes.shape), points.shape[:-1], False), dtype=torch.bool
    )


@_operator(
    "nms",
    "Tensor boxes, Tensor scores, float iou_threshold, Tensor? labels=None, "
    f'float? score_threshold=None, SymInt? max_output=None, str mode="iou", {_ANGLES}, str? '
    "format=None",
)
def nms(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    labels: Tensor | None = None,
    score_threshold: float | None = None,
    max_output: int | None = None,
    mode: str = "iou",
    degrees: bool = False,
    clockwise: bool = True,
    format: str | None = None,
) -> Tensor:
    shapes = _boxes(boxes, "boxes", format, degrees, clockwise, FLAT)
    least = -math.inf if score_threshold is None else score_threshold
    labels = None if labels is None else labels.cpu()
    call = read_suppression(shapes, scores.cpu(), iou_threshold, labels, least, max_output, mode)
    return _on_device_of(boxes, _core.nms(call))


@nms.register_fake
def _(boxes: Tensor, *arguments: Any) -> Tensor:
    return boxes.new_empty(torch.library.get_ctx().new_dynamic_size(), dtype=torch.int64)
