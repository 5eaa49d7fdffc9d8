"""Rotated and upright boxes."""

import contextlib
import io
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peers import engines
from reference.hard_pairs import corners
from timing import Call, Translated


def in_degrees(boxes: NDArray, sign: int = 1) -> NDArray:
    return boxes * [1, 1, 1, 1, sign * 180 / np.pi]


def opencv_rects(boxes: NDArray) -> list[Any]:
    return [((x, y), (w, h), angle) for x, y, w, h, angle in in_degrees(boxes).tolist()]


def powerboxes_iou(a: NDArray, b: NDArray, prefix: str = "parallel_") -> Translated:
    import powerboxes

    if a.shape[1] == 5:
        prefix, a, b = f"{prefix}rotated_", in_degrees(a), in_degrees(b)
    call = partial(getattr(powerboxes, f"{prefix}iou_distance"), a, b)
    return Translated(call, lambda distances: 1 - distances)


def torchvision_iou(a: NDArray, b: NDArray) -> Call:
    import torch
    import torchvision

    if a.shape[1] == 4:
        return partial(torchvision.ops.box_iou, torch.from_numpy(a), torch.from_numpy(b))
    tensors = [torch.from_numpy(in_degrees(x, -1).astype(np.float32)) for x in (a, b)]
    return partial(torchvision.ops.box_iou, *tensors, fmt="cxcywhr")


def upright_iou(xp: Any, a: Any, b: Any) -> Any:
    """For a compiler, in the array module `xp`."""
    a, b = a[:, None], b[None]
    shared, area_a, area_b = 1, 1, 1
    for low, high in ((0, 2), (1, 3)):
        side = xp.minimum(a[..., high], b[..., high]) - xp.maximum(a[..., low], b[..., low])
        shared = shared * side.clip(0)
        area_a, area_b = (
            area_a * (a[..., high] - a[..., low]),
            area_b * (b[..., high] - b[..., low]),
        )
    return shared / (area_a + area_b - shared)


def powerboxes_nms(boxes: NDArray, scores: NDArray, threshold: float) -> Call:
    import powerboxes

    options = scores.astype(np.float64), threshold, 0.0
    if boxes.shape[1] == 4:
        return partial(powerboxes.nms, boxes, *options)
    return partial(powerboxes.rtree_rotated_nms, in_degrees(boxes), *options)


def opencv_nms(boxes: NDArray, scores: NDArray, threshold: float) -> Call:
    import cv2

    return partial(cv2.dnn.NMSBoxesRotated, opencv_rects(boxes), scores, 0.0, threshold)


def lsnms_nms(boxes: NDArray, scores: NDArray, threshold: float) -> Call:
    import lsnms

    return partial(lsnms.nms, boxes, scores, threshold)


def torchvision_nms(boxes: NDArray, scores: NDArray, threshold: float) -> Call:
    import torch
    import torchvision

    return partial(torchvision.ops.nms, *map(torch.from_numpy, (boxes, scores)), threshold)


def onnxruntime_nms(boxes: NDArray, scores: NDArray, threshold: float) -> Translated:
    options = np.int64([len(boxes)]), np.float32([threshold])
    call = engines.onnxruntime("NonMaxSuppression", boxes[None], scores[None, None], *options)
    return Translated(call, lambda rows: rows[:, 2])


def openvino_nms(boxes: NDArray, scores: NDArray, threshold: float) -> Translated:
    def kept(ops: Any, *inputs: Any) -> Any:
        options = np.int64([len(boxes)]), np.float32([threshold])
        return ops.non_max_suppression(*inputs, *map(ops.constant, options)).output(0)

    call = engines.openvino(kept, boxes[None], scores[None, None])
    return Translated(call, lambda rows: rows[rows[:, 2] >= 0, 2])


def opencv_decode(head: NDArray, rotated: bool) -> Call:
    """The usual post-processing of one image; gives the scores. Classes are moved apart, so that
    one NMS call serves them all."""
    import cv2

    classes = head[0, 4:-1] if rotated else head[0, 4:]

    def decode() -> NDArray:
        scores = classes.max(axis=0)
        passed = np.flatnonzero(scores >= 0.25)
        boxes, scores = head[0][:, passed][[0, 1, 2, 3, -1]].T, scores[passed]
        boxes[:, 0] += 2048 * classes[:, passed].argmax(axis=0)
        if rotated:
            return scores[cv2.dnn.NMSBoxesRotated(opencv_rects(boxes), scores, 0.0, 0.45)[:300]]
        boxes[:, :2] -= boxes[:, 2:4] / 2
        return scores[cv2.dnn.NMSBoxes(boxes[:, :4], scores, 0.0, 0.45)[:300]]

    return decode


def opencv_rectangles(points: NDArray) -> Translated:
    import cv2

    contours = list(points)
    return Translated(
        lambda: [cv2.minAreaRect(contour) for contour in contours],
        lambda rects: np.array([w * h for _, (w, h), _ in rects]),
    )


def hotcoco_map(found: dict, truth: dict) -> Call:
    """From the keywords of `Objects`. Loading the records is not timed."""
    import hotcoco

    rotated = truth["shapes"].shape[1] == 5

    def records(table: dict) -> list[dict]:
        shapes = table["shapes"]
        points = corners(shapes) if rotated else shapes.reshape(-1, 2, 2)
        sides = np.ptp(points, axis=1)
        columns = {
            "id": 1 + np.arange(len(shapes)),
            "image_id": 1 + table["images"],
            "category_id": 1 + table["labels"],
            "bbox": np.hstack([points.min(axis=1), sides]),
            "area": (shapes[:, 2:4] if rotated else sides).prod(axis=1),
            "iscrowd": np.zeros(len(shapes), int),
        }
        columns |= {"obb": shapes} if rotated else {}
        columns |= {"score": table["scores"]} if "scores" in table else {}
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows]

    images, classes = ((1 + np.unique(truth[key])).tolist() for key in ("images", "labels"))
    objects = hotcoco.COCO(
        {
            "images": [{"id": k, "width": 2048, "height": 2048} for k in images],
            "categories": [{"id": k, "name": f"class {k}"} for k in classes],
            "annotations": records(truth),
        }
    )
    detections = objects.load_res(records(found))

    def score() -> float:
        evaluation = hotcoco.COCOeval(objects, detections, "obb" if rotated else "bbox")
        with contextlib.redirect_stdout(io.StringIO()):
            for step in (evaluation.evaluate, evaluation.accumulate, evaluation.summarize):
                step()
        return evaluation.stats[0]

    return score
