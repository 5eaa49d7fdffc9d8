"""RoI align."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import npuops
from cases import Case, with_input
from peers import regions
from reference import workloads

BINS, SCALE = 7, 0.25


def roi_align(rotated: bool) -> Case:
    """The finest level of a feature pyramid, for an image of 1024 x 1024."""
    features = np.random.default_rng(0).standard_normal((1, 256, 256, 256), np.float32)
    boxes = workloads.scene(1000, 800)
    boxes[:, :2] += 112  # the peers differ in how they sample beyond the border
    makers = {"torch grid_sample": regions.torch_grid_sample}
    if not rotated:
        boxes = np.hstack([boxes[:, :2] - boxes[:, 2:4] / 2, boxes[:, :2] + boxes[:, 2:4] / 2])
        makers["torchvision"] = regions.torchvision_roi_align
        makers["OpenVINO"] = regions.openvino_roi_align
    rois = np.insert(boxes, 0, 0, axis=1)
    options = {"spatial_scale": SCALE, "sampling_ratio": regions.SAMPLES}
    return Case(
        partial(npuops.roi_align, features, rois, BINS, **options),
        with_input(makers, features, rois, BINS, SCALE),
        partial(np.allclose, rtol=0, atol=1e-3),
    )


def all_cases() -> Iterator[tuple[str, Callable[[], Case]]]:
    yield "Rotated RoI align, 1,000 regions, 256 channels", partial(roi_align, True)
    yield "Upright RoI align, 1,000 regions, 256 channels", partial(roi_align, False)
