"""Regions for RoI align, and what the oracle makes of them."""

import numpy as np

from reference.roi_align import roi_align_rotated


def random_rois(rng, count, shape, rotated, scale=1.0):
    """From under a pixel to several maps wide, and partly or wholly outside."""
    images, _, height, width = shape
    centres = rng.uniform(-0.2, 1.2, (count, 2)) * [width, height]
    sides = np.exp(rng.uniform(np.log(0.3), np.log(4 * max(height, width)), (count, 2)))
    if rotated:
        boxes = [centres / scale, sides / scale, rng.uniform(-7, 7, count)]
    else:
        boxes = [(centres - sides / 2) / scale, (centres + sides / 2) / scale]
    return np.column_stack([rng.integers(images, size=count), *boxes])


def oracle(features, rois, size, spatial_scale=1.0, sampling_ratio=0, aligned=True, clockwise=True):
    rois = np.asarray(rois, float)
    if rois.shape[1] == 5:  # a side that is raised to one pixel grows from x1 or y1
        sides = rois[:, 3:] - rois[:, 1:3]
        if not aligned:
            sides = np.maximum(sides, 1 / spatial_scale)
        rois = np.column_stack([rois[:, 0], rois[:, 1:3] + sides / 2, sides, np.zeros(len(rois))])
    return roi_align_rotated(
        features, rois, size, spatial_scale, sampling_ratio, aligned, clockwise
    )


def oracle_gradient(shape, rois, weights, **options):
    """Pooling is linear, so pooling a channel for each pixel gives its matrix."""
    images, _, height, width = shape
    basis = np.eye(height * width).reshape(1, -1, height, width).repeat(images, 0)
    matrices = oracle(basis, rois, weights.shape[2:], **options)
    gradient = np.zeros(shape)
    by_region = np.einsum("kpij,kcij->kcp", matrices, weights).reshape(-1, *shape[1:])
    np.add.at(gradient, np.asarray(rois)[:, 0].astype(int), by_region)
    return gradient


def channels_last(features):
    return np.moveaxis(np.moveaxis(features, 1, 3).copy(), 3, 1)
