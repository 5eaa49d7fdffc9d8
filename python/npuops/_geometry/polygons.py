"""Polygons of any sizes."""

import operator
import sys
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, overload

import numpy as np

from npuops import _core
from npuops._inputs.arrays import FLOAT64, INT64, as_array, cast, working_dtype
from npuops._types import Array, ArrayLike, Floats, Indices

_SHAPELY_POLYGON, _SHAPELY_MULTIPOLYGON = 3, 6  # as shapely.get_type_id numbers them


def starts_of(counts: Any) -> Indices:
    """Where each of consecutive ranges of these lengths starts, and then where the last ends."""
    starts = np.zeros(len(counts) + 1, INT64)
    starts[1:] = counts
    return starts.cumsum(out=starts)


def picked_ranges(starts: Indices, picks: Indices) -> tuple[Indices, Indices]:
    """The members of the picked ranges, and where each range now starts."""
    counts = starts[picks + 1] - starts[picks]
    new_starts = starts_of(counts)
    shifts = np.repeat(starts[picks] - new_starts[:-1], counts)
    return np.arange(new_starts[-1]) + shifts, new_starts


def picked_rows(rows: Any, count: int) -> Indices:
    """The rows, of `count`, that a slice, a mask or a list of indices picks."""
    if isinstance(rows, slice):
        return np.arange(*rows.indices(count), dtype=INT64)
    index = np.asarray(rows) if isinstance(rows, list) else as_array(rows, "rows")
    picks: Indices
    if not index.size and index.dtype != bool:
        picks = index.astype(INT64)
    elif index.dtype.kind in "iu" and index.min() >= 0 and index.max() < count:
        picks = index.astype(INT64)  # the time then does not grow with the count
    else:
        picks = np.arange(count, dtype=INT64)[index]
    if picks.ndim != 1:
        raise IndexError("expected an integer, a slice, a mask, or a list of indices.")
    return picks


def is_geometry(value: Any) -> bool:
    shapely = sys.modules.get("shapely")
    return shapely is not None and isinstance(value, shapely.Geometry)


def _from_shapely(items: list[Any], first_row: int = 0) -> tuple[Floats, Indices, Indices]:
    shapely = sys.modules["shapely"]
    geometries = np.fromiter(items, object, len(items))
    types = shapely.get_type_id(geometries)
    fits = (types == _SHAPELY_POLYGON) | (types == _SHAPELY_MULTIPOLYGON)
    if not fits.all():
        row = int(fits.argmin())
        raise TypeError(
            f"polygon {first_row + row} is a {geometries[row].geom_type}; "
            "expected a Polygon or a MultiPolygon."
        )
    corners = shapely.get_num_coordinates(geometries)
    has_one_ring = (types == _SHAPELY_POLYGON) & (shapely.get_num_interior_rings(geometries) == 0)
    if has_one_ring.all() and corners.all():  # then shapely need not copy each part and each ring
        polygon_starts = np.arange(len(items) + 1, dtype=INT64)
        return shapely.get_coordinates(geometries), starts_of(corners), polygon_starts
    parts, owners = shapely.get_parts(geometries, return_index=True)
    rings, of_part = shapely.get_rings(parts, return_index=True)
    rings_each = np.bincount(owners[of_part], minlength=len(geometries))
    corners = shapely.get_num_coordinates(rings)
    return shapely.get_coordinates(rings), starts_of(corners), starts_of(rings_each)


def _is_ring(value: Any) -> bool:
    """Whether it can only be a ring: it is no number, no point (2,) and no contour point (1, 2)."""
    if isinstance(value, (list, tuple)) and len(value) > 2:  # np.shape would convert it
        return True
    return np.shape(value) not in ((), (2,), (1, 2))


def _is_array_of_one_point(value: Any) -> bool:
    return getattr(value, "shape", None) == (1, 2)


def _rings_of(item: Any, row: int) -> list[Array]:
    if is_geometry(item):
        points, starts, _ = _from_shapely([item], row)
        return np.split(points, starts[1:-1])
    if not isinstance(item, (list, tuple)) or not item:
        return [_ring(item, row)]
    # With fewer than three points, neither reading has an area.
    if len(item) >= 3 and all(map(_is_array_of_one_point, item)):
        raise ValueError(
            f"polygon {row} is a list of (1, 2) arrays, which may be the points of one contour or "
            "rings of one point each. Pass a contour as one (P, 1, 2) array, and a ring of one "
            "point as (1, 1, 2)."
        )
    if not _is_ring(item[0]):
        try:
            return [_ring(item, row)]
        except ValueError:  # the first ring may be a single point
            if not any(map(_is_ring, item)):
                raise
    return [_ring(ring, row, part=True) for ring in item]


