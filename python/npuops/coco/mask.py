"""pycocotools.mask: run-length masks as dicts, whose `counts` are bytes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import npuops
from npuops._types import Array

Rle = dict[str, Any]

__all__ = ["area", "decode", "encode", "frPyObjects", "iou", "merge", "toBbox"]


def _as_dicts(masks: npuops.Masks) -> list[Rle]:
    return [{"size": one["size"], "counts": one["counts"].encode()} for one in masks.to_rle()]


def _as_masks(rles: Any) -> npuops.Masks:
    return npuops.Masks([rles] if isinstance(rles, Mapping) else list(rles))


def _as_boxes(boxes: Any) -> Array:
    """One with a negative side overlaps nothing."""
    clipped: Array = np.maximum(np.asarray(boxes, float), [-np.inf, -np.inf, 0, 0])
    return clipped


def _like(rles: Any, results: Array) -> Any:
    """One result for one dict, and an array for a list."""
    return results[0] if isinstance(rles, Mapping) else results


def encode(bimask: Any) -> Any:
    """A dict for `(h, w)` pixels, or a list of them for `(h, w, n)`. Any memory order will do."""
    pixels = np.asarray(bimask)
    if pixels.ndim == 2:
        return _as_dicts(npuops.Masks(pixels[None]))[0]
    return _as_dicts(npuops.Masks(np.moveaxis(pixels, 2, 0)))


def decode(rleObjs: Any) -> Array:
    """uint8 pixels in Fortran order: `(h, w)` for a dict, and `(h, w, n)` for a list."""
    pixels = np.moveaxis(_as_masks(rleObjs).to_dense().view(np.uint8), 0, 2)
    return np.asfortranarray(pixels[..., 0] if isinstance(rleObjs, Mapping) else pixels)


def area(rleObjs: Any) -> Any:
    """The count of each mask's pixels."""
    return _like(rleObjs, npuops.box_area(_as_masks(rleObjs)).astype(np.uint32))


def toBbox(rleObjs: Any) -> Any:
    """Each mask's bounds, as x, y, w, h."""
    bounds = npuops.box_bounds(_as_masks(rleObjs))
    bounds[:, 2:] -= bounds[:, :2]
    return _like(rleObjs, bounds)


def merge(rleObjs: Sequence[Rle], intersect: Any = 0) -> Rle:
    """The union of the masks, or their intersection."""
    masks = _as_masks(rleObjs)
    if len(masks) == 1:
        return _as_dicts(masks)[0]
    pixels = masks.to_dense()
    joined = pixels.all(axis=0) if intersect else pixels.any(axis=0)
    return _as_dicts(npuops.Masks(np.asarray(joined)[None]))[0]


def iou(dt: Any, gt: Any, pyiscrowd: Any) -> Any:
    """The matrix of two lists of masks, or of x, y, w, h. A crowd's is divided by `dt` alone."""
    if not len(dt) or not len(gt):
        return []
    is_crowd = np.asarray(pyiscrowd, bool)
    if is_crowd.shape != (len(gt),):
        raise ValueError(f"pyiscrowd has shape {is_crowd.shape}; expected ({len(gt)},).")
    are_masks = isinstance(dt[0], Mapping)
    found, truth = (_as_masks(own) if are_masks else _as_boxes(own) for own in (dt, gt))
    format: Any = None if are_masks else "xywh"
    overlaps = npuops.box_iou(found, truth, format=format)
    if is_crowd.any():
        overlaps[:, is_crowd] = npuops.box_iou(found, truth[is_crowd], format=format, mode="iof")
    return overlaps


def frPyObjects(pyobj: Any, h: int, w: int) -> Any:
    """Compressed masks of polygons, of x, y, w, h boxes, or of uncompressed masks; or of one."""
    if isinstance(pyobj, Mapping) or (len(pyobj) and np.isscalar(pyobj[0])):
        return frPyObjects([pyobj], h, w)[0]
    if len(pyobj) and isinstance(pyobj[0], Mapping):
        return _as_dicts(_as_masks(pyobj))
    if len(pyobj) and len(pyobj[0]) == 4:
        pyobj = npuops.box_corners(np.asarray(pyobj, float), format="xywh")
    flat = [np.asarray(ring, float).ravel() for ring in pyobj]
    rings = [ring[: len(ring) // 2 * 2].reshape(-1, 2) for ring in flat]  # an odd number is dropped
    return _as_dicts(npuops.Masks.from_polygons(npuops.Polygons(rings), (h, w)))
