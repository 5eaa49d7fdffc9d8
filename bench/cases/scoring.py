"""Scoring a run, from the paths of two COCO files to the mAP."""

import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np

import npuops
import npuops.files
from cases import Case, with_input
from peers import scoring
from reference import coco_files

SCRATCH = tempfile.TemporaryDirectory()


@cache
def paths_of(iou_type: str, images: int) -> tuple[Path, Path]:
    return coco_files.write(Path(SCRATCH.name), iou_type, images)


def from_files(iou_type: str, images: int) -> Case:
    paths = paths_of(iou_type, images)

    def score() -> float:
        detections, truth = map(npuops.files.read, paths)
        return npuops.evaluate(detections, truth, protocol="coco", iou_type=iou_type).map

    peers = with_input(scoring.SCORERS, *paths, iou_type)
    return Case(score, peers, partial(np.isclose, rtol=0, atol=1e-9))


def through_cocoeval(iou_type: str, images: int) -> Case:
    case = from_files(iou_type, images)
    case.ours = scoring.through_cocoeval("npuops.coco", *paths_of(iou_type, images), iou_type)
    return case


def all_cases() -> Iterator[tuple[str, Callable[[], Case]]]:
    if not coco_files.TRUTH.is_file():
        return
    for what, build, iou_type, images in [
        ("box mAP", from_files, "bbox", 5000),
        ("box mAP through COCOeval", through_cocoeval, "bbox", 5000),
        ("mask mAP", from_files, "segm", 1000),
        ("keypoint mAP", from_files, "keypoints", 5000),
    ]:
        yield f"COCO files to {what}, {images:,} images", partial(build, iou_type, images)
