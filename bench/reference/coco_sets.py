"""Made-up COCO files with what makes scoring hard: ties, crowds, and unlabelled keypoints."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pycocotools import mask as rle

Entry = dict[str, Any]


def _mask(rings: list[list[float]], image: Entry) -> Entry:
    mask = rle.merge(rle.frPyObjects(rings, image["height"], image["width"]))
    return {"size": mask["size"], "counts": mask["counts"].decode()}


def _plain_runs(mask: Entry) -> Entry:
    pixels = rle.decode(mask).ravel("F")
    borders = np.flatnonzero(np.diff(pixels, prepend=0))
    return mask | {"counts": np.diff([0, *borders, pixels.size]).tolist()}


def _ring(box: np.ndarray, rng: np.random.Generator) -> list[float]:
    turns = np.linspace(0, 2 * np.pi, 9, endpoint=False)
    spokes = np.stack([np.cos(turns), np.sin(turns)], 1) * rng.uniform(0.3, 0.5, (9, 1))
    return (box[:2] + (0.5 + spokes) * box[2:]).round(2).ravel().tolist()


def _annotation(image: Entry, keypoints: int, rng: np.random.Generator) -> Entry:
    sides = rng.choice([12, 30, 60, 150]) * rng.uniform(0.7, 1.3, 2)
    box = np.r_[rng.uniform(0, 100, 2), sides].round(1)
    rings = [_ring(box, rng) for _ in range(1 + (rng.random() < 0.2))]
    is_crowd, mask = rng.random() < 0.08, _mask(rings, image)
    seen = rng.choice(3, keypoints, p=[0.3, 0.1, 0.6]) * (rng.random() > 0.15)
    points = np.round(box[:2] + rng.random((keypoints, 2)) * box[2:]) * (seen > 0)[:, None]
    return {
        "image_id": image["id"],
        "category_id": int(rng.choice([1, 2, 5])),
        "bbox": box.tolist(),
        "area": float(rle.area(mask)),
        "iscrowd": int(is_crowd),
        "segmentation": _plain_runs(mask) if is_crowd else rings,
        "keypoints": np.c_[points, seen].astype(int).ravel().tolist(),
        "num_keypoints": int(np.sum(seen > 0)),
    }


def ground_truth(seed: int, images: int = 12, keypoints: int = 17) -> Entry:
    rng = np.random.default_rng(seed)
    described = [
        {"id": 3 * k + 1, "file_name": f"photo{k}.jpg", "height": height, "width": width}
        for k, (height, width) in enumerate(rng.integers(180, 240, (images, 2)).tolist())
    ]
    rows = [
        _annotation(image, keypoints, rng) for image in described for _ in range(rng.integers(12))
    ]
    return {
        "info": {},
        "images": described,
        "categories": [{"id": k, "name": f"class {k}"} for k in (1, 2, 5)],
        "annotations": [row | {"id": k + 1} for k, row in enumerate(rows)],
    }


def _result(row: Entry, image: Entry, rng: np.random.Generator) -> Entry:
    error, box = rng.choice([0, 0.02, 0.06, 0.3]), np.array(row["bbox"])
    shift = rng.normal(0, error, 2) * box[2:]
    rings = [_ring(box, rng)] if row["iscrowd"] else row["segmentation"]
    points = np.reshape(row["keypoints"], (-1, 3))[:, :2]
    points = np.where(points > 0, points, box[:2] + rng.random(points.shape) * box[2:])
    points = points + rng.normal(0, error, points.shape) * box[2:]
    return {
        "image_id": image["id"],
        "category_id": row["category_id"] if rng.random() < 0.9 else 1,
        "bbox": np.r_[box[:2] + shift, box[2:]].round(2).tolist(),
        "score": round(rng.random() * (1 - 2 * error), 1),
        "keypoints": np.c_[points, rng.random(len(points))].round(2).ravel().tolist(),
        "segmentation": _mask(
            [(np.reshape(r, (-1, 2)) + shift).ravel().tolist() for r in rings], image
        ),
    }


def results(truth: Entry, keys: Sequence[str], seed: int) -> list[Entry]:
    """With these of "bbox", "segmentation" and "keypoints". One object has over 20 results."""
    rng, images = np.random.default_rng(seed), {image["id"]: image for image in truth["images"]}
    rows = truth["annotations"]
    sources = [*rng.integers(len(rows), size=2 * len(rows)), *[0] * 25]
    found = [_result(rows[k], images[rows[k]["image_id"]], rng) for k in sources]
    return [{key: row[key] for key in ("image_id", "category_id", "score", *keys)} for row in found]
