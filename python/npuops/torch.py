"""Differentiable overlaps and NMS for CPU tensors, registered as `torch.ops.npuops`.

They take the arguments of the top-level functions, and `torch.compile` keeps them in its graph.
"""

from typing import TYPE_CHECKING, Any

import npuops
from npuops._detection.detections import as_criterion, as_limit
from npuops._geometry.boxes import BATCHES, CUBOIDS, FOOTPRINTS, PLANAR, Reading, as_measure
from npuops._geometry.overlap import overlap_gradients
from npuops._inputs.arguments import as_flag, as_number
from npuops._inputs.arrays import FLOAT64, as_array, cast, like
from npuops._inputs.extras import require
from npuops._inputs.tensors import check_no_tangent, check_tensor

torch = require("torch")
if TYPE_CHECKING:
    Tensor = Any
else:
    Tensor = torch.Tensor

__all__ = ["box_iou", "box_iou_3d", "nms"]


def _check_tensors(**arguments: Any) -> None:
    for name, value in arguments.items():
        if not isinstance(value, torch.Tensor):
            raise TypeError(f"{name} is a {type(value).__name__}; expected a torch.Tensor.")
        check_tensor(value, name)
        check_no_tangent(value, name)


def _options(mode: str, **flags: bool) -> tuple[Any, ...]:
    """Checked here, since the operator's own check of types is a RuntimeError."""
    as_measure(mode)
    return mode, *(as_flag(value, name) for name, value in flags.items())


_FORMATS = {"planar": PLANAR, "volume": CUBOIDS, "bev": FOOTPRINTS}


@torch.library.custom_op("npuops::overlap_backward", mutates_args=())
def _overlap_backward(
    weights: Tensor,
    a: Tensor,
    b: Tensor,
    kind: str,
    mode: str,
    aligned: bool,
    degrees: bool,
    clockwise: bool,
) -> tuple[Tensor, Tensor]:
    reading = Reading(BATCHES, degrees, clockwise, _FORMATS[kind])
    sets = reading.read(a, "a"), reading.read(b, "b")
    wide = cast(as_array(weights, "weights"), FLOAT64)
    by_a, by_b = overlap_gradients(*sets, as_measure(mode), aligned, wide)
    return like(a, by_a.reshape(a.shape)).to(a.dtype), like(b, by_b.reshape(b.shape)).to(b.dtype)


@_overlap_backward.register_fake
def _(weights: Tensor, a: Tensor, b: Tensor, *options: Any) -> tuple[Tensor, Tensor]:
    return a.new_empty(a.shape), b.new_empty(b.shape)


def _fake_overlap(
    a: Tensor, b: Tensor, mode: str = "iou", aligned: bool = False, *options: Any
) -> Tensor:
    axes_a, axes_b = (x.shape[: -2 if x.shape[-1] == 2 else max(x.ndim - 1, 1)] for x in (a, b))
    if aligned:
        shape = torch.broadcast_shapes(axes_a, axes_b)
    else:
        shape = (*torch.broadcast_shapes(axes_a[:-1], axes_b[:-1]), axes_a[-1], axes_b[-1])
    narrow = all(x.is_floating_point() and x.dtype != torch.float64 for x in (a, b))
    return a.new_empty(shape, dtype=torch.float32 if narrow else torch.float64)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:2], output > 0)
    ctx.options = inputs[2:6]
    ctx.kind = "planar" if len(inputs) == 6 else "bev" if inputs[6] else "volume"


def _backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
    a, b, meet = ctx.saved_tensors
    weights = torch.where(meet, upstream, 0)
    gradients = _overlap_backward(weights, a, b, ctx.kind, *ctx.options)
    return (*gradients, *[None] * (len(ctx.needs_input_grad) - 2))


@torch.library.custom_op("npuops::box_iou", mutates_args=())
def _box_iou(
    a: Tensor,
    b: Tensor,
    mode: str = "iou",
    aligned: bool = False,
    degrees: bool = False,
    clockwise: bool = True,
) -> Tensor:
    return npuops.box_iou(a, b, mode=mode, aligned=aligned, degrees=degrees, clockwise=clockwise)


