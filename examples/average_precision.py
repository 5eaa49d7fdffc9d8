"""DOTA-style average precision of one set of results against another.

    python examples/average_precision.py RESULTS TRUTH

Each is a folder or .zip of Task 1 files. The detections of TRUTH stand in for ground
truth. The measure is the 11-point one of PASCAL VOC 2007, at IoU > 0.5.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import npuops
from dota import Results, read_folder


def find_hits(found: Results, truth: Results) -> NDArray:
    """Whether each detection, best first, is the first to claim the object it overlaps most."""
    labels = np.unique(
        np.concatenate([found.group_names(), truth.group_names()]), return_inverse=True
    )[1]
    labels_a, labels_b = np.split(labels, [len(found.scores)])
    i, j, iou = npuops.box_pairs(
        found.quads, truth.quads, threshold=0.5, labels_a=labels_a, labels_b=labels_b
    )
    by_overlap = np.lexsort([-iou, i])
    claims = by_overlap[np.unique(i[by_overlap], return_index=True)[1]]
    first_claims = claims[np.unique(j[claims], return_index=True)[1]]
    return np.isin(np.arange(len(found.scores)), i[first_claims])


def average_precision(hits: NDArray, objects: int) -> float:
    so_far = np.cumsum(hits)
    precision = so_far / np.arange(1, len(hits) + 1)
    return np.mean([precision[10 * so_far >= k * objects].max(initial=0) for k in range(11)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("results", type=Path)
    parser.add_argument("truth", type=Path)
    parser.add_argument("--confident", type=float, default=0, help="the least score in TRUTH")
    args = parser.parse_args()
    found, truth = read_folder(args.results), read_folder(args.truth)
    found = found.take(np.argsort(-found.scores, kind="stable"))
    truth = truth.take(np.flatnonzero(truth.scores >= args.confident))
    if not len(truth.scores):
        raise ValueError(f"{args.truth} has no score of {args.confident} or more")

    hits, precisions = find_hits(found, truth), []
    for name, objects in zip(*np.unique(truth.classes, return_counts=True), strict=True):
        precisions.append(average_precision(hits[found.classes == name], objects))
        print(f"{Path(name).stem:28} {objects:6} objects  AP {precisions[-1]:.4f}")
    print(f"mAP {np.mean(precisions):.4f}")


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
