"""Overlap and suppression with shapely and plain loops."""

import numpy as np
import shapely
from numpy.typing import NDArray

from reference.hard_pairs import corners


def polygons(shapes: NDArray) -> NDArray:
    """From (N, 5) boxes in radians, or from corners that do not cross."""
    shapes = np.asarray(shapes, np.float64)
    return shapely.polygons(corners(shapes) if shapes.shape[-1] == 5 else shapes.reshape(-1, 4, 2))


def ratio(shared: NDArray, size_a: NDArray, size_b: NDArray, mode: str) -> NDArray:
    divisor = {
        "area": 1.0,
        "iou": size_a + size_b - shared,
        "iof": size_a,
        "ios": np.minimum(size_a, size_b),
    }[mode]
    return shared / np.where(shared > 0, divisor, 1)


def pairs(a: NDArray, b: NDArray, mode: str = "iou") -> tuple[NDArray, NDArray, NDArray]:
    """(i, j, overlap) of the shapes that touch."""
    first, second = polygons(a), polygons(b)
    i, j = shapely.STRtree(second).query(first, predicate="intersects")
    shared = shapely.area(shapely.intersection(first[i], second[j]))
    return i, j, ratio(shared, shapely.area(first)[i], shapely.area(second)[j], mode)


def overlap_matrix(a: NDArray, b: NDArray, mode: str = "iou") -> NDArray:
    i, j, overlap = pairs(a, b, mode)
    matrix = np.zeros((len(a), len(b)))
    matrix[i, j] = overlap
    return matrix


def greedy(
    overlaps: NDArray, scores: NDArray, threshold: float, labels: NDArray | None = None
) -> tuple[list[int], NDArray]:
    """(keep, owner). `overlaps[i, j]` is how far box i is covered by box j."""
    owner = np.full(len(scores), -1)
    keep = []
    for best in sorted(range(len(scores)), key=lambda row: -scores[row].item()):
        if owner[best] < 0:
            keep.append(best)
            rivals = True if labels is None else labels == labels[best]
            owner[(owner < 0) & rivals & (overlaps[:, best] > threshold + 1e-12)] = best
            owner[best] = best
    return keep, owner
