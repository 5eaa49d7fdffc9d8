"""Boxes, polygons, points and evaluation."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import npuops
from cases import Case, with_input
from peers import boxes, engines, rings
from reference import workloads
from reference.hard_pairs import corners

SHAPELY = {"shapely": rings.shapely_pairs}
CELLTREE = {"numba-celltree": rings.celltree_pairs}
BOX_IOU = {
    "powerboxes": partial(boxes.powerboxes_iou, prefix=""),
    "powerboxes parallel": boxes.powerboxes_iou,
    "torchvision": boxes.torchvision_iou,
}


def same_matrix(ours: NDArray, theirs: Any) -> bool:
    """A peer may give only the pairs that overlap."""
    if isinstance(theirs, tuple):
        (i, j, overlaps), theirs = theirs, np.zeros(ours.shape)
        theirs[i, j] = overlaps
    return np.allclose(ours, theirs, rtol=0, atol=1e-3)


def same_pairs(ours: Any, theirs: Any) -> bool:
    ours, theirs = (pairs[:, pairs[2] > 1e-5] for pairs in map(np.array, (ours, theirs)))
    theirs = theirs[:, np.lexsort(theirs[1::-1])]
    return ours.shape == theirs.shape and np.allclose(ours, theirs, 0, 1e-6)


def two_scenes(n: int, side: float) -> list[NDArray]:
    return [workloads.scene(n, side, seed) for seed in (0, 1)]


def rotated_iou(n: int, side: float) -> Case:
    a, b = two_scenes(n, side)
    peers = with_input(BOX_IOU, a, b) | with_input(CELLTREE, corners(a), corners(b))
    return Case(partial(npuops.box_iou, a, b), peers, same_matrix)


def upright_iou(n: int, side: float) -> Case:
    a, b = map(workloads.upright, two_scenes(n, side))
    makers = BOX_IOU | {
        "JAX": partial(engines.jax, boxes.upright_iou),
        "torch.compile": partial(engines.torch_compile, boxes.upright_iou),
    }
    return Case(partial(npuops.box_iou, a, b), with_input(makers, a, b), same_matrix)


def polygon_iou(count: int, dent: float) -> Case:
    a, b = (workloads.outlines(scene, count, dent) for scene in two_scenes(1000, 1024))
    makers = SHAPELY if dent else SHAPELY | CELLTREE
    return Case(partial(npuops.box_iou, a, b), with_input(makers, a, b), same_matrix)


def rotated_pairs(n: int) -> Case:
    a, b = two_scenes(n, 50 * n**0.5)
    peers = with_input(CELLTREE, corners(a), corners(b))
    return Case(partial(npuops.box_pairs, a, b), peers, same_pairs)


def polygon_pairs(n: int, count: int) -> Case:
    a, b = (workloads.outlines(scene, count, 0.05) for scene in two_scenes(n, 50 * n**0.5))
    return Case(partial(npuops.box_pairs, a, b), with_input(SHAPELY, a, b), same_pairs)


def nms(shapes: NDArray, scores: NDArray, makers: dict[str, Callable]) -> Case:
    given = shapes, scores, 0.5
    return Case(partial(npuops.nms, *given), with_input(makers, *given), np.array_equal)


def rotated_nms(n: int) -> Case:
    makers = {"powerboxes": boxes.powerboxes_nms}
    makers |= {"OpenCV": boxes.opencv_nms} if n <= 5000 else {}  # it is quadratic
    return nms(*workloads.detections(n), makers)


def upright_nms(n: int) -> Case:
    shapes, scores = workloads.detections(n)
    makers = {"lsnms": boxes.lsnms_nms, "OpenVINO": boxes.openvino_nms}
    if n <= 5000:  # these are quadratic
        makers["powerboxes"] = boxes.powerboxes_nms
        makers["torchvision"] = boxes.torchvision_nms
        makers["ONNX Runtime"] = boxes.onnxruntime_nms
    return nms(workloads.upright(shapes), scores, makers)


def polygon_nms(n: int, count: int) -> Case:
    shapes, scores = workloads.detections(n)
    return nms(workloads.outlines(shapes, count, 0.4), scores, {"shapely": rings.shapely_nms})


def real_nms() -> Case:
    quads, scores, labels = workloads.dota_views()
    threshold = 0.3001  # whole pixels tie at 0.3
    apart = quads + 20_000 * np.stack([labels % 64, labels // 64], axis=1)[:, None]
    peers = with_input({"numba-celltree": rings.celltree_nms}, apart, scores, threshold)
    return Case(partial(npuops.nms, quads, scores, threshold, labels=labels), peers, np.array_equal)


def decode(rotated: bool, classes: int, anchors: int, candidates: int) -> Case:
    head = workloads.yolo_head(1, classes, anchors, candidates)
    head, function = (head, npuops.decode_obb) if rotated else (head[:, :-1], npuops.decode_boxes)
    peers = with_input({"NumPy + OpenCV": boxes.opencv_decode}, head, rotated)
    return Case(partial(function, head), peers, lambda a, b: np.array_equal(a[0].scores, b))


def least_rectangles(n: int, count: int) -> Case:
    points = workloads.outlines(workloads.scene(n, 1024), count, 0.4).astype(np.float32)
    return Case(
        partial(npuops.box_from_corners, points),
        with_input({"OpenCV": boxes.opencv_rectangles}, points),
        lambda ours, areas: np.allclose(ours[:, 2] * ours[:, 3], areas, rtol=1e-3),
    )


def points_in_boxes(count: int, n: int) -> Case:
    side = 60 * n**0.5
    points, scene = side * np.random.default_rng(1).random((count, 2)), workloads.scene(n, side)
    return Case(
        partial(npuops.points_in_boxes, points, scene),
        with_input({"numba-celltree": rings.celltree_locate}, points, corners(scene)),
        lambda ours, any_holder: np.array_equal(ours < 0, any_holder < 0),
    )


def mean_average_precision(rotated: bool) -> Case:
    tables = workloads.validation_set(2000)
    if not rotated:
        tables = [table | {"shapes": workloads.upright(table["shapes"])} for table in tables]
    return Case(
        lambda: npuops.evaluate(*(npuops.Objects(**t) for t in tables), protocol="coco").map,
        with_input({"hotcoco": boxes.hotcoco_map}, *tables),
        partial(np.isclose, rtol=1e-6),
    )


def all_cases() -> Iterator[tuple[str, Callable[[], Case]]]:
    for kind, iou, suppress in [
        ("Rotated", rotated_iou, rotated_nms),
        ("Upright", upright_iou, upright_nms),
    ]:
        yield f"{kind} IoU, 1000 x 1000, crowded", partial(iou, 1000, 100)
        yield f"{kind} IoU, 2000 x 2000, on a tile", partial(iou, 2000, 1024)
        yield f"{kind} IoU, 64 x 64", partial(iou, 64, 640)
        for n in (30, 300, 5000, 100_000):
            yield f"{kind} NMS, {n:,} boxes", partial(suppress, n)
    if workloads.DOTA.is_dir():
        yield "NMS, real quadrilaterals, 3 views of 75,261", real_nms
    yield "decode_obb, (1, 20, 21504)", partial(decode, True, 15, 21_504, 1000)
    yield "decode_boxes, (1, 84, 8400)", partial(decode, False, 80, 8400, 300)
    yield "Rotated pairs, 100,000 x 100,000", partial(rotated_pairs, 100_000)
    yield "Polygon IoU, 1000 x 1000, convex, 8 corners", partial(polygon_iou, 8, 0)
    yield "Polygon IoU, 1000 x 1000, concave, 16 corners", partial(polygon_iou, 16, 0.4)
    yield "Polygon NMS, 2,000, concave, 16 corners", partial(polygon_nms, 2000, 16)
    yield "Polygon pairs, 3000 x 3000, 200 corners", partial(polygon_pairs, 3000, 200)
    yield "Least rectangles, 10,000 of 32 points", partial(least_rectangles, 10_000, 32)
    yield "500,000 points in 5,000 boxes", partial(points_in_boxes, 500_000, 5000)
    yield "Rotated mAP from arrays, 200,000 detections", partial(mean_average_precision, True)
    yield "Upright mAP from arrays, 200,000 detections", partial(mean_average_precision, False)
