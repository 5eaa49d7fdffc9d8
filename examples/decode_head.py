"""From the raw output of a YOLO-OBB export to a picture of its detections.

    python examples/decode_head.py PICTURE [--head HEAD.npy]

Without --head it makes up the output of a detector that sees 60 objects.
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import npuops
from drawing import draw_panels


def made_up_head(classes: int = 15, anchors: int = 21_504) -> NDArray:
    rng = np.random.default_rng(0)
    objects = rng.uniform([0, 0, 60, 20, -1.5], [0, 0, 90, 35, 1.5], (60, 5))
    objects[:, :2] = 100 * np.transpose(np.divmod(np.arange(60), 8)) + 100
    source = np.arange(1200) % 60
    head = rng.uniform(0, 0.05, (1, 4 + classes + 1, anchors))
    head[0, [0, 1, 2, 3, -1], :1200] = (
        objects[source] + rng.normal(0, [1, 1, 2, 1, 0.04], (1200, 5))
    ).T
    head[0, 4 + source % classes, np.arange(1200)] = rng.uniform(0.3, 1, 1200)
    return head.astype(np.float16)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("picture", type=Path)
    parser.add_argument("--head", type=Path, help="a (B, 4 + C + 1, A) array; image 0 is drawn")
    args = parser.parse_args()
    head = np.load(args.head) if args.head else made_up_head()

    stages = {
        "candidates": npuops.decode_obb(head, iou_threshold=1, max_output=None)[0],
        "detections": npuops.decode_obb(head)[0],
    }
    panels = {
        f"{len(found.boxes)} {stage}": (npuops.box_corners(found.boxes), found.labels)
        for stage, found in stages.items()
    }
    draw_panels(panels, args.picture)
    print(", ".join(panels))


if __name__ == "__main__":
    main()
