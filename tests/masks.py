"""Made-up masks."""

import numpy as np


def random_masks(rng, count, size):
    """Bool (count, h, w): one empty, one full, and ellipses that are solid, hollow or speckled."""
    y, x = np.indices(size) / np.reshape(size, (2, 1, 1))
    cx, cy, rx, ry = rng.uniform([0, 0, 0.05, 0.05], [1, 1, 0.6, 0.6], (count, 4)).T[
        ..., None, None
    ]
    radius = np.hypot((x - cx) / rx, (y - cy) / ry)
    hole, density = (rng.choice(values, (count, 1, 1)) for values in ([0, 0.5], [1, 1, 0.9, 0.1]))
    masks = (hole <= radius) & (radius < 1) & (rng.random(radius.shape) < density)
    masks[0], masks[1] = False, True
    return masks
