"""RoI align. Regions are rows of `npuops.roi_align`, all in one image, with 2 x 2 samples a bin."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peers import engines
from timing import Call

SAMPLES = 2  # along each side of a bin


def torch_grid_sample(features: NDArray, rois: NDArray, bins: int, scale: float) -> Call:
    """What is written where no compiled operator takes rotated regions."""
    import torch
    from torch.nn.functional import avg_pool2d, grid_sample

    maps, regions = torch.from_numpy(features), torch.from_numpy(rois)
    _, channels, height, width = features.shape
    side = SAMPLES * bins
    if rois.shape[1] == 5:
        low, high = regions[:, 1:3], regions[:, 3:]
        regions = torch.hstack([regions[:, :1], (low + high) / 2, high - low, 0 * low[:, :1]])
    steps = (torch.arange(side) + 0.5) / side - 0.5

    def pool() -> torch.Tensor:
        _, cx, cy, w, h, angle = regions.T[..., None, None]
        along, across = steps * w, steps[:, None] * h
        x = cx + along * angle.cos() - across * angle.sin()
        y = cy + along * angle.sin() + across * angle.cos()
        grid = torch.stack([x * (2 * scale / width), y * (2 * scale / height)], -1) - 1
        samples = grid_sample(maps, grid.view(1, -1, side, 2), align_corners=False)
        pooled = avg_pool2d(samples, SAMPLES).view(channels, -1, bins, bins)
        return pooled.transpose(0, 1).contiguous()

    return pool


def torchvision_roi_align(features: NDArray, rois: NDArray, bins: int, scale: float) -> Call:
    import torch
    import torchvision

    tensors = map(torch.from_numpy, (features, rois))
    return partial(torchvision.ops.roi_align, *tensors, bins, scale, SAMPLES, aligned=True)


def openvino_roi_align(features: NDArray, rois: NDArray, bins: int, scale: float) -> Call:
    def pooled(ops: Any, *inputs: Any) -> Any:
        options = bins, bins, SAMPLES, scale, "avg", "half_pixel_for_nn"
        return ops.roi_align(*inputs, *options).output(0)

    return engines.openvino(pooled, features, rois[:, 1:].copy(), rois[:, 0].astype(np.int32))
