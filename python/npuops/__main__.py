"""`python -m npuops`: a seeded detector-like scene through argmax, NMS, overlap and variance."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

import npuops
from npuops._types import Array

OBJECTS, COPIES, CLASSES = 10_000, 10, 15


def make_scene() -> tuple[Array, Array, Array]:
    """True objects, ten noisy detections of each, and their class scores."""
    rng = np.random.default_rng(0)
    low, high = [0, 0, 40, 15, -np.pi / 2], [20_000, 20_000, 100, 40, np.pi / 2]
    objects = rng.uniform(low, high, (OBJECTS, 5))
    source = rng.permutation(OBJECTS * COPIES) % OBJECTS
    boxes = objects[source] + rng.normal(0, [1, 1, 2, 1, 0.02], (len(source), 5))
    class_scores = rng.uniform(0, 0.3, (len(source), CLASSES))
    class_scores[np.arange(len(source)), source % CLASSES] += rng.uniform(0.3, 0.7, len(source))
    return objects.astype(np.float32), boxes.astype(np.float32), class_scores.astype(np.float32)


def timed(step: str, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    start = time.perf_counter()
    result = function(*arguments, **options)
    print(f"{step:13} {1000 * (time.perf_counter() - start):6.2f} ms  ", end="")
    return result


def main() -> None:
    print("npuops {version}: {simd}, {threads} threads".format_map(npuops.info()))
    objects, boxes, class_scores = make_scene()

    scores, labels = timed("class argmax", npuops.max_with_index, class_scores, axis=1)
    print(f"{len(boxes):,} detections in {len(np.unique(labels))} classes")

    keep = timed("NMS", npuops.nms, boxes, scores, 0.5, labels=labels)
    print(f"kept {len(keep):,} boxes for {len(objects):,} objects")

    iou = timed("overlap", npuops.box_iou, boxes[keep[:1000]], objects)
    best = npuops.max_with_index(iou, axis=1).values
    hits = np.sum(best > 0.5)
    print(f"{iou.size:,} pairs; {hits:,} of the best {len(best):,} boxes hit an object")

    var, mean = timed("variance", npuops.var_mean, boxes[:, 2:4], axis=0)
    width, height = (f"{m:.1f} +- {v**0.5:.1f}" for m, v in zip(mean, var, strict=True))
    print(f"width {width}, height {height}")


if __name__ == "__main__":
    main()
