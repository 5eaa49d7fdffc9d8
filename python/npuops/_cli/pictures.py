"""Curves and scenes, drawn with matplotlib."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from npuops._evaluation.report import Evaluation
from npuops._inputs.extras import require
from npuops._table.names import printable
from npuops._table.objects import Objects, shown_labels
from npuops._table.shapes import rings_of
from npuops._types import Array, Indices
from npuops.files._output import check_spares, replacing

matplotlib = require("matplotlib", extra="tools")
backend_bases, collections, figures = (
    require(f"matplotlib.{part}") for part in ("backend_bases", "collections", "figure")
)

_MOST_IN_LEGEND = 30
_MOST_PHOTO_SIDE = 4000  # it is shown smaller than that
_MOST_PHOTO_PIXELS = 1 << 30


class Layer(NamedTuple):
    name: str
    rings: list[Array]
    colour: Any
    style: str = "-"


class Photo(NamedTuple):
    pixels: Array
    width: int
    height: int


def check_output(out: Path, inputs: list[Path]) -> None:
    check_spares(out, inputs)
    if out.suffix[1:].lower() not in backend_bases.FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"{out} names no kind of picture; end it in .png, .svg or .pdf.")


@contextlib.contextmanager
def _axes(out: Path, size: tuple[float, float]) -> Iterator[Any]:
    with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False}):  # names are text
        figure = figures.Figure(figsize=size, layout="constrained")
        yield figure.subplots()
        with replacing(out) as new:
            figure.savefig(new, dpi=130, bbox_inches="tight")


def _legend(axes: Any, handles: list[Any], names: list[str]) -> None:
    if 0 < len(names) <= _MOST_IN_LEGEND:
        legend = axes.legend(
            handles, ["x"] * len(names), loc="upper left", bbox_to_anchor=(1, 1), frameon=False
        )
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set_text(printable(name))  # given at once, one that starts with _ may be dropped


def _colour(number: int) -> Any:
    return matplotlib.colormaps["tab20"]((2 * number + number // 10) % 20)


def draw_curves(result: Evaluation, out: Path) -> None:
    with _axes(out, (8, 5)) as axes:
        lines = []
        for number, curve in enumerate(result.curves.values()):
            best = np.maximum.accumulate(np.append(curve.precision, 0)[::-1])[::-1]
            recall = np.append(0, curve.recall)
            lines += axes.step(
                np.append(recall, recall[-1]), np.append(best[0], best), color=_colour(number)
            )
        _legend(
            axes, lines, [f"{result.name_of(label)}  {ap:.3f}" for label, ap in result.ap.items()]
        )
        title = f"mAP {result.map:.4f} ({result.protocol}); curves at IoU {result.thresholds[0]:g}"
        axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1.01), ylim=(0, 1.02), title=title)


def _rings(table: Objects) -> list[Array]:
    return [ring for rings in rings_of(table) for ring in rings]


def by_class(table: Objects) -> list[Layer]:
    labels = np.array(shown_labels(table), str)
    return [
        Layer(
            f"{printable(label)}: {np.sum(labels == label)}",
            _rings(table[labels == label]),
            _colour(number),
        )
        for number, label in enumerate(np.unique(labels))
    ]


def by_verdict(found: Objects, matches: Indices, missed: Objects) -> list[Layer]:
    """In colours that stay apart for the colour-blind."""
    layers = [
        ("hits", found[matches >= 0], "#009e73", "-"),
        ("false alarms", found[matches == Evaluation.FALSE], "#d55e00", "-"),
        ("misses", missed, "#0072b2", "--"),
        ("ignored", found[matches == Evaluation.IGNORED], "#999999", ":"),
    ]
    return [Layer(f"{name}: {len(table)}", _rings(table), *look) for name, table, *look in layers]


def read_photo(path: Path) -> Photo:
    pillow = require("PIL.Image", extra="tools")
    pillow.MAX_IMAGE_PIXELS = None  # its own limit is below the size of aerial scenes
    with pillow.open(path) as stored:
        if stored.width * stored.height > _MOST_PHOTO_PIXELS:
            raise ValueError(
                f"{path} has {stored.size} pixels; the limit is {_MOST_PHOTO_PIXELS} in all."
            )
        picture = require("PIL.ImageOps").exif_transpose(stored)
    size, is_deep = picture.size, picture.mode.startswith(("I", "F"))
    picture = picture.convert("F" if is_deep else "RGB")
    picture.thumbnail((_MOST_PHOTO_SIDE, _MOST_PHOTO_SIDE))
    return Photo(np.asarray(picture), *size)


def draw_scene(
    layers: list[Layer], title: str, photo: Photo | None, normalized: bool, out: Path
) -> None:
    with _axes(out, (9, 7.5)) as axes:
        scale = (photo.width, photo.height) if photo and normalized else (1, 1)
        for layer in layers:
            rings = [ring * scale for ring in layer.rings]
            axes.add_collection(
                collections.PolyCollection(
                    rings, facecolors="none", edgecolors=layer.colour, linestyles=layer.style
                )
            )
        if photo:
            axes.imshow(photo.pixels, "gray", extent=(0, photo.width, photo.height, 0))
        else:
            axes.autoscale()
            axes.invert_yaxis()
        axes.set(title=printable(title), aspect="equal")
        _legend(axes, [*axes.collections], [layer.name for layer in layers])
