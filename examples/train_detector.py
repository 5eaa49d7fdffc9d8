"""Trains a small rotated detector on drawn shapes, and prints its mAP before and after.

    python examples/train_detector.py [--steps N] [--device cuda]

Needs torch. It takes under a minute on two CPU cores.
"""

import argparse

import torch
from torch import Tensor, nn

import npuops
import npuops.torch as ops

SIDE, STRIDE, OBJECTS, CLASSES, BATCH, CHOSEN = 64, 8, 2, 2, 32, 4


def grid(step: int, device: str) -> Tensor:
    """The middles of the cells of that size, as (cells, 2) x and y."""
    middles = torch.arange(step / 2, SIDE, step, device=device)
    return torch.cartesian_prod(middles, middles).flip(1)


def draw(count: int, device: str) -> tuple[Tensor, Tensor, Tensor]:
    """Noisy images with a bright or a dark bar in each half; and those bars and their classes."""
    low = torch.tensor([[12, 12, 18, 8, -1.57], [44, 12, 18, 8, -1.57]], device=device)
    spread = torch.tensor([8, 40, 12, 5, 3.14], device=device)
    boxes = low + spread * torch.rand(count, OBJECTS, 5, device=device)
    labels = torch.randint(CLASSES, (count, OBJECTS), device=device)
    bars = ops.box_contains(boxes, grid(1, device)) * (2.0 * labels[..., None] - 1)
    images = bars.sum(1).view(count, 1, SIDE, SIDE)
    return images + 0.3 * torch.randn_like(images), boxes, labels


class Detector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers = []
        for before, after, stride in [(1, 16, 2), (16, 32, 2), (32, 48, 2), (48, 48, 1)]:
            layers += [nn.Conv2d(before, after, 3, stride, 1), nn.BatchNorm2d(after), nn.ReLU()]
        self.layers = nn.Sequential(*layers, nn.Conv2d(48, 6 + CLASSES, 1))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """A box and class logits for each cell. The angle is half a direction, so never jumps."""
        out = self.layers(images).flatten(2).transpose(1, 2)
        centres = grid(STRIDE, images.device) + STRIDE * out[..., :2]
        sides = out.new_tensor([24, 10]) * (out[..., 2:4] / 4).exp()
        angles = torch.atan2(out[..., 4:5], out[..., 5:6]) / 2
        return torch.cat([centres, sides, angles], -1), out[..., 6:]


@torch.no_grad()
def assign(predicted: Tensor, boxes: Tensor) -> tuple[Tensor, ...]:
    """Each object takes the cells within it that fit it best: image, object and cell of each."""
    inside = ops.box_contains(boxes, grid(STRIDE, boxes.device))
    fit = (ops.box_iou(boxes, predicted) + 0.01) * inside
    return torch.nonzero(inside & (fit >= fit.topk(CHOSEN).values[..., -1:]), as_tuple=True)


def loss_of(model: Detector, images: Tensor, boxes: Tensor, labels: Tensor) -> Tensor:
    predicted, logits = model(images)
    image, thing, cell = assign(predicted, boxes)
    wanted = torch.zeros_like(logits)
    wanted[image, cell, labels[image, thing]] = 1
    fit = ops.box_loss(predicted[image, cell], boxes[image, thing], kind="giou", reduction="mean")
    return fit + 10 * nn.functional.binary_cross_entropy_with_logits(logits, wanted)


@torch.no_grad()
def score(model: Detector, images: Tensor, boxes: Tensor, labels: Tensor) -> float:
    found, truth = [], []
    for image, (predicted, logits) in enumerate(zip(*model.eval()(images), strict=True)):
        scores, classes = logits.sigmoid().max(-1)
        keep = ops.nms(predicted, scores, 0.3, labels=classes)
        found.append(npuops.Objects(predicted[keep], image, classes[keep], scores[keep]))
        truth.append(npuops.Objects(boxes[image], image, labels[image]))
    return npuops.evaluate(*map(npuops.Objects.concatenate, (found, truth)), protocol="voc").map


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=1500)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    torch.manual_seed(0)
    model, held_out = Detector().to(options.device), draw(200, options.device)
    print(f"mAP before {score(model, *held_out):.3f}")
    optimizer = torch.optim.AdamW(model.train().parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=options.steps)
    for _ in range(options.steps):
        optimizer.zero_grad()
        loss_of(model, *draw(BATCH, options.device)).backward()
        optimizer.step()
        schedule.step()
    print(f"mAP after {score(model, *held_out):.3f}")


if __name__ == "__main__":
    main()