def _ring(value: Any, row: int, part: bool = False) -> Array:
    name = f"a ring of polygon {row}" if part else f"polygon {row}"
    array = as_array(value, name)
    dtype = working_dtype(array.dtype, name)
    is_flat = array.ndim == 1 and array.size % 2 == 0
    if not is_flat and array.shape[1:] not in ((2,), (1, 2)):
        raise ValueError(
            f"{name} has shape {array.shape}; expected (P, 2), a contour (P, 1, 2), "
            "or a flat x, y, x, y, ..."
        )
    if array.size > 2 * _core.MAX_CORNERS:  # refused before a copy, not after
        raise ValueError(
            f"{name} has {array.size // 2} corners; expected at most {_core.MAX_CORNERS}."
        )
    return cast(array, dtype).reshape(-1, 2)


def _are_like_rings(items: list[Any]) -> bool:
    """Whether all are arrays of points that differ only in length, as OpenCV's contours do."""
    if {type(item) for item in items} != {np.ndarray}:
        return False
    kinds = {(item.dtype, item.shape[1:]) for item in items}
    if len(kinds) > 1 or items[0].shape[1:] not in ((2,), (1, 2)):
        return False
    return 0 < max(map(len, items)) <= _core.MAX_CORNERS


def _from_like_rings(rings: list[Array]) -> tuple[Floats, Indices, Indices]:
    """Joins them first and casts them once, which takes a fraction of the time."""
    dtype = working_dtype(rings[0].dtype, "polygon 0")
    points = cast(np.concatenate(rings), dtype).reshape(-1, 2)
    return points, starts_of([*map(len, rings)]), np.arange(len(rings) + 1, dtype=INT64)


class Polygons:
    """Polygons of any sizes, taken wherever shapes are.

    Each covers what the even-odd rule fills of its rings, so it may be concave, have holes and
    parts, and touch or cross itself. Rings wind either way, and may repeat their first point at the
    end. A ring of four corners that cross is put in order first.

    It has a length, and takes slices, masks and index arrays. An integer gives a polygon's `(P, 2)`
    ring, or a list if it has several. It is a copy that never changes, and the work of preparing it
    is done once for all calls.

    Parameters
    ----------
    shapes : iterable
        Each is a `(P, 2)` array, an OpenCV contour `(P, 1, 2)`, a flat `x, y, x, y, ...`, a list of
        such rings, or a shapely `Polygon` or `MultiPolygon`.

    Attributes
    ----------
    points : (M, 2) floating array
        Of all rings; float32 if all came as float32 or narrower, else float64.
    ring_starts : int64 array
        Where each ring starts in `points`, and at the end their number.
    polygon_starts : int64 array
        Where each polygon starts among the rings, and at the end their number.

    Raises
    ------
    TypeError
        If an item holds no numbers, or is another kind of geometry.
    ValueError
        If an item is no ring, or has more than 1,048,576 corners.

    Examples
    --------
    >>> outer, hole = [0, 0, 4, 0, 4, 4, 0, 4], [1, 1, 2, 1, 1, 2]
    >>> shapes = Polygons([[outer, hole], hole])
    >>> len(shapes), shapes[1].tolist()
    (2, [[1.0, 1.0], [2.0, 1.0], [1.0, 2.0]])
    """

    points: Floats
    ring_starts: Indices
    polygon_starts: Indices

    def __init__(self, shapes: Iterable[Any]) -> None:
        if isinstance(shapes, Polygons):
            self.__setstate__(shapes.__getstate__())
            return
        if is_geometry(shapes) or not isinstance(shapes, Iterable):
            raise TypeError(
                f"shapes is a {type(shapes).__name__}; expected a list. For one, pass [shapes]."
            )
        items = list(shapes)
        if items and all(map(is_geometry, items)):
            self.__setstate__(_from_shapely(items))
            return
        if _are_like_rings(items):
            self.__setstate__(_from_like_rings(items))
            return
        polygons = [_rings_of(item, row) for row, item in enumerate(items)]
        rings = [ring for polygon in polygons for ring in polygon]
        filled = [ring for ring in rings if len(ring)]
        points = np.concatenate(filled) if filled else np.empty((0, 2), FLOAT64)
        ring_starts = starts_of([len(ring) for ring in rings])
        polygon_starts = starts_of([len(polygon) for polygon in polygons])
        self.__setstate__((points, ring_starts, polygon_starts))

    def __getstate__(self) -> tuple[Floats, Indices, Indices]:
        return self.points, self.ring_starts, self.polygon_starts

    def __setstate__(self, state: tuple[Array, Array, Array]) -> None:
        self.points, self.ring_starts, self.polygon_starts = map(np.ascontiguousarray, state)
        for array in self.__getstate__():
            array.flags.writeable = False
        self._outlines = _core.Outlines(*self.__getstate__())

    def __len__(self) -> int:
        return len(self.polygon_starts) - 1

    def __iter__(self) -> Iterator[Floats | list[Floats]]:
        ring_starts = self.ring_starts.tolist()
        for first, last in pairwise(self.polygon_starts.tolist()):
            rings = [self.points[ring_starts[k] : ring_starts[k + 1]] for k in range(first, last)]
            yield rings[0] if len(rings) == 1 else rings

    @overload
    def __getitem__(self, rows: int) -> Floats | list[Floats]: ...
    @overload
    def __getitem__(self, rows: slice | ArrayLike) -> "Polygons": ...
    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, (int, np.integer)):
            row = range(len(self))[operator.index(rows)]
            first, last = self.polygon_starts[row : row + 2]
            rings = [self.points[slice(*self.ring_starts[k : k + 2])] for k in range(first, last)]
            return rings[0] if len(rings) == 1 else rings
        picks = picked_rows(rows, len(self))
        ring_picks, polygon_starts = picked_ranges(self.polygon_starts, picks)
        points, ring_starts = picked_ranges(self.ring_starts, ring_picks)
        return from_parts(self.points[points], ring_starts, polygon_starts)

    def __repr__(self) -> str:
        return f"<Polygons: {len(self)} with {len(self.points)} corners in all>"


