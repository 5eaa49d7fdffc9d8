"""Merge a detector's per-tile DOTA results into per-scene results.

    python examples/merge_tiles.py FOLDER OUT [--draw SCENE]

FOLDER holds one text file a class. A line is `scene__rate__x___y score x1 y1 ... x4 y4`: the tile
was cut at (x, y) from the scene after scaling it by `rate`. OUT gets files of the same names, with
lines `scene score x1 y1 ... x4 y4`.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

import npuops
from dota import Results, read_folder, write_folder


def merge(results: Results, iou_threshold: float) -> Results:
    """One call suppresses within every scene and class."""
    return results.take(
        npuops.nms(results.quads, results.scores, iou_threshold, labels=results.groups())
    )


def draw_scene(before: Results, after: Results, scene: str, picture: Path) -> None:
    from drawing import draw_panels

    panels = {}
    for title, results in {"all tiles": before, "merged": after}.items():
        shown = results.take(np.flatnonzero(results.scenes == scene))
        panels[f"{scene}, {title}: {len(shown.scores)} detections"] = shown.quads, shown.classes
    draw_panels(panels, picture)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--iou", type=float, default=0.1, help="the NMS threshold (default 0.1)")
    parser.add_argument("--draw", metavar="SCENE", help="also draw OUT/SCENE.png; needs matplotlib")
    args = parser.parse_args()
    if args.out.resolve() == args.folder.resolve():
        parser.error("OUT is FOLDER, and would overwrite the tiles")

    tiles = read_folder(args.folder)
    if args.draw and args.draw not in tiles.scenes:
        parser.error(
            f"no scene {args.draw!r}; the first are {', '.join(np.unique(tiles.scenes)[:5])}"
        )
    merged = merge(tiles, args.iou)
    write_folder(merged, args.out)
    if args.draw:
        draw_scene(tiles, merged, args.draw, args.out / f"{args.draw}.png")
    print(f"{len(tiles.scores)} detections on tiles, {len(merged.scores)} after merging")


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
