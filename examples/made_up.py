"""A made-up data set and detector, for the examples that score one."""

from typing import Any

import numpy as np


def target_of(image: int) -> dict[str, Any]:
    rng = np.random.default_rng(image)
    corners = rng.uniform(0, 500, (8, 2))
    boxes = np.hstack([corners, corners + rng.uniform(20, 140, (8, 2))])
    return {"image_id": image, "boxes": boxes, "labels": rng.integers(3, size=8)}


def detect(image: int) -> dict[str, Any]:
    """Three guesses at each object. The worse they fit, the lower they score."""
    target, rng = target_of(image), np.random.default_rng([image, 1])
    errors = rng.uniform(0, 1, (24, 1))
    boxes = np.tile(target["boxes"], (3, 1)) + rng.normal(0, 9, (24, 4)) * errors
    scores = np.round(1 - errors[:, 0] * rng.uniform(0.5, 1, 24), 2)
    return {"boxes": boxes, "scores": scores, "labels": np.tile(target["labels"], 3)}
