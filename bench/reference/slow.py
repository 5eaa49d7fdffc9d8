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


def polygon_pairs(
    a: NDArray, b: NDArray | None = None, mode: str = "iou"
) -> tuple[NDArray, NDArray, NDArray]:
    """(i, j, overlap) of the polygons that touch; without `b`, of those in `a` with i < j."""
    others = a if b is None else b
    i, j = shapely.STRtree(others).query(a, predicate="intersects")
    i, j = (i[i < j], j[i < j]) if b is None else (i, j)
    shared = shapely.area(shapely.intersection(a[i], others[j]))
    return i, j, ratio(shared, shapely.area(a)[i], shapely.area(others)[j], mode)


def overlap_matrix(a: NDArray, b: NDArray, mode: str = "iou") -> NDArray:
    i, j, overlap = polygon_pairs(polygons(a), polygons(b), mode)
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


def sparse_nms(
    shapes: NDArray, scores: NDArray, threshold: float, labels: NDArray | None
) -> NDArray:
    """Greedy NMS for scenes too large for a matrix."""
    order = np.argsort(-scores, kind="stable")
    ranked_labels = np.zeros(len(order)) if labels is None else labels[order]
    dropped = np.zeros(len(order), bool)
    for label in np.unique(ranked_labels):
        ranks = np.flatnonzero(ranked_labels == label)
        i, j, iou = polygon_pairs(polygons(shapes[order[ranks]]))
        exceeds = iou > threshold + 1e-12
        for better, worse in sorted(zip(ranks[i[exceeds]], ranks[j[exceeds]], strict=True)):
            dropped[worse] |= not dropped[better]
    return order[~dropped]
