"""Polygons whose rings are parts to be united, as COCO's are, and not parts that cancel."""

from itertools import pairwise

import numpy as np

from npuops._geometry.convert import box_bounds
from npuops._geometry.overlap import box_intersection
from npuops._geometry.polygons import Polygons, from_parts, with_rows
from npuops._types import Array, Indices


def _rows_with_overlapping_parts(polygons: Polygons) -> Indices:
    counts = np.diff(polygons.polygon_starts)
    owners = np.repeat(np.arange(len(polygons)), counts)
    later = polygons.polygon_starts[owners + 1] - np.arange(len(owners)) - 1  # rings, in its row
    first = np.repeat(np.arange(len(owners)), later)
    second = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(later) - later, later)
    parts = from_parts(polygons.points, polygons.ring_starts)
    bounds = box_bounds(parts)
    # Picking a ring copies its points, so only the pairs whose bounds meet are picked.
    lows, highs = bounds[:, :2], bounds[:, 2:]
    are_near = ((lows[first] < highs[second]) & (lows[second] < highs[first])).all(axis=1)
    first, second = first[are_near], second[are_near]
    shared = box_intersection(parts[first], parts[second], aligned=True)
    return np.unique(owners[first[shared > 0]])


def _trapezoids(rings: list[Array]) -> list[Array]:
    """The union in pieces that do not overlap: in each strip between corners and crossings."""
    starts = np.concatenate(rings).astype(np.float64)
    ends = np.concatenate([np.roll(ring, -1, axis=0) for ring in rings])
    owners = np.repeat(np.arange(len(rings)), [len(ring) for ring in rings])
    is_slanted = starts[:, 0] != ends[:, 0]
    starts, ends, owners = starts[is_slanted], ends[is_slanted], owners[is_slanted]
    lefts, rights = np.minimum(starts, ends)[:, 0], np.maximum(starts, ends)[:, 0]
    slopes = (ends - starts)[:, 1] / (ends - starts)[:, 0]

    def heights(edges: Indices, x: float) -> Array:
        ys: Array = starts[edges, 1] + slopes[edges] * (x - starts[edges, 0])
        return ys

    pieces = []
    borders = np.unique([lefts, rights])
    for left, right in pairwise(borders):
        edges = np.flatnonzero((lefts <= left) & (right <= rights))
        gaps = [np.subtract.outer(ys, ys) for ys in (heights(edges, left), heights(edges, right))]
        crossing = gaps[0] * gaps[1] < 0
        shares = gaps[0][crossing] / (gaps[0] - gaps[1])[crossing]
        cuts = np.unique([left, right, *(left + shares * (right - left))])
        for x0, x1 in pairwise(cuts):
            rising = edges[np.argsort(heights(edges, (x0 + x1) / 2))]
            passed = np.cumsum(owners[rising, None] == np.arange(len(rings)), axis=0)
            is_inside = (passed % 2).any(axis=1)  # of some part, just past each edge
            outer = rising[np.diff(is_inside, prepend=False)]
            for (a, d), (b, c) in zip(
                heights(outer, x0).reshape(-1, 2), heights(outer, x1).reshape(-1, 2), strict=True
            ):
                pieces.append(np.array([[x0, a], [x1, b], [x1, c], [x0, d]]))
    return pieces


def with_parts_united(polygons: Polygons) -> Polygons:
    """The same polygons, but each covers what any of its rings does."""
    rows = _rows_with_overlapping_parts(polygons)
    if not len(rows):
        return polygons
    united = Polygons(_trapezoids(list(polygons[row])) for row in rows.tolist())
    return with_rows(polygons, rows, united)
