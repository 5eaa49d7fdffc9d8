"""The work on which npuops is compared with its peers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import npuops
import peers
from reference import workloads
from timing import Call


@dataclass
class Case:
    ours: Call
    peers: dict[str, Callable[[], Call]]  # each prepares its call
    agree: Callable[[Any, Any], bool]  # our answer and a peer's
    decode: dict[str, Callable[[Any], Any]] = field(default_factory=dict)  # a peer's, into our form
    bytes_read: int = 0


def with_input(
    makers: dict[str, Callable[..., Call]], *given: Any
) -> dict[str, Callable[[], Call]]:
    return {name: partial(make, *given) for name, make in makers.items()}


def iou(n: int, side: float) -> Case:
    a, b = workloads.scene(n, side, 0), workloads.scene(n, side, 1)
    makers = {
        "powerboxes": peers.powerboxes_iou,
        "torchvision": peers.torchvision_iou,
        "shapely": peers.shapely_iou,
    }
    agree = partial(np.allclose, rtol=0, atol=1e-3)
    return Case(
        partial(npuops.box_iou, a, b),
        with_input(makers, a, b),
        agree,
        {"powerboxes": lambda distance: 1 - distance},
    )


def nms(n: int) -> Case:
    given = *workloads.detections(n), 0.5
    makers = {"powerboxes": peers.powerboxes_nms, "shapely": peers.shapely_nms}
    makers |= {"OpenCV": peers.opencv_nms} if n <= 5000 else {}  # it is quadratic
    return Case(partial(npuops.nms, *given), with_input(makers, *given), np.array_equal)


def real_nms() -> Case:
    quads, scores, groups = workloads.dota_checkpoints()
    labels = np.unique(groups, return_inverse=True)[1]
    rivals = with_input({"shapely": peers.shapely_nms}, quads, scores, 0.1, labels)
    return Case(partial(npuops.nms, quads, scores, 0.1, labels=labels), rivals, np.array_equal)


def decode() -> Case:
    head = workloads.yolo_head(1, 15, 21_504, 1000)
    rivals = with_input({"NumPy + OpenCV": peers.opencv_decode}, head)
    return Case(lambda: npuops.decode_obb(head)[0].boxes, rivals, np.array_equal)


def pairs(n: int, side: float) -> Case:
    def agree(ours: Any, theirs: NDArray) -> bool:
        theirs = theirs[:, np.lexsort(theirs[1::-1])]
        theirs = theirs[:, theirs[2] > 1e-12]
        return np.shape(ours) == theirs.shape and np.allclose(ours, theirs, 0, 1e-6)

    a, b = workloads.scene(n, side, 0), workloads.scene(n, side, 1)
    return Case(
        partial(npuops.box_pairs, a, b), with_input({"shapely": peers.shapely_pairs}, a, b), agree
    )


def normal(shape: tuple[int, ...], dtype: str) -> NDArray:
    return np.random.default_rng(0).standard_normal(shape, np.float32).astype(dtype)


def argmax(shape: tuple[int, ...], axis: int, dtype: str) -> Case:
    x = normal(shape, dtype)
    makers = {
        "NumPy": partial(partial, np.argmax),
        "torch": peers.torch_argmax,
        "ONNX Runtime": peers.onnxruntime_argmax,
    }
    return Case(
        partial(npuops.argmax, x, axis),
        with_input(makers, x, axis),
        np.array_equal,
        bytes_read=x.nbytes,
    )


def var(shape: tuple[int, ...], axis: Any, dtype: str) -> Case:
    x = normal(shape, dtype)
    makers = {"NumPy": partial(partial, np.var), "torch": peers.torch_var}
    if dtype != "float16":
        makers["numbagg"] = peers.numbagg_var
        makers |= {} if isinstance(axis, tuple) else {"Bottleneck": peers.bottleneck_var}
    agree = partial(np.allclose, rtol=2e-3, atol=0)
    return Case(
        partial(npuops.var, x, axis), with_input(makers, x, axis), agree, bytes_read=x.nbytes
    )


def all_cases() -> Iterator[tuple[str, Callable[[], Case]]]:
    yield "IoU, 1000 x 1000, crowded", partial(iou, 1000, 100)
    yield "IoU, 2000 x 2000, on a tile", partial(iou, 2000, 1024)
    yield "IoU, 64 x 64", partial(iou, 64, 640)
    for n in (300, 5000, 100_000):
        yield f"NMS, {n:,} boxes", partial(nms, n)
    if workloads.DOTA.is_dir():
        yield "NMS, 220,207 quadrilaterals, mostly exact repeats", real_nms
    yield "decode_obb, (1, 20, 21504), 1,000 candidates", decode
    yield "box_pairs, 100,000 x 100,000", partial(pairs, 100_000, 14_500)
    for shape, axis, dtype in [
        ((1 << 26,), 0, "float32"),
        ((32, 151936), 1, "float32"),
        ((32, 151936), 1, "float16"),
        ((4, 150, 256, 256), 1, "float32"),
        ((1, 21, 512, 512), 1, "float32"),
        ((1, 84, 8400), 1, "float32"),
        ((200_000, 80), 1, "float32"),
        ((2_000_000, 4), 1, "float32"),
        ((4096, 4096), 0, "float32"),
        ((100,), 0, "float32"),
    ]:
        yield f"argmax, {shape} {dtype}, axis {axis}", partial(argmax, shape, axis, dtype)
    for shape, axis, dtype in [
        ((1 << 26,), 0, "float32"),
        ((4096, 4096), 1, "float32"),
        ((4096, 4096), 1, "float64"),
        ((4096, 4096), 1, "float16"),
        ((4096, 4096), 0, "float32"),
        ((32, 256, 56, 56), (0, 2, 3), "float32"),
        ((32, 56, 56, 256), (0, 1, 2), "float32"),
        ((4_000_000, 3), 0, "float32"),
        ((512, 768), 1, "float32"),
        ((100,), 0, "float32"),
    ]:
        yield f"var, {shape} {dtype}, axis {axis}", partial(var, shape, axis, dtype)
