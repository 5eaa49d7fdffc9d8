"""Mean average precision."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from npuops import _core
from npuops._docstrings import documented
from npuops._evaluation.moving import moved
from npuops._evaluation.names import Name, class_key, common_keys, distinct, image_key, numbered
from npuops._evaluation.objects import Objects, boxes_of, check_is_table, how_written, replaced
from npuops._evaluation.report import Evaluation, Matched
from npuops._evaluation.tiles import is_tile
from npuops._geometry.boxes import BoxSet
from npuops._geometry.convert import box_bounds
from npuops._inputs.arguments import as_choice, as_integer, as_number
from npuops._inputs.arrays import FLOAT64, as_array, packed, working_dtype
from npuops._types import Array, ArrayLike, Indices, Mask

_LARGEST_FRACTION = 2


@dataclass(slots=True)
class Side:
    """npuops::Objects, for the binding."""

    boxes: BoxSet
    images: Array
    classes: Array
    areas: Array | None


def _side(table: Objects, name: str, images: Array, classes: Array) -> Side:
    areas = None if table.areas is None else packed(table.areas, FLOAT64)
    return Side(boxes_of(table, name), images, classes, areas)


def _in_pixels(found: Objects, images: Indices, truth: Objects, known_images: Indices) -> Objects:
    """Where only one table is known to hold fractions. Detections can borrow the truth's sizes."""
    other = truth if found.normalized else found
    if box_bounds(other.shapes, **how_written(other)).max(initial=0) <= _LARGEST_FRACTION:
        return found
    sizes = dict(
        zip(
            known_images.tolist(),
            map(truth.image_sizes.get, truth.all_images.tolist()),
            strict=True,
        )
    )
    factors = [sizes.get(number, (1, 1)) for number in images.tolist()]  # the rest match nothing
    if truth.normalized or None in factors:
        fractions, pixels = ("detections", "truth")[:: 1 if found.normalized else -1]
        raise ValueError(
            f"the shapes of the {fractions} are fractions, and those of the {pixels} pixels; "
            "read the YOLO files with image_sizes."
        )
    widths_first = np.array(factors, float).reshape(-1, 2)[:, ::-1]
    shapes = moved(found, 0 * widths_first, np.multiply, widths_first)
    return replaced(found, shapes=shapes, normalized=False)


def _check_numbering(found: Objects, truth: Objects, own: list[Name], known: list[Name]) -> None:
    """YOLO counts its classes from 0, and COCO's ids may be any numbers."""
    crossing = found.file_format, truth.file_format
    if crossing == ("yolo", "coco") and truth.names and not found.names and own:
        raise ValueError("YOLO's classes need not be numbered as the truth's ids are. Pass names.")
    if crossing != ("coco", "yolo") or not own or isinstance(own[0], str):
        return
    numbers = set(found.names or truth.names or known)
    if not numbers.issuperset(own) and (
        found.names or truth.names or (0 in known and 0 not in own)
    ):
        raise ValueError(
            f"the detections have the id {max(set(own) - numbers)}, which is no class of the "
            "truth, so "
            "they are numbered otherwise. Give them names for their own ids, as `npuops convert "
            "--to coco --names` does."
        )


def _images(found: Objects, truth: Objects, policy: str) -> tuple[Indices, Indices, Mask]:
    """A number for the image of each detection, and for each of the truth's `all_images`, with
    which it rises; and the detections to be skipped."""
    (own, places), known = distinct(found.images), truth.all_images.tolist()
    own_keys, known_keys = common_keys(
        (own, known), (found.image_files, truth.image_files), image_key
    )
    numbers: dict[object, int] = {}
    of_truth = numbered(known_keys, numbers)
    count = len(numbers)
    of_names = numbered(own_keys, numbers)
    unknown = (of_names >= count)[places]
    if unknown.any() and (policy == "error" or unknown.all()):
        name = own[(of_names >= count).argmax()]
        advice = (
            'Pass unknown_images="skip" if only some images are labelled, or "empty" if the others '
            "are backgrounds."
        )
        if is_tile(name) and not is_tile(known[0]):
            advice = "These are tiles; merge them first."
        elif unknown.all():
            advice = 'No image is in both, so neither "skip" nor "empty" would give a score.'
        raise ValueError(
            f"{unknown.sum()} of {len(found)} detections are on {np.sum(of_names >= count)} images "
            f"that the truth does not know, such as {name!r}; it has {known[0]!r}. {advice}"
        )
    return of_names[places], of_truth, unknown & (policy == "skip")


