"""The native back end: the C++ kernels, through the CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from npuops import _core
from npuops._geometry.formats import axes_of
from npuops._inputs.tensors import is_being_traced
from npuops._pooling.roi_align import RoiOptions
from npuops.torch import _operators
from npuops.torch._common import is_recording, is_tracing


def needs_dispatcher(*tensors: Tensor) -> bool:
    """Whether torch must see the call as an operator. That takes longer than a small call does."""
    if torch.compiler.is_compiling() or is_being_traced(torch):
        return True
    if torch._C._are_functorch_transforms_active():  # such as vmap
        return True
    return any(type(x) is not Tensor or x.is_meta for x in tensors)


def _needs_gradient(x: Tensor) -> bool:
    return x.requires_grad and torch.is_grad_enabled()


def box_iou(
    a: Tensor,
    b: Tensor,
    formats: tuple[str, str],
    mode: str,
    aligned: bool,
    degrees: bool,
    clockwise: bool,
) -> Tensor:
    options = mode, aligned, degrees, clockwise, *formats
    if not (_needs_gradient(a) or _needs_gradient(b) or needs_dispatcher(a, b)):
        return _operators.overlaps(a, b, *options)
    overlap: Tensor = _operators.box_iou(a, b, *options)
    return overlap


def _broadcast_shapes(pred: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """With the same leading axes, which the kernel needs."""
    if not is_tracing() and pred.shape == target.shape:
        return pred, target
    pred_axes, target_axes = axes_of(pred.shape), axes_of(target.shape)
    if pred_axes == target_axes:
        return pred, target
    if is_recording():
        axes = torch.broadcast_shapes(pred_axes, target_axes)
    else:
        axes = _core.overlap_shape(pred_axes, target_axes, True)
    pred_row, target_row = pred.shape[len(pred_axes) :], target.shape[len(target_axes) :]
    return pred.expand(*axes, *pred_row), target.expand(*axes, *target_row)


class _EagerLoss(torch.autograd.Function):
    """The operator `box_loss` without the dispatcher, which takes longer than a step's pairs do."""

    @staticmethod
    def forward(ctx: Any, pred: Tensor, target: Tensor, options: tuple[Any, ...]) -> Tensor:
        losses, *derivatives = _operators.losses_and_derivatives(pred, target, *options)
        ctx.wanted = options[0]
        ctx.is_finite = all(np.isfinite(array).all() for array in derivatives)
        ctx.save_for_backward(*[_operators.on_device_of(pred, array) for array in derivatives])
        return _operators.on_device_of(pred, losses)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        return _operators.loss_gradients(ctx, upstream)


def box_loss(
    pred: Tensor,
    target: Tensor,
    formats: tuple[str, str],
    kind: str,
    degrees: bool,
    clockwise: bool,
) -> Tensor:
    pred, target = _broadcast_shapes(pred, target)
    # Which inputs need derivatives. These are integers, since a trace takes no list of bools.
    if is_tracing():  # a trace may later run with gradients or without
        wanted = [1, 1]
    elif torch.is_grad_enabled():
        wanted = [int(pred.requires_grad), int(target.requires_grad)]
    else:
        wanted = [0, 0]
    options = wanted, kind, degrees, clockwise, *formats
    losses: Tensor
    if needs_dispatcher(pred, target):
        losses = _operators.box_loss(pred, target, *options)[0]
    else:
        losses = _EagerLoss.apply(pred, target, options)
    return losses


def box_contains(
    shapes: Tensor, points: Tensor, format: str, degrees: bool, clockwise: bool
) -> Tensor:
    inside: Tensor = _operators.box_contains(shapes, points, format, degrees, clockwise)
    return inside


def roi_align(features: Tensor, rois: Tensor, options: RoiOptions) -> Tensor:
    if not _needs_gradient(features) and not needs_dispatcher(features, rois):
        return _operators.pooled_features(features, rois, options)
    pooled: Tensor = _operators.roi_align(features, rois, *options)
    return pooled
