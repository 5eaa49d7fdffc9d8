import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal

import npuops
from reference import workloads
from reference.hard_pairs import corners
from support import disguised, optional

RANGES = {"le90": (-90, 90), "le135": (-45, 135), "oc": (0, 90), "oc-90": (-90, 0)}


@pytest.fixture
def boxes(rng):
    return rng.uniform([-99, -99, 1, 1, -3.14], [99, 99, 50, 50, 3.14], (1000, 5))


@pytest.mark.parametrize("degrees", [False, True])
@pytest.mark.parametrize("clockwise", [False, True])
def test_corners_and_back(simd_target, boxes, degrees, clockwise, rng):
    angles = {"degrees": degrees, "clockwise": clockwise}
    given = boxes * [1, 1, 1, 1, (180 / np.pi if degrees else 1) * (1 if clockwise else -1)]
    quads = npuops.box_corners(disguised(given.reshape(10, 100, 5), rng), **angles)
    assert_allclose(quads, corners(boxes).reshape(10, 100, 4, 2), 0, 1e-12)
    assert_allclose(npuops.box_from_corners(quads.reshape(-1, 8), **angles), given, 0, 1e-11)


def test_float32_corners_keep_their_sides_and_dtype(boxes):
    back = npuops.box_from_corners(npuops.box_corners(boxes.astype(np.float32)))
    assert back.dtype == np.float32
    assert_allclose(back, boxes, 0, 1e-4)


@pytest.mark.parametrize(
    "box", [[3, 4, 0, 0, 0], [3, 4, 5, 0, 30], [3, 4, 0, 5, 30], [3, 4, 2, 2, 180]]
)
def test_flat_boxes_and_half_turns_come_back(box):
    quad = npuops.box_corners(box, degrees=True)
    assert_allclose(npuops.box_from_corners(quad, degrees=True), box, 0, 1e-12)


def test_any_four_points_get_the_least_enclosing_rectangle(rng):
    points = rng.uniform(0, 100, (2000, 4, 2))
    boxes = npuops.box_from_corners(points)
    hulls = shapely.convex_hull(shapely.multipoints(points))
    assert_allclose(boxes[:, 2] * boxes[:, 3], shapely.area(shapely.oriented_envelope(hulls)), 1e-6)
    outside = shapely.distance(shapely.points(points), shapely.polygons(corners(boxes))[:, None])
    assert outside.max() < 1e-10


@pytest.mark.parametrize("convention", RANGES)
@pytest.mark.parametrize("degrees", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_normal_boxes_are_the_same_boxes_in_range(boxes, convention, degrees, dtype, rng):
    unit = 1 if degrees else np.pi / 180
    edges = (45 * unit * rng.integers(-9, 9, 600)).astype(dtype)
    boxes = boxes.astype(dtype)
    boxes[:600, 4] = np.nextafter(edges, edges + rng.integers(-1, 2, 600).astype(dtype))
    boxes[600:, 4] *= 10 ** rng.uniform(0, 20, 400)
    normal = npuops.box_normalize(boxes, convention, degrees=degrees)
    low, high = (dtype(bound * unit) for bound in RANGES[convention])
    angle = normal[:, 4]
    assert (
        (low < angle) & (angle <= high) if convention == "oc" else (low <= angle) & (angle < high)
    ).all()
    assert convention.startswith("oc") or (normal[:, 2] >= normal[:, 3]).all()
    assert_array_equal(np.sort(normal[:, 2:4]), np.sort(boxes[:, 2:4]))
    assert_allclose(
        npuops.box_iou(normal, boxes, aligned=True, degrees=degrees), 1, 200 * np.finfo(dtype).eps
    )
    assert_array_equal(
        npuops.box_normalize(normal, convention, degrees=degrees), normal, strict=True
    )


def test_opencv_needs_only_degrees():
    cv2 = optional("cv2")
    boxes, scores = workloads.detections(200)
    boxes[:, 4] = np.degrees(boxes[:, 4])
    rects = [((x, y), (w, h), angle) for x, y, w, h, angle in boxes.tolist()]
    quads = npuops.box_corners(boxes, degrees=True)
    assert_allclose(np.roll(quads, 1, axis=1), [cv2.boxPoints(rect) for rect in rects], 0, 1e-3)

    theirs = np.array(
        [(*centre, *sides, angle) for centre, sides, angle in map(cv2.minAreaRect, quads)]
    )
    convention = "oc-90" if (theirs[:, 4] < 0).all() else "oc"  # it changes with the version
    ours = npuops.box_normalize(
        npuops.box_from_corners(quads, degrees=True), convention, degrees=True
    )
    assert_allclose(ours, theirs, 0, 1e-2)

    shared = [cv2.rotatedRectangleIntersection(rects[0], rect)[1] for rect in rects]
    areas = [0 if points is None else cv2.contourArea(cv2.convexHull(points)) for points in shared]
    assert_allclose(npuops.box_intersection(boxes[:1], boxes, degrees=True)[0], areas, 1e-3)
    assert_array_equal(
        npuops.nms(boxes, scores, 0.3, degrees=True), cv2.dnn.NMSBoxesRotated(rects, scores, 0, 0.3)
    )

    nested = [((0, 0), (40, 40), 10), ((0, 0), (4, 4), 0)]  # OpenCV calls this an IoU of 1
    assert len(cv2.dnn.NMSBoxesRotated(nested, [0.9, 0.8], 0, 0.5)) == 1
    assert (
        len(npuops.nms([[0, 0, 40, 40, 10], [0, 0, 4, 4, 0]], [0.9, 0.8], 0.5, degrees=True)) == 2
    )


def test_empty_input():
    assert npuops.box_corners([]).shape == (0, 4, 2)
    assert npuops.box_from_corners([]).shape == npuops.box_normalize([], "oc").shape == (0, 5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: npuops.box_corners(np.ones((3, 5, 2))),
            "boxes holds polygons",
        ),
        (lambda: npuops.box_corners([0, 0, -1, 1, 0]), "negative side"),
        (lambda: npuops.box_from_corners(np.ones((3, 5))), r"expected \(..., 8\) or \(..., P, 2\)"),
        (lambda: npuops.box_from_corners([[np.inf] * 8]), r"points\[0\] .* infinity"),
        (lambda: npuops.box_normalize(np.ones(5), "le45"), "convention is 'le45'"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
