"""Differentiable overlaps and NMS for CPU tensors, registered as `torch.ops.npuops`.

They take the arguments of the top-level functions, and `torch.compile` keeps them in its graph.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

import npuops
from npuops import _core
from npuops._detection.suppression import SUPPRESSION_DOC, as_limit, cast_threshold
from npuops._docstrings import documented
from npuops._geometry.boxes import SHAPES_DOC, as_mode, cuboid_format, read_boxes
from npuops._geometry.formats import BATCHES
from npuops._geometry.overlap import CUBOIDS_DOC, OVERLAP_DOC
from npuops._inputs.arguments import as_flag, as_number
from npuops._inputs.arrays import as_array, packed, working_dtype
from npuops._inputs.extras import require
from npuops._inputs.tensors import array_dtype, check_no_tangent, check_tensor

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
    as_mode(mode)
    return mode, *(as_flag(value, name) for name, value in flags.items())


# Schemas are written out, since torch 2.4 cannot infer a list of tensors or a default string.
@torch.library.custom_op(
    "npuops::overlap_backward",
    mutates_args=(),
    schema="(Tensor weights, Tensor a, Tensor b, bool[] wanted, str? format, str mode, "
    "bool aligned, bool degrees, bool clockwise) -> Tensor[]",
)
def _overlap_backward(
    weights: Tensor,
    a: Tensor,
    b: Tensor,
    wanted: list[bool],
    format: str | None,
    mode: str,
    aligned: bool,
    degrees: bool,
    clockwise: bool,
) -> list[Tensor]:
    first, second = (
        read_boxes(x, name, format, BATCHES, degrees, clockwise) for x, name in ((a, "a"), (b, "b"))
    )
    upstream = as_array(weights, "weights")
    upstream = packed(upstream, working_dtype(upstream.dtype, "weights"))
    by_a, by_b = (
        np.empty_like(x.rows) if w else None for x, w in zip((first, second), wanted, strict=True)
    )
    _core.overlap_gradients(first, second, as_mode(mode), aligned, upstream, by_a, by_b)
    return [
        torch.from_numpy(by.reshape(x.shape)).to(x.dtype)
        for x, by in ((a, by_a), (b, by_b))
        if by is not None
    ]


@_overlap_backward.register_fake
def _(weights: Tensor, a: Tensor, b: Tensor, wanted: list[bool], *options: Any) -> list[Tensor]:
    return [x.new_empty(x.shape) for x, is_wanted in zip((a, b), wanted, strict=True) if is_wanted]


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
    ctx.save_for_backward(*inputs[:2])
    ctx.options = None if len(inputs) == 6 else cuboid_format(inputs[6]), *inputs[2:6]


def _backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
    wanted = list(ctx.needs_input_grad[:2])
    gradients = iter(_overlap_backward(upstream, *ctx.saved_tensors, wanted, *ctx.options))
    return tuple(next(gradients) if is_wanted else None for is_wanted in ctx.needs_input_grad)


_ANGLES = "bool degrees=False, bool clockwise=True"
_OVERLAP = f'Tensor a, Tensor b, str mode="iou", bool aligned=False, {_ANGLES}'


@torch.library.custom_op("npuops::box_iou", mutates_args=(), schema=f"({_OVERLAP}) -> Tensor")
def _box_iou(
    a: Tensor,
    b: Tensor,
    mode: str = "iou",
    aligned: bool = False,
    degrees: bool = False,
    clockwise: bool = True,
) -> Tensor:
    return npuops.box_iou(a, b, mode=mode, aligned=aligned, degrees=degrees, clockwise=clockwise)  # type: ignore[call-overload]


@torch.library.custom_op(
    "npuops::box_iou_3d", mutates_args=(), schema=f"({_OVERLAP}, bool bev=False) -> Tensor"
)
def _box_iou_3d(
    a: Tensor,
    b: Tensor,
    mode: str = "iou",
    aligned: bool = False,
    degrees: bool = False,
    clockwise: bool = True,
    bev: bool = False,
) -> Tensor:
    return npuops.box_iou_3d(  # type: ignore[call-overload]
        a, b, mode=mode, aligned=aligned, bev=bev, degrees=degrees, clockwise=clockwise
    )


for _operator in (_box_iou, _box_iou_3d):
    _operator.register_fake(_fake_overlap)
    _operator.register_autograd(_backward, setup_context=_save)


@torch.library.custom_op(
    "npuops::nms",
    mutates_args=(),
    schema="(Tensor boxes, Tensor scores, float iou_threshold, Tensor? labels=None, "
    f'float? score_threshold=None, SymInt? max_output=None, str mode="iou", {_ANGLES}) -> Tensor',
)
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
    return npuops.nms(  # type: ignore[call-overload]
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


@documented(SHAPES_DOC, OVERLAP_DOC)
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

    Returns
    -------
    overlap : Tensor

    Examples
    --------
    >>> a = torch.tensor([[1.0, 0, 4, 2, 0]], requires_grad=True)
    >>> box_iou(a, torch.tensor([[0.0, 0, 4, 2, 0]]), aligned=True).backward()
    >>> a.grad[0, 0]
    tensor(-0.3200)
    """
    _check_tensors(a=a, b=b)
    return _box_iou(a, b, *_options(mode, aligned=aligned, degrees=degrees, clockwise=clockwise))


@documented(SHAPES_DOC, OVERLAP_DOC, CUBOIDS_DOC)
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

    Returns
    -------
    overlap : Tensor

    Examples
    --------
    >>> a = torch.tensor([[0.0, 0, 1, 4, 2, 4, 0]], requires_grad=True)
    >>> box_iou_3d(a, torch.tensor([[0.0, 0, 0, 4, 2, 4, 0]]), aligned=True).backward()
    >>> a.grad[0, 2]
    tensor(-0.3200)
    """
    _check_tensors(a=a, b=b)
    options = _options(mode, aligned=aligned, degrees=degrees, clockwise=clockwise, bev=bev)
    return _box_iou_3d(a, b, *options)


@documented(SHAPES_DOC, SUPPRESSION_DOC)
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

    Returns
    -------
    keep : int64 Tensor

    Examples
    --------
    >>> nms(torch.tensor([[0, 0, 4, 2, 0], [0, 0, 4, 2, 0.1]]), torch.tensor([0.8, 0.9]), 0.5)
    tensor([1])
    """
    _check_tensors(boxes=boxes, scores=scores, **({} if labels is None else {"labels": labels}))
    if not torch.compiler.is_compiling():  # there a number may be symbolic
        iou_threshold, max_output = as_number(iou_threshold, "iou_threshold"), as_limit(max_output)
        if score_threshold is not None:
            # The operator takes a Python float, which would be rounded to narrow scores.
            score_threshold = float(cast_threshold(score_threshold, array_dtype(scores.dtype)))
            scores = scores.double() if scores.is_floating_point() else scores
    options = (
        labels,
        score_threshold,
        max_output,
        *_options(mode, degrees=degrees, clockwise=clockwise),
    )
    return _nms(boxes.detach(), scores.detach(), iou_threshold, *options)
