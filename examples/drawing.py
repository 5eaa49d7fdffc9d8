"""Draws sets of quadrilaterals side by side."""

from pathlib import Path

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray


def draw_panels(panels: dict[str, tuple[NDArray, NDArray]], picture: Path) -> None:
    """`panels` maps a title to (N, 4, 2) corners and their classes, which pick the colours."""
    known = np.unique(np.concatenate([classes for _, classes in panels.values()]))
    figure = Figure(figsize=(6 * len(panels), 6), layout="constrained")
    row = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (title, (quads, classes)) in zip(row, panels.items(), strict=True):
        colours = [f"C{k}" for k in np.searchsorted(known, classes)]
        axes.add_collection(
            PolyCollection(quads, facecolors="none", edgecolors=colours, linewidths=0.7)
        )
        axes.set(title=title, aspect="equal")
        axes.autoscale()
    row[0].invert_yaxis()
    picture.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(picture, dpi=120, bbox_inches="tight")
