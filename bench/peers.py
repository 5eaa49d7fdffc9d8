"""The same work in other libraries. Each function prepares its input, then returns the timed call.

A peer that is not installed raises ImportError, and is left out.
"""

import os
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from timing import Call

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def in_degrees(boxes: NDArray, sign: int = 1) -> NDArray:
    return boxes * [1, 1, 1, 1, sign * 180 / np.pi]


def opencv_rects(boxes: NDArray) -> list[Any]:
    return [((x, y), (w, h), angle) for x, y, w, h, angle in in_degrees(boxes).tolist()]


def powerboxes_iou(a: NDArray, b: NDArray) -> Call:
    """Gives 1 - IoU."""
    import powerboxes

    return partial(powerboxes.parallel_rotated_iou_distance, in_degrees(a), in_degrees(b))


def torchvision_iou(a: NDArray, b: NDArray) -> Call:
    import torch
    import torchvision

    tensors = [torch.from_numpy(in_degrees(x, -1).astype(np.float32)) for x in (a, b)]
    return partial(torchvision.ops.box_iou, *tensors, fmt="cxcywhr")


def shapely_iou(a: NDArray, b: NDArray) -> Call:
    from reference import slow

    return partial(slow.overlap_matrix, a, b)


def powerboxes_nms(boxes: NDArray, scores: NDArray, threshold: float) -> Call:
    import powerboxes

    wide = in_degrees(boxes), scores.astype(np.float64)
    return partial(powerboxes.rtree_rotated_nms, *wide, threshold, 0.0)


def opencv_nms(boxes: NDArray, scores: NDArray, threshold: float) -> Call:
    import cv2

    return partial(cv2.dnn.NMSBoxesRotated, opencv_rects(boxes), scores, 0.0, threshold)


def shapely_nms(shapes: NDArray, scores: NDArray, threshold: float, labels: Any = None) -> Call:
    from reference import slow

    return partial(slow.sparse_nms, shapes, scores, threshold, labels)


def torch_argmax(x: NDArray, axis: int) -> Call:
    import torch

    tensor = torch.from_numpy(x)
    return lambda: torch.max(tensor, axis).indices  # faster than torch.argmax


def onnxruntime_argmax(x: NDArray, axis: int) -> Call:
    import onnxruntime
    from onnx import TensorProto, helper

    node = helper.make_node("ArgMax", ["x"], ["y"], axis=axis, keepdims=0)
    source = helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
    result = helper.make_tensor_value_info("y", TensorProto.INT64, None)
    graph = helper.make_graph([node], "argmax", [source], [result])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return lambda: session.run(None, {"x": x})[0]


def torch_var(x: NDArray, axis: Any) -> Call:
    import torch

    return partial(torch.var, torch.from_numpy(x), axis, correction=0)


def numbagg_var(x: NDArray, axis: Any) -> Call:
    import numbagg

    return partial(numbagg.nanvar, x, axis=axis, ddof=0)


def bottleneck_var(x: NDArray, axis: int | None) -> Call:
    import bottleneck

    return partial(bottleneck.nanvar, x, axis)


def opencv_decode(head: NDArray) -> Call:
    """The usual post-processing of one image; gives the boxes. Classes are moved apart, so that
    one NMS call serves them all."""
    import cv2

    def decode() -> NDArray:
        scores = head[0, 4:-1].max(axis=0)
        rows = head[0][:, scores >= 0.25].T
        boxes, scores = rows[:, [0, 1, 2, 3, -1]], scores[scores >= 0.25]
        apart = boxes + np.outer(rows[:, 4:-1].argmax(axis=1), [2048, 0, 0, 0, 0])
        return boxes[cv2.dnn.NMSBoxesRotated(opencv_rects(apart), scores, 0.0, 0.45)[:300]]

    return decode


def shapely_pairs(a: NDArray, b: NDArray) -> Call:
    """STRtree, then intersection. The polygons are built beforehand."""
    from reference import slow

    return partial(slow.polygon_pairs, slow.polygons(a), slow.polygons(b))
