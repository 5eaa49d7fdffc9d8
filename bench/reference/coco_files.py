"""COCO files of any size: real ground truth repeated, and results that look like a detector's."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from reference.workloads import DATA

Entry = dict[str, Any]

TRUTH = DATA / "coco/truth.json"  # any of COCO's files of instances will do
RESULTS_AN_IMAGE = {"bbox": 100, "segm": 100, "keypoints": 20}
PERSON = 1


def _by_image(annotations: list[Entry]) -> dict[int, list[Entry]]:
    groups = defaultdict(list)
    for row in annotations:
        groups[row["image_id"]].append(row)
    return groups


def _repeated_truth(count: int) -> Entry:
    real = json.loads(TRUTH.read_text())
    objects, images, rows = _by_image(real["annotations"]), [], []
    for k in range(count):
        image = real["images"][k % len(real["images"])]
        images.append(image | {"id": k + 1, "file_name": f"{k + 1:012d}.jpg"})
        rows += [row | {"image_id": k + 1} for row in objects[image["id"]]]
    annotations = [row | {"id": k + 1} for k, row in enumerate(rows)]
    return real | {"images": images, "annotations": annotations}


def _with_keypoints(truth: Entry, rng: np.random.Generator) -> Entry:
    """Only the people, with 17 made-up points each; a crowd or a speck has none."""
    rows = []
    for row in (row for row in truth["annotations"] if row["category_id"] == PERSON):
        visibility = rng.choice(3, 17, p=[0.3, 0.1, 0.6])
        if row["iscrowd"] or row["area"] <= 1000:
            visibility[:] = 0
        points = np.round(row["bbox"][:2] + rng.random((17, 2)) * row["bbox"][2:])
        points[visibility == 0] = 0
        keypoints = np.column_stack([points, visibility]).astype(int).ravel().tolist()
        rows.append(row | {"keypoints": keypoints, "num_keypoints": int(np.sum(visibility > 0))})
    people = [category for category in truth["categories"] if category["id"] == PERSON]
    return truth | {"annotations": rows, "categories": people}


def _moved_mask(row: Entry, box: np.ndarray, image: Entry) -> Entry:
    """The object's mask, moved and stretched to fit the box."""
    from pycocotools import mask as rle

    corner, scale = row["bbox"][:2], box[2:] / row["bbox"][2:]
    rings = [(np.reshape(ring, (-1, 2)) - corner) * scale + box[:2] for ring in row["segmentation"]]
    parts = [ring.ravel().tolist() for ring in rings]
    mask = rle.merge(rle.frPyObjects(parts, image["height"], image["width"]))
    return mask | {"counts": mask["counts"].decode()}


def _results(
    kind: str, objects: list[Entry], image: Entry, classes: list[int], rng: np.random.Generator
) -> Iterator[Entry]:
    """One image's. The further a result lies from its object, the lower its score."""
    count = RESULTS_AN_IMAGE[kind]
    rows = [objects[k] for k in rng.integers(len(objects), size=count)]
    errors, boxes = rng.uniform(0.01, 0.5, count), np.array([row["bbox"] for row in rows], float)
    boxes[:, :2] += rng.normal(0, errors[:, None], (count, 2)) * boxes[:, 2:]
    boxes[:, 2:] *= np.exp(rng.normal(0, errors[:, None], (count, 2)))
    true_labels = np.array([row["category_id"] for row in rows])
    labels = np.where(rng.random(count) < 0.6, true_labels, rng.choice(classes, count))
    scores = rng.random(count) * np.exp(-12 * errors) * np.where(labels == true_labels, 1, 0.1)
    columns = labels.tolist(), boxes.round(3).tolist(), scores.round(5).tolist()
    for k, (row, label, box, score) in enumerate(zip(rows, *columns, strict=True)):
        result = {"image_id": image["id"], "category_id": label, "bbox": box, "score": score}
        if kind == "segm":
            result["segmentation"] = _moved_mask(row, boxes[k], image)
        if kind == "keypoints":
            points = np.reshape(row["keypoints"], (17, 3))[:, :2]
            points = points + rng.normal(0, errors[k] / 4, (17, 2)) * row["bbox"][2:]
            keypoints = np.column_stack([points, rng.random(17)])
            result["keypoints"] = keypoints.round(3).ravel().tolist()
        yield result


def write(folder: Path, kind: str, images: int, seed: int = 0) -> tuple[Path, Path]:
    """The paths of the results and the truth; `kind` is "bbox", "segm" or "keypoints"."""
    rng, truth = np.random.default_rng(seed), _repeated_truth(images)
    if kind == "keypoints":
        truth = _with_keypoints(truth, rng)
    classes, results = [category["id"] for category in truth["categories"]], []
    singles = [row for row in truth["annotations"] if not row["iscrowd"]]
    for image_id, objects in _by_image(singles).items():
        results += _results(kind, objects, truth["images"][image_id - 1], classes, rng)
    paths = folder / f"{kind}_{images}_results.json", folder / f"{kind}_{images}_truth.json"
    for path, content in zip(paths, (results, truth), strict=True):
        path.write_text(json.dumps(content))
    return paths
