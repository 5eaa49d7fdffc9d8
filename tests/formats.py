"""One scene in every format, beside what shapely makes of it."""

import numpy as np
import shapely

from reference import hard_pairs, slow, workloads

PLANAR = ["xyxy", "xywh", "cxcywh", "cxcywhr", "quads", "rings", "ragged", "bev"]
ALL = [*PLANAR, "3d"]


class Scene:
    def __init__(self, kind, count=200, seed=0):
        """Every seed gives other detections of the same objects."""
        boxes, self.scores = workloads.detections(count + seed)
        boxes, self.scores = boxes[seed:], self.scores[seed:]
        boxes, rng = boxes.astype(float), np.random.default_rng(seed)
        self.format = "corners" if kind in ("quads", "rings", "ragged") else kind
        self.floor, self.ceiling = np.zeros(count), np.ones(count)
        if kind in ("xyxy", "xywh", "cxcywh"):
            boxes[:, 4] = 0
        rings = hard_pairs.corners(boxes)
        if kind in ("rings", "ragged"):
            rings = workloads.outlines(boxes, 11, 0.4, seed)
        if kind == "ragged":
            rings = [ring[:: rng.integers(1, 4)] for ring in rings]
        z, depth = rng.uniform(0, 10, count), rng.uniform(5, 20, count)
        cuboids = np.column_stack([boxes[:, :2], z, boxes[:, 2:4], depth, boxes[:, 4]])
        if kind == "3d":
            self.floor, self.ceiling = z - depth / 2, z + depth / 2
        self.geometries = np.array([shapely.Polygon(ring) for ring in rings])
        bounds = shapely.bounds(self.geometries)
        self.shapes = {
            "xyxy": bounds,
            "xywh": np.hstack([bounds[:, :2], boxes[:, 2:4]]),
            "cxcywh": boxes[:, :4],
            "cxcywhr": boxes,
            "corners": rings,
        }.get(self.format, cuboids)
        self.sizes = shapely.area(self.geometries) * (self.ceiling - self.floor)

    def overlaps(self, other, mode="iou"):
        i, j, area = slow.polygon_pairs(self.geometries, other.geometries, "area")
        depth = np.minimum(self.ceiling[i], other.ceiling[j]) - np.maximum(
            self.floor[i], other.floor[j]
        )
        matrix = np.zeros((len(self.sizes), len(other.sizes)))
        matrix[i, j] = slow.ratio(area * depth.clip(0), self.sizes[i], other.sizes[j], mode)
        return matrix
