"""Shapes given as (N, P, 2) corners. Pairs come as (i, j, IoU)."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from timing import Call


def shapely_pairs(a: NDArray, b: NDArray) -> Call:
    """STRtree, then intersection."""
    import shapely

    from reference import slow

    return partial(slow.polygon_pairs, shapely.polygons(a), shapely.polygons(b))


def shapely_nms(rings: NDArray, scores: NDArray, threshold: float) -> Call:
    """Only the kept shapes are intersected with others."""
    import shapely

    from reference import slow

    polygons = shapely.polygons(rings)

    def suppress() -> list[int]:
        tree, areas = shapely.STRtree(polygons), shapely.area(polygons)
        kept, is_open = [], np.ones(len(rings), bool)
        for best in np.argsort(-scores, kind="stable"):
            if is_open[best]:
                kept.append(best)
                is_open[best] = False
                near = tree.query(polygons[best])
                near = near[is_open[near]]
                shared = shapely.area(shapely.intersection(polygons[best], polygons[near]))
                is_open[near] = slow.ratio(shared, areas[best], areas[near], "iou") <= threshold
        return kept

    return suppress


def as_mesh(rings: NDArray) -> tuple[NDArray, NDArray, int]:
    """Vertices, faces and the fill value."""
    vertices = np.array(rings, np.float64, order="C").reshape(-1, 2)
    return vertices, np.arange(len(vertices)).reshape(len(rings), -1), -1


def celltree_pairs(a: NDArray, b: NDArray) -> Call:
    """For convex shapes."""
    import shapely
    from numba_celltree import CellTree2d

    mesh_a, mesh_b = as_mesh(a), as_mesh(b)
    area_a, area_b = (shapely.area(shapely.polygons(rings)) for rings in (a, b))

    def pairs() -> tuple[NDArray, NDArray, NDArray]:
        i, j, shared = CellTree2d(*mesh_b).intersect_faces(*mesh_a)
        return i, j, shared / (area_a[i] + area_b[j] - shared)

    return pairs


def celltree_nms(rings: NDArray, scores: NDArray, threshold: float) -> Call:
    import numba

    @numba.njit
    def drop(is_kept: NDArray, better: NDArray, worse: NDArray) -> None:
        for pair in np.argsort(better):
            if is_kept[better[pair]]:
                is_kept[worse[pair]] = False

    order = np.argsort(-scores, kind="stable")
    pairs = celltree_pairs(rings[order], rings[order])

    def suppress() -> NDArray:
        i, j, iou = pairs()
        exceeds, is_kept = (i < j) & (iou > threshold), np.ones(len(order), bool)
        drop(is_kept, i[exceeds], j[exceeds])
        return order[is_kept]

    return suppress


def celltree_locate(points: NDArray, rings: NDArray) -> Call:
    from numba_celltree import CellTree2d

    mesh = as_mesh(rings)
    return lambda: CellTree2d(*mesh).locate_points(points)
