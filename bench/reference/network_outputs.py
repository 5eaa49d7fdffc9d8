"""Made-up outputs of segmentation networks, at full size and as smooth as real ones."""

import numpy as np
from numpy.typing import NDArray


def smooth(shape: tuple[int, ...], cell: int, rng: np.random.Generator) -> NDArray:
    """Noise whose features are about `cell` pixels across, along the last two axes."""
    planes = rng.standard_normal((*shape[:-2], shape[-2] // cell + 2, shape[-1] // cell + 2))
    for axis in (-2, -1):
        low, rest = np.divmod(np.arange(shape[axis]), cell)
        weight = rest[:, None] / cell if axis == -2 else rest / cell
        planes = planes.take(low, axis) * (1 - weight) + planes.take(low + 1, axis) * weight
    return planes.astype(np.float32)


def semantic_logits(classes: int, height: int, width: int, seed: int = 0) -> NDArray:
    """(1, classes, height, width): a dozen classes share the image, and all are a little noisy."""
    rng, shape = np.random.default_rng(seed), (1, classes, height, width)
    logits = 3 * smooth(shape, 24, rng) + 0.1 * rng.standard_normal(shape, np.float32)
    logits[:, rng.permutation(classes)[12:]] -= 8
    return logits


def segment_head(objects: int, seed: int = 0) -> tuple[NDArray, NDArray]:
    """YOLO's (1, 116, 8400) head and (1, 32, 160, 160) prototypes, for a 16:9 image in 640 x 640.

    Eight anchors find each object.
    """
    rng = np.random.default_rng(seed)
    scores, coefficients = rng.uniform(0, 0.05, (80, 8400)), rng.standard_normal((32, 8400))
    head = np.concatenate([np.full((4, 8400), 20), scores, coefficients])
    sides = np.exp(rng.uniform(np.log(20), np.log(300), (objects, 1)))
    sides = sides * rng.uniform(0.5, 1, (objects, 2))
    centres = rng.uniform(np.add([0, 140], sides / 2), np.subtract([640, 500], sides / 2))
    anchors, owners = rng.permutation(8400)[: 8 * objects], np.repeat(np.arange(objects), 8)
    boxes = np.hstack([centres, sides])[owners] + rng.normal(0, 0.3, (len(owners), 4))
    head[:4, anchors] = boxes.T
    head[4 + owners % 80, anchors] = rng.uniform(0.3, 1, len(owners))
    return head[None].astype(np.float32), smooth((1, 32, 160, 160), 20, rng)
