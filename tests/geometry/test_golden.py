"""The test vectors of torch_npu, mmcv, detectron2 and torchvision, against their exact answers."""

import json

import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose

import npuops
from npuops import npu
from reference.workloads import DATA
from support import unavailable

if not (DATA / "golden").is_dir():
    unavailable(f"no reference vectors in {DATA / 'golden'}")

CASES = {
    f"{path.stem}-{case['name']}": case
    for path in sorted((DATA / "golden").glob("*.json"))
    for case in json.loads(path.read_text())["cases"]
}


def from_corner_form(boxes):
    """torchvision's xywhr starts at the corner (-w/2, -h/2)."""
    x, y, w, h, angle = boxes.astype(float).T
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    return np.stack([x + (w * cos + h * sin) / 2, y + (h * cos - w * sin) / 2, w, h, angle], 1)


def iou(a, b, angles, fmt=None, mode="iou", aligned=False, clockwise=None):
    a, b = (from_corner_form(a), from_corner_form(b)) if fmt == "xywhr" else (a, b)
    return npuops.box_iou(a, b, mode=mode, aligned=aligned, **angles)


def nms(boxes, scores, labels=None, *, angles, iou_threshold, class_agnostic=False, **_):
    labels = None if class_agnostic else labels
    return [npuops.nms(boxes, scores, iou_threshold, labels=labels, **angles)]


def from_npu(function):
    return lambda *inputs, angles, **args: function(*inputs, **args)


def convert(boxes, angles, in_fmt, out_fmt):
    angles = {"degrees": True, "clockwise": False}
    if in_fmt == "xyxyxyxy":
        centred = npuops.box_from_corners(boxes.astype(float), **angles)
    else:
        centred = from_corner_form(boxes) if in_fmt == "xywhr" else boxes
    corners = npuops.box_corners(centred, **angles)
    cornered = np.column_stack([corners[:, 0], centred[:, 2:]])
    return {"cxcywhr": centred, "xyxyxyxy": corners.reshape(-1, 8), "xywhr": cornered}[out_fmt]


FOOTPRINT = [0, 1, 3, 4, 6]
OPERATORS = {
    **{name: from_npu(getattr(npu, name)) for name in npu.__all__},
    **dict.fromkeys(["box_iou_rotated", "box_iou_quadri", "pairwise_iou_rotated", "box_iou"], iou),
    **dict.fromkeys(["nms_rotated", "nms_quadri", "batched_nms"], nms),
    "box_convert": convert,
    "boxes_iou3d": lambda a, b, angles: npuops.box_iou_3d(a, b),
    "diff_iou_rotated_3d": lambda a, b, angles: npuops.box_iou_3d(a, b, aligned=True),
    "nms3d": lambda *inputs, angles, **args: [npuops.nms_3d(*inputs, **args, bev=True)],
    "diff_iou_rotated_2d": lambda a, b, angles: iou(a, b, angles, aligned=True),
    "boxes_overlap_bev": lambda a, b, angles: npuops.box_intersection(
        a[:, FOOTPRINT], b[:, FOOTPRINT]
    ),
}


def test_mmcvs_points_in_polygons_but_for_the_border(simd_target):
    [case] = (case for case in CASES.values() if case["op"] == "points_in_polygons")
    points, polygons = map(np.float32, case["inputs"].values())
    borders = shapely.linearrings(polygons.reshape(-1, 4, 2))
    on_border = shapely.intersects(shapely.points(points)[:, None], borders)
    assert np.array_equal(
        npuops.box_contains(polygons, points).T, np.array(case["exact"]) | on_border
    )


def test_mmcvs_least_rectangles():
    [case] = (case for case in CASES.values() if case["op"] == "min_area_polygons")
    boxes = npuops.box_from_corners(np.reshape(case["inputs"]["pointsets"], (-1, 9, 2)))
    exact = np.reshape(case["exact"], (-1, 4, 2))
    ties = [npuops.box_iou(boxes, corners, aligned=True) for corners in (exact, exact[..., ::-1])]
    assert_allclose(np.max(ties, axis=0), 1, 0, 1e-10)


ON_POINTS = ["points_in_polygons", "min_area_polygons"]


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name]["op"] not in ON_POINTS])
def test_gives_the_exact_value(simd_target, name):
    case = CASES[name]
    inputs = [np.array(values, case["dtype"]) for values in case["inputs"].values()]
    convention = case["convention"]
    angles = {"degrees": "degrees" in convention, "clockwise": "sign -" not in convention}
    results = OPERATORS[case["op"]](*inputs, angles=angles, **case["args"])
    if isinstance(case["exact"], dict):
        expected = [values for key, values in case["exact"].items() if key != "count"]
    else:
        results, expected = [results], [case["exact"]]
    for result, exact in zip(results, expected, strict=True):
        assert result.shape == np.shape(exact)
        assert_allclose(result.astype(float), exact, np.finfo(case["dtype"]).eps, 1e-12)
