"""mmcv's deformable convolutions, through torchvision's. Groups follow from the tensors' shapes."""

import importlib
from typing import Any, NamedTuple

import torch
from torch import Tensor


class _Convolution(NamedTuple):
    """Each field is for y, then x."""

    stride: tuple[int, int]
    padding: tuple[int, int]
    dilation: tuple[int, int]

    def __call__(
        self,
        input: Tensor,
        offset: Tensor,
        weight: Tensor,
        mask: Tensor | None = None,
        bias: Tensor | None = None,
    ) -> Tensor:
        try:
            operators = importlib.import_module("torchvision.ops")
        except ImportError as error:
            raise NotImplementedError(
                f"npuops.mmcv runs mmcv's deform_conv through torchvision; install that ({error})."
            ) from error
        output: Tensor = operators.deform_conv2d(input, offset, weight, bias, *self, mask)
        return output

    def gradients(self, inputs: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        """torchvision's backward pass is not public, so the forward one runs again."""
        with torch.enable_grad():
            leaves = [x.detach().requires_grad_() for x in inputs]
            found = list(torch.autograd.grad(self(*leaves), leaves, grad_output))
        found[1] = self._without_the_padding(found[1], offset=inputs[1], weight=inputs[2])
        return found

    def _without_the_padding(self, by_offset: Tensor, offset: Tensor, weight: Tensor) -> Tensor:
        """A sample exactly a pixel before the image has a gradient in torchvision, but not in mmcv.

        With padding and offsets of 0, that is where training starts.
        """

        def places(axis: int) -> Tensor:
            """(kernel, output) along y or x, before the offsets."""
            taps = torch.arange(weight.shape[2 + axis], device=offset.device) * self.dilation[axis]
            outputs = torch.arange(offset.shape[2 + axis], device=offset.device) * self.stride[axis]
            return taps[:, None] + outputs - self.padding[axis]

        axes = (-1, *weight.shape[2:], 2)  # group, the kernel's row and column, and y or x
        down, right = offset.detach().unflatten(1, axes).unbind(4)
        y, x = places(0)[:, None, :, None] + down, places(1)[:, None, :] + right
        is_outside = ((y <= -1) | (x <= -1)).unsqueeze(4)
        return torch.unflatten(by_offset, 1, axes).masked_fill(is_outside, 0).flatten(1, 4)


def _plain(options: dict[str, Any]) -> _Convolution:
    return _Convolution(
        (options["dH"], options["dW"]),
        (options["padH"], options["padW"]),
        (options["dilationH"], options["dilationW"]),
    )


def _modulated(options: dict[str, Any]) -> _Convolution:
    return _Convolution(
        (options["stride_h"], options["stride_w"]),
        (options["pad_h"], options["pad_w"]),
        (options["dilation_h"], options["dilation_w"]),
    )


def deform_conv_forward(
    input: Tensor, weight: Tensor, offset: Tensor, output: Tensor, *buffers: Tensor, **options: Any
) -> None:
    output.copy_(_plain(options)(input, offset, weight))


def deform_conv_backward_input(
    input: Tensor,
    offset: Tensor,
    grad_output: Tensor,
    grad_input: Tensor,
    grad_offset: Tensor,
    weight: Tensor,
    *buffers: Tensor,
    **options: Any,
) -> None:
    by_input, by_offset, _ = _plain(options).gradients([input, offset, weight], grad_output)
    grad_input += by_input
    grad_offset += by_offset


def deform_conv_backward_parameters(
    input: Tensor,
    offset: Tensor,
    grad_output: Tensor,
    grad_weight: Tensor,
    *buffers: Tensor,
    **options: Any,
) -> None:
    # The output is linear in the weight, so any values give the same gradient.
    *_, by_weight = _plain(options).gradients([input, offset, grad_weight], grad_output)
    grad_weight += options["scale"] * by_weight


def modulated_deform_conv_forward(
    input: Tensor,
    weight: Tensor,
    bias: Tensor,
    ones: Tensor,
    offset: Tensor,
    mask: Tensor,
    output: Tensor,
    columns: Tensor,
    **options: Any,
) -> None:
    convolve = _modulated(options)
    output.copy_(convolve(input, offset, weight, mask, bias if options["with_bias"] else None))


def modulated_deform_conv_backward(
    input: Tensor,
    weight: Tensor,
    bias: Tensor,
    ones: Tensor,
    offset: Tensor,
    mask: Tensor,
    columns: Tensor,
    grad_input: Tensor,
    grad_weight: Tensor,
    grad_bias: Tensor,
    grad_offset: Tensor,
    grad_mask: Tensor,
    grad_output: Tensor,
    **options: Any,
) -> None:
    found = _modulated(options).gradients([input, offset, weight, mask], grad_output)
    for total, part in zip((grad_input, grad_offset, grad_weight, grad_mask), found, strict=True):
        total += part
    if options["with_bias"]:
        grad_bias += grad_output.sum((0, 2, 3))


OPERATORS = (
    deform_conv_forward,
    deform_conv_backward_input,
    deform_conv_backward_parameters,
    modulated_deform_conv_forward,
    modulated_deform_conv_backward,
)