@torch.library.custom_op("npuops::box_iou_3d", mutates_args=())
def _box_iou_3d(
    a: Tensor,
    b: Tensor,
    mode: str = "iou",
    aligned: bool = False,
    degrees: bool = False,
    clockwise: bool = True,
    bev: bool = False,
) -> Tensor:
    return npuops.box_iou_3d(
        a, b, mode=mode, aligned=aligned, bev=bev, degrees=degrees, clockwise=clockwise
    )


for _operator in (_box_iou, _box_iou_3d):
    _operator.register_fake(_fake_overlap)
    _operator.register_autograd(_backward, setup_context=_save)


@torch.library.custom_op("npuops::nms", mutates_args=())
def _nms(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    labels: Tensor | None = None,
    score_threshold: float | None = None,
    max_output: int | None = None,
    mode: str = "iou",
    degrees: bool = False,
    clockwise: bool = True,
) -> Tensor:
    return npuops.nms(
        boxes,
        scores,
        iou_threshold,
        labels=labels,
        score_threshold=score_threshold,
        max_output=max_output,
        mode=mode,
        degrees=degrees,
        clockwise=clockwise,
    )


@_nms.register_fake
def _(boxes: Tensor, *arguments: Any) -> Tensor:
    return boxes.new_empty(torch.library.get_ctx().new_dynamic_size(), dtype=torch.int64)


def box_iou(
    a: Tensor,
    b: Tensor,
    *,
    mode: str = "iou",
    aligned: bool = False,
    degrees: bool = False,
    clockwise: bool = True,
) -> Tensor:
    """`npuops.box_iou` with exact gradients to both inputs. For a loss, pass `aligned=True`.

    The gradient is 0 where shapes share nothing. Where edges coincide it is the mean of the two
    one-sided derivatives. There is no second derivative.

    >>> a = torch.tensor([[1.0, 0, 4, 2, 0]], requires_grad=True)
    >>> box_iou(a, torch.tensor([[0.0, 0, 4, 2, 0]]), aligned=True).backward()
    >>> a.grad[0, 0]
    tensor(-0.3200)
    """
    _check_tensors(a=a, b=b)
    return _box_iou(a, b, *_options(mode, aligned=aligned, degrees=degrees, clockwise=clockwise))


def box_iou_3d(
    a: Tensor,
    b: Tensor,
    *,
    mode: str = "iou",
    aligned: bool = False,
    bev: bool = False,
    degrees: bool = False,
    clockwise: bool = True,
) -> Tensor:
    """`npuops.box_iou_3d` with the gradients of `box_iou`.

    >>> a = torch.tensor([[0.0, 0, 1, 4, 2, 4, 0]], requires_grad=True)
    >>> box_iou_3d(a, torch.tensor([[0.0, 0, 0, 4, 2, 4, 0]]), aligned=True).backward()
    >>> a.grad[0, 2]
    tensor(-0.3200)
    """
    _check_tensors(a=a, b=b)
    options = _options(mode, aligned=aligned, degrees=degrees, clockwise=clockwise, bev=bev)
    return _box_iou_3d(a, b, *options)


def nms(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    *,
    labels: Tensor | None = None,
    score_threshold: float | None = None,
    max_output: int | None = None,
    mode: str = "iou",
    degrees: bool = False,
    clockwise: bool = True,
) -> Tensor:
    """`npuops.nms` as an operator whose output length depends on the data.

    >>> nms(torch.tensor([[0, 0, 4, 2, 0], [0, 0, 4, 2, 0.1]]), torch.tensor([0.8, 0.9]), 0.5)
    tensor([1])
    """
    _check_tensors(boxes=boxes, scores=scores, **({} if labels is None else {"labels": labels}))
    if not torch.compiler.is_compiling():  # there a number may be symbolic
        iou_threshold, max_output = as_criterion(mode, iou_threshold)[1], as_limit(max_output)
        if score_threshold is not None:
            score_threshold = as_number(score_threshold, "score_threshold")
    options = (
        labels,
        score_threshold,
        max_output,
        *_options(mode, degrees=degrees, clockwise=clockwise),
    )
    return _nms(boxes.detach(), scores.detach(), iou_threshold, *options)
