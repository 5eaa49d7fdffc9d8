"""mmcv's two RoI aligns. It hands over tensors of zeros, to be filled in."""

from typing import Any

import torch
from torch import Tensor

import npuops.torch
from npuops._inputs.arrays import as_array
from npuops._pooling.roi_align import RoiOptions, add_gradient, pool, read_options

_AVERAGE = 1  # of pool_mode; 0 is the maximum


def _fits_the_kernel(x: Tensor) -> bool:
    """Whether the C++ kernel can write to it directly, which saves a copy as long as the call."""
    return x.is_cpu and x.is_contiguous() and x.dtype in (torch.float32, torch.float64)


def _pooled(features: Tensor, rois: Tensor, options: RoiOptions) -> Tensor:
    return npuops.torch.roi_align(
        features,
        rois,
        (options.output_height, options.output_width),
        spatial_scale=options.spatial_scale,
        sampling_ratio=options.sampling_ratio,
        aligned=options.aligned,
        clockwise=options.clockwise,
    )


def _forward(features: Tensor, rois: Tensor, output: Tensor, options: RoiOptions) -> None:
    features, rois = features.detach(), rois.detach()
    if _fits_the_kernel(output):
        pool(as_array(features, "input"), as_array(rois, "rois"), options, lenient=True, out=output)
    else:
        output.copy_(_pooled(features, rois, options))


def _backward(weights: Tensor, rois: Tensor, gradient: Tensor, options: RoiOptions) -> None:
    weights, rois = weights.detach(), rois.detach()
    if _fits_the_kernel(gradient):
        upstream = as_array(weights, "grad_output")
        add_gradient(gradient.numpy(), as_array(rois, "rois"), options, upstream)
        return
    with torch.enable_grad():  # pooling is linear, so any features give the same gradient
        features = gradient.detach().requires_grad_()
        pooled = _pooled(features, rois, options)
    gradient += torch.autograd.grad(pooled, features, weights.to(pooled.dtype))[0]


def _upright_options(
    aligned_height: int,
    aligned_width: int,
    spatial_scale: float,
    sampling_ratio: int,
    pool_mode: int,
    aligned: bool,
) -> RoiOptions:
    if pool_mode != _AVERAGE:
        raise NotImplementedError(
            "npuops.mmcv stands in for mmcv's roi_align with pool_mode='avg', but not with 'max'."
        )
    size = aligned_height, aligned_width
    return read_options(size, spatial_scale, sampling_ratio, aligned, False, True)


def _rotated_options(
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
    clockwise: bool,
) -> RoiOptions:
    size = pooled_height, pooled_width
    return read_options(size, spatial_scale, sampling_ratio, aligned, False, clockwise)


def roi_align_forward(
    input: Tensor, rois: Tensor, output: Tensor, argmax_y: Tensor, argmax_x: Tensor, **options: Any
) -> None:
    _forward(input, rois, output, _upright_options(**options))


def roi_align_backward(
    grad_output: Tensor,
    rois: Tensor,
    argmax_y: Tensor,
    argmax_x: Tensor,
    grad_input: Tensor,
    **options: Any,
) -> None:
    _backward(grad_output, rois, grad_input, _upright_options(**options))


def roi_align_rotated_forward(input: Tensor, rois: Tensor, output: Tensor, **options: Any) -> None:
    _forward(input, rois, output, _rotated_options(**options))


def roi_align_rotated_backward(
    grad_output: Tensor, rois: Tensor, grad_input: Tensor, **options: Any
) -> None:
    _backward(grad_output, rois, grad_input, _rotated_options(**options))


OPERATORS = (
    roi_align_forward,
    roi_align_backward,
    roi_align_rotated_forward,
    roi_align_rotated_backward,
)
