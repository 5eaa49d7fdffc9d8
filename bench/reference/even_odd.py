"""Overlap of any rings under the even-odd rule, slab by slab: slow, and independent of shapely.

Between two neighbouring corners or crossings nothing changes order, so each slab's middle line is
exact.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray


def _edges(rings: list[NDArray], origin: NDArray) -> NDArray:
    """(4, E): x0, y0, x1, y1."""
    moved = [np.asarray(ring, float).reshape(-1, 2) - origin for ring in rings]
    return np.concatenate([np.hstack([ring, np.roll(ring, -1, axis=0)]) for ring in moved]).T


def areas(a: list[NDArray], b: list[NDArray]) -> NDArray:
    """The areas of a, of b and of their intersection. Each is a list of (P, 2) rings."""
    first, second = (_edges(rings, np.ravel(a[0])[:2]) for rings in (a, b))
    x0, y0, x1, y1 = np.hstack([first, second])
    dx, dy = x1 - x0, y1 - y0
    with np.errstate(all="ignore"):
        turn = np.outer(dx, dy) - np.outer(dy, dx)
        t = ((x0 - x0[:, None]) * dy - (y0 - y0[:, None]) * dx) / turn
        crossings = (x0[:, None] + t * dx[:, None])[(t > 0) & (t < 1) & (t.T > 0) & (t.T < 1)]
    total = np.zeros(3)
    for left, right in pairwise(np.unique(np.concatenate([x0, crossings]))):
        k = np.flatnonzero((np.minimum(x0, x1) <= left) & (np.maximum(x0, x1) >= right))
        y = y0[k] + ((left + right) / 2 - x0[k]) / dx[k] * dy[k]
        of_a = k[np.argsort(y)] < first.shape[1]
        in_a, in_b = np.cumsum(of_a)[:-1] % 2, np.cumsum(~of_a)[:-1] % 2
        total += np.array([in_a, in_b, in_a * in_b]) @ np.diff(np.sort(y)) * (right - left)
    return total


def iou(a: list[NDArray], b: list[NDArray]) -> float:
    area_a, area_b, shared = areas(a, b)
    return shared / (area_a + area_b - shared) if shared > 0 else 0.0
