"""The report's worst images, as SVG."""

import base64
import io
from pathlib import Path

import numpy as np

from npuops._cli.layers import Layer, by_verdict
from npuops._cli.photos import Photo, read_photo
from npuops._cli.report.markup import Html, element
from npuops._evaluation.images import CommonImages, common_images
from npuops._evaluation.report import Evaluation
from npuops._evaluation.scoring import scores_of
from npuops._inputs.extras import require
from npuops._table.catalogs import Size
from npuops._table.names import ByImageName, Name
from npuops._types import Array

_IMAGES = 12
_PHOTO_SIDE = 800
_MOST_SHAPES = 1000  # of a layer in one image, the best first


def _path(rings: list[Array], scale: Array) -> str:
    return "".join(
        "M" + " ".join(f"{value:.5g}" for value in (ring * scale).ravel().tolist()) + "Z"
        for ring in rings
        if len(ring)
    )


def _layer(layer: Layer, scale: Array) -> Html:
    layer = layer._replace(table=layer.table[:_MOST_SHAPES])
    table, shapes = layer.table, []
    scores = [""] * len(table) if table.scores is None else [f" {one:.2f}" for one in table.scores]
    for rings, label, score in zip(layer.rings(), table.labels.tolist(), scores, strict=True):
        title = element("title", f"{table.names.get(label, label)}{score}")
        shapes.append(element("path", title, d=_path(rings, scale)))
    if dots := "".join(f"M{x:.5g} {y:.5g}h0" for x, y in (layer.points() * scale).tolist()):
        shapes.append(element("path", d=dots, kind="points"))
    dashes = "4 3" if layer.is_dashed else "none"
    return element("g", *shapes, stroke=layer.colour, fill=layer.colour, stroke_dasharray=dashes)


def _photo(photo: Photo) -> Html:
    pixels = photo.pixels
    if pixels.dtype != np.uint8:
        pixels = (255 * (pixels - pixels.min()) / max(np.ptp(pixels), 1e-30)).astype(np.uint8)
    require("PIL.Image").fromarray(pixels).save(jpeg := io.BytesIO(), "JPEG", quality=80)
    source = Html("data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode())
    return element(
        "image", href=source, width=photo.width, height=photo.height, preserveAspectRatio="none"
    )


def _frame(layers: list[Layer], size: Size | None) -> str:
    """The image, if its size is known, and otherwise all that is drawn."""
    if size is not None:
        return f"0 0 {size[1]:g} {size[0]:g}"
    points = np.vstack([ring for layer in layers for rings in layer.rings() for ring in rings])
    margin = 0.02 * np.ptp(points, axis=0).max() or 1
    return " ".join(
        f"{x:.6g}" for x in [*points.min(axis=0) - margin, *np.ptp(points, axis=0) + 2 * margin]
    )


def _name_of(number: int, result: Evaluation, images: CommonImages) -> Name:
    """As the ground truth has it, if it does. The detections may have other ids."""
    table, listed = result.truth, images.true_images
    if number not in listed.numbers:
        table, listed = result.detections, images.found_images
    image = listed.ids[int(np.argmax(listed.numbers == number))]
    return table.image_files.get(image, image)


def _figure(
    result: Evaluation,
    name: Name,
    size: Size | None,
    layers: list[Layer],
    photos: ByImageName[Path],
) -> Html:
    contents = []
    if result.truth.format == "3d":
        size = None
    elif paths := photos.entries(name):
        photo = read_photo(min(paths), _PHOTO_SIDE)
        size, contents = (photo.height, photo.width), [_photo(photo)]
    scale = np.array(size[::-1] if size and result.truth.normalized else (1, 1))
    contents += [_layer(layer, scale) for layer in layers[::-1]]
    caption = [element("b", f"{name}, from above" if result.truth.format == "3d" else name)]
    for layer in layers[:3]:
        caption += [
            Html(" &ensp;"),
            element("span", f"{len(layer.table)} {layer.name}", style=f"color:{layer.colour}"),
        ]
    return element(
        "figure",
        element("svg", *contents, viewBox=_frame(layers, size)),
        element("figcaption", *caption),
    )


def worst_images(result: Evaluation, threshold: float, photos: ByImageName[Path]) -> list[Html]:
    """Those with the most false positives and missed objects."""
    found, truth = result._pairing.found, result._pairing.truth
    counts = (scores_of(found.table) >= threshold) & (found.classes >= 0)
    is_missed = result.missed.copy()
    is_missed[result.matches[~counts & (result.matches >= 0)]] = True
    is_false = counts & (result.matches == Evaluation.FALSE)
    errors = np.bincount(np.append(found.images[is_false], truth.images[is_missed]))
    images = common_images(result.detections, result.truth, "empty")
    figures = []
    for number in np.argsort(-errors, kind="stable")[: min(_IMAGES, np.count_nonzero(errors))]:
        rows, objects = np.flatnonzero(counts & (found.images == number)), truth.images == number
        rows = rows[np.argsort(-scores_of(found.table)[rows], kind="stable")]
        layers = by_verdict(
            found.table[rows], result.matches[rows], truth.table[objects & is_missed]
        )
        name, size = _name_of(number, result, images), images.sizes.get(number)
        figures.append(_figure(result, name, size, layers, photos))
    text = f"Detections that score {threshold:g} or more. Point at one for its class and score."
    return [
        element("h3", "The worst images"),
        element("p", text if figures else "No image has a false positive or a missed object."),
        element("div", *figures, kind="images"),
    ]
