"""Fits a rotated box to a target by gradient descent on the true IoU. Needs torch."""

import torch

import npuops.torch


def main() -> None:
    target = torch.tensor([[0.0, 0.0, 6.0, 2.0, 0.6]])
    centre, log_sides, angle = parameters = [
        torch.tensor(start, requires_grad=True) for start in ([1.5, -0.5], [1.2, 1.0], [0.0])
    ]
    optimizer = torch.optim.Adam(parameters, lr=0.05)
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.985)
    for step in range(401):
        box = torch.cat([centre, log_sides.exp(), angle])[None]  # exp keeps the sides positive
        iou = npuops.torch.box_iou(box, target, aligned=True)
        optimizer.zero_grad()
        (1 - iou).sum().backward()
        optimizer.step()
        schedule.step()
        if step % 50 == 0:
            print(
                f"step {step:3}  box",
                *(f"{x:6.3f}" for x in box[0].tolist()),
                f" IoU {iou.item():.4f}",
            )


if __name__ == "__main__":
    main()