def _classes(found: Objects, truth: Objects) -> tuple[Indices, Indices, list[str | int]]:
    """Each row's class as a number, and the label of each number: the truth's come first."""
    (own, own_places), (known, known_places) = distinct(found.labels), distinct(truth.labels)
    _check_numbering(found, truth, own, known)
    own_keys, known_keys = common_keys((own, known), (found.names, truth.names), class_key)
    if own and set(own_keys).isdisjoint(known_keys):
        mixed = isinstance(own[0], str) != isinstance(known[0], str)
        raise ValueError(
            f"the detections and the truth have no class in common: they have {own[:3]} and "
            f"{known[:3]}." + " Pass names, to say what the numbers stand for." * mixed
        )
    numbers: dict[object, int] = {}
    of_known, of_own = numbered(known_keys, numbers), numbered(own_keys, numbers)
    labels = dict(
        reversed([*zip([*of_known.tolist(), *of_own.tolist()], known + own, strict=True)])
    )
    return of_own[own_places], of_known[known_places], [labels[k] for k in range(len(numbers))]


def _thresholds(value: ArrayLike | None) -> list[float]:
    if value is None:
        return []
    array = as_array(value, "iou_thresholds").ravel()
    if not array.size:
        raise ValueError("iou_thresholds is empty; expected at least one.")
    # A float32 stands for the decimal that was written.
    working_dtype(array.dtype, "iou_thresholds")
    return [as_number(float(str(one)), "one of iou_thresholds") for one in array]


@documented()
def evaluate(
    detections: Objects,
    truth: Objects,
    *,
    protocol: Literal["dota", "voc", "coco"],
    iou_thresholds: ArrayLike | None = None,
    max_detections: int | None = 100,
    unknown_images: Literal["error", "skip", "empty"] = "error",
) -> Evaluation:
    """The mean average precision of detections, by their true overlap with the objects.

    Image names that differ only by an extension are the same, and so are class names that differ
    only by letter case, or by a space for a hyphen. A class without objects is left out.

    Parameters
    ----------
    detections : Objects
        With scores. Equal scores keep their order; under "coco" they go by image first.
    truth : Objects
        In any planar format, if the detections are; or both in "3d".
    protocol : {"dota", "voc", "coco"}
        "dota" is DOTA_devkit's 11-point measure, "voc" the same with the area under the curve, and
        "coco" that of pycocotools.
    iou_thresholds : float or sequence of float, optional
        AP is the mean over these. By default 0.5, and for "coco" 0.5, 0.55, ..., 0.95.
    max_detections : int, optional
        For "coco": only so many of each class in each image count. None lifts the cap.
    unknown_images : {"error", "skip", "empty"}
        For detections on an image that the truth does not know. "skip" leaves them out, as when
        only some images are labelled; "empty" counts them as false, as on backgrounds.

    Returns
    -------
    result : Evaluation
        With `map`, `ap`, `summary`, `curves`, `matches` and `errors`. It prints as a table.

    Raises
    ------
    ValueError
        If the tables have no image or no class in common, or an option is not as described.

    Examples
    --------
    >>> truth = Objects([[0, 0, 4, 2], [10, 0, 14, 2]], "a", "ship")
    >>> found = Objects([[0, 0, 4, 2], [5, 5, 9, 9]], "a", "ship", [0.9, 0.8])
    >>> result = evaluate(found, truth, protocol="voc")
    >>> result.map, result.ap, result.matches
    (0.5, {'ship': 0.5}, array([ 0, -1]))
    """
    check_is_table(detections, "detections")
    check_is_table(truth, "truth")
    code = as_choice(protocol, "protocol", _core.PROTOCOLS)
    as_choice(unknown_images, "unknown_images", dict.fromkeys(["error", "skip", "empty"]))
    cap = None if max_detections is None else as_integer(max_detections, "max_detections")
    if detections.scores is None and len(detections):
        swapped = " The truth has; are the two swapped?" * (truth.scores is not None)
        raise ValueError(f"the detections have no scores.{swapped}")
    if truth.ignore.all():
        raise ValueError("the truth has no object to find, so there is no score.")
    found_images, known_images, skipped = _images(detections, truth, unknown_images)
    places = distinct(np.append(truth.all_images, truth.images))[1][len(known_images) :]
    true_images = known_images[places]
    if truth.normalized != detections.normalized:
        detections = _in_pixels(detections, found_images, truth, known_images)
    found_classes, true_classes, labels = _classes(detections, truth)
    found_classes[skipped] = -1
    true_side = _side(truth, "truth", true_images, true_classes)
    found_side = _side(
        detections if len(detections) else truth[:0], "detections", found_images, found_classes
    )
    scores = np.empty(0) if detections.scores is None else detections.scores
    scores = packed(scores, working_dtype(scores.dtype, "scores"))
    ignore = packed(truth.ignore, np.dtype(bool))
    results = _core.evaluate(
        found_side, scores, true_side, ignore, len(labels), code, _thresholds(iou_thresholds), cap
    )
    sides = (
        Matched(detections, found_images, found_classes),
        Matched(truth, true_images, true_classes),
    )
    return Evaluation(protocol, cap, labels, *sides, *results)