def from_parts(
    points: Floats, ring_starts: Indices, polygon_starts: Indices | None = None
) -> Polygons:
    """Keeps the arrays without copying them. By default each ring is a polygon."""
    polygons = Polygons.__new__(Polygons)
    if polygon_starts is None:
        polygon_starts = np.arange(len(ring_starts), dtype=INT64)
    polygons.__setstate__((points, ring_starts, polygon_starts))
    return polygons


def joined(parts: list[Polygons]) -> Polygons:
    corners = np.concatenate([np.diff(part.ring_starts) for part in parts])
    rings = np.concatenate([np.diff(part.polygon_starts) for part in parts])
    points = np.concatenate([part.points for part in parts])
    return from_parts(points, starts_of(corners), starts_of(rings))


def with_rows(polygons: Polygons, rows: Indices, others: Polygons) -> Polygons:
    """With `others` in the place of these rows."""
    picks = np.arange(len(polygons))
    picks[rows] = len(polygons) + np.arange(len(rows))
    return joined([polygons, others])[picks]


def _holds_points(item: Any) -> bool:
    try:
        shape = tuple(item.shape) if hasattr(item, "shape") else np.shape(item)
    except ValueError:  # ragged
        return False
    return shape[1:] in ((2,), (1, 2))


def is_polygon_list(value: Any) -> bool:
    """Whether it lists shapely geometries, or rings that no one array holds."""
    if not isinstance(value, (list, tuple)):
        kind = getattr(getattr(value, "dtype", None), "kind", None)
        if kind != "O" or getattr(value, "ndim", 0) != 1:
            return False
    items = list(value)
    if not items:
        return False
    if is_geometry(items[0]):
        return True
    first: Any = next((item for item in items if not hasattr(item, "__len__") or len(item)), None)
    if not _holds_points(first):
        return False
    # A plain list of (1, 2) items is a contour; as arrays they are polygons of one point.
    is_uniform = isinstance(value, (list, tuple)) and all(
        type(item) is type(first) and len(item) == len(items[0]) for item in items
    )
    return not is_uniform or (isinstance(first, np.ndarray) and len(first) != 4)
