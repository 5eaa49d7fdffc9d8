"""Checks and times the portable torch path, eager and compiled, on the best device that is here.

python bench/portable.py [--device NAME] [--publish]
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

import npuops.torch as ops
import report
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


def small_step() -> str:
    """A loss of few pairs, in turns with a custom operator that computes nothing."""

    @torch.library.custom_op("bench::nothing", mutates_args=())
    def nothing(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return a.new_empty(len(a))

    a, b = (torch.tensor(workloads.scene(512, 100, seed)) for seed in (0, 1))
    nothing.register_autograd(lambda context, upstream: (torch.empty_like(a), None))
    turns = [
        [best(partial(step, f, a, b), 0.1) for f in (ops.box_loss, nothing)] for _ in range(20)
    ]
    loss, fixed = np.min(turns, axis=0)
    return (
        f"The 512 pairs take {loss / fixed:.1f}x the time of a custom operator that does nothing."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", type=torch.device)
    parser.add_argument("--publish", action="store_true", help="rewrite docs/performance.md")
    arguments = parser.parse_args()
    device = arguments.device or best_device()
    rows = [["Work", "Native, on the CPU", f"Portable, on `{device}`", "Compiled"]]
    worst = np.zeros(2)
    for name, function, count in [
        ("IoU loss, 512 pairs", ops.box_loss, 512),
        ("GIoU loss, 100,000 pairs", partial(ops.box_loss, kind="giou"), 100_000),
        ("IoU, 1000 x 1000", ops.box_iou, 1000),
    ]:
        a, b = (torch.tensor(workloads.scene(count, 100, seed)) for seed in (0, 1))
        portable = partial(function, backend="portable")
        times = [best(partial(step, function, a, b))]
        for version in (portable, torch.compile(portable, fullgraph=True, dynamic=True)):
            times.append(best(partial(step, version, a.to(device), b.to(device))))
            if function is not ops.box_iou:
                worst = np.maximum(worst, worst_errors(version, function, device))
        rows.append([name, *map(report.duration, times)])
    text = (
        f"{report.table(rows)}\n\n{small_step()}\nWith torch {torch.__version__}. The portable "
        "path's worst error "
        f"against the native one is {worst[0]:.1e} in value and {worst[1]:.1e} in gradient."
    )
    (partial(report.publish, "training") if arguments.publish else print)(text)
    sys.exit(0 if worst[0] <= BOUND and worst[1] <= 10 * BOUND else 1)


if __name__ == "__main__":
    main()
