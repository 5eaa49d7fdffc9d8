"""mmcv's sigmoid focal loss, which mmdet's one-stage detectors call on a GPU."""

import torch
from torch import Tensor
from torch.nn import functional


def _terms(
    input: Tensor, target: Tensor, weight: Tensor, alpha: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Each class is a yes or no. Gives the right answer's logit, its sign, and its weight."""
    logits = input.detach().to(torch.promote_types(input.dtype, torch.float32))
    is_target = target[:, None] == torch.arange(input.shape[1], device=input.device)
    sign = 2 * is_target.to(logits.dtype) - 1
    weights = 0.5 + sign * (alpha - 0.5)  # alpha for the target, and 1 - alpha for the others
    if weight.numel() > 0:
        weights = weights * weight.detach()[target, None]
    return sign * logits, sign, weights


def sigmoid_focal_loss_forward(
    input: Tensor, target: Tensor, weight: Tensor, output: Tensor, gamma: float, alpha: float
) -> None:
    right, _, weights = _terms(input, target, weight, alpha)
    output.copy_(-weights * (-right).sigmoid() ** gamma * functional.logsigmoid(right))


def sigmoid_focal_loss_backward(
    input: Tensor, target: Tensor, weight: Tensor, grad_input: Tensor, gamma: float, alpha: float
) -> None:
    right, sign, weights = _terms(input, target, weight, alpha)
    miss = (-right).sigmoid()
    slope = miss**gamma * (gamma * right.sigmoid() * functional.logsigmoid(right) - miss)
    grad_input.copy_(sign * weights * slope)


OPERATORS = (sigmoid_focal_loss_forward, sigmoid_focal_loss_backward)
