"""Checks and times the portable torch path, eager and compiled, on the best device that is here.

python bench/portable.py [--device NAME]
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

import npuops.torch as ops
from reference import hard_pairs, workloads
from timing import best

BOUND = 1e-5


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def step(function: Callable, a: torch.Tensor, b: torch.Tensor) -> list[torch.Tensor]:
    """Forward and back. Reading the results waits for the device."""
    a = a.detach().requires_grad_()
    result = function(a, b)
    return [result.detach()[:1].cpu(), torch.autograd.grad(result.sum(), a)[0].cpu()]


def worst_errors(function: Callable, native: Callable, device: torch.device) -> tuple[float, float]:
    """Of the values on all hard pairs, and of the gradients on ordinary and parallel ones."""
    families = hard_pairs.families(0, 500, np.float32)
    a, b = (torch.tensor(np.concatenate(side)) for side in zip(*families.values(), strict=True))
    value = (function(a.to(device), b.to(device)).cpu() - native(a, b)).abs().max()
    a, b = (
        torch.tensor(np.vstack([families["ordinary"][k], families["upright"][k]])) for k in (0, 1)
    )
    gradient = (step(function, a.to(device), b.to(device))[1] - step(native, a, b)[1]).abs().max()
    return value.item(), gradient.item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", type=torch.device)
    device = parser.parse_args().device or best_device()
    print(f"torch {torch.__version__} on {device}; milliseconds forward and back\n")
    print("| Work | Native, on the CPU | Portable | Compiled |\n| --- | ---: | ---: | ---: |")
    worst = np.zeros(2)
    for name, function, count in [
        ("IoU loss, 512 pairs", ops.box_loss, 512),
        ("GIoU loss, 100,000 pairs", partial(ops.box_loss, kind="giou"), 100_000),
        ("IoU, 1000 x 1000", ops.box_iou, 1000),
    ]:
        a, b = (torch.tensor(workloads.scene(count, 100, seed)) for seed in (0, 1))
        portable = partial(function, backend="portable")
        times = [1000 * best(partial(step, function, a, b))]
        for version in (portable, torch.compile(portable, fullgraph=True, dynamic=True)):
            times.append(1000 * best(partial(step, version, a.to(device), b.to(device))))
            if function is not ops.box_iou:
                worst = np.maximum(worst, worst_errors(version, function, device))
        print(f"| {name} | " + " | ".join(f"{ms:.3g}" for ms in times) + " |", flush=True)
    print(
        f"\nWorst error against the native path: {worst[0]:.1e} in value, {worst[1]:.1e} in "
        "gradient."
    )
    sys.exit(0 if worst[0] <= BOUND and worst[1] <= 10 * BOUND else 1)


if __name__ == "__main__":
    main()
