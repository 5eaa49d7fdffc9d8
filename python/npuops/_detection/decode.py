"""From a detector's head to final detections."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from npuops import _core
from npuops._detection.suppression import as_limit, cast_threshold
from npuops._inputs.arguments import as_choice, as_flag, as_integer, as_number
from npuops._inputs.arrays import as_array, cast, element_code, like, working_dtype
from npuops._inputs.labels import as_labels
from npuops._types import ArrayLike, DType, Floats, Indices


class Decoded(NamedTuple):
    """The detections of one image, best first, from `decode_boxes` or `decode_obb`."""

    boxes: Floats
    scores: Floats
    labels: Indices


@dataclass(slots=True)
class Decoding:
    """npuops::DecodeOptions, for the binding."""

    layout: int | None
    score_threshold: float
    iou_threshold: float
    max_output: int | None
    agnostic: bool
    degrees: bool
    clockwise: bool
    classes: list[int] | None
    multi_label: bool
    input_size: list[float] | None
    image_sizes: list[list[float]]
    normalized: bool


def _sizes(value: Any, name: str, several: bool) -> list[list[float]]:
    array = as_array(value, name)
    if array.shape[-1:] != (2,) or array.ndim > 1 + several:
        expected = "(h, w), or one such pair an image" if several else "(h, w)"
        raise ValueError(f"{name} has shape {array.shape}; expected {expected}.")
    sizes: list[list[float]] = cast(array, working_dtype(array.dtype, name)).reshape(-1, 2).tolist()
    return sizes


def _classes(value: Any) -> list[int]:
    labels = as_labels(list(value) if isinstance(value, (set, frozenset)) else value, "classes")
    if labels.dtype.kind in "Ub" and labels.size:
        raise TypeError(f"classes is {value!r}; expected the numbers of classes.")
    return [as_integer(label, "classes") for label in labels.ravel().tolist()]


def read_decoding(
    dtype: DType,
    layout: Any = None,
    score_threshold: Any = 0.25,
    iou_threshold: Any = 0.45,
    max_output: Any = 300,
    agnostic: Any = False,
    classes: Any = None,
    multi_label: Any = False,
    input_size: Any = None,
    image_size: Any = None,
    normalized: Any = False,
    degrees: Any = False,
    clockwise: Any = True,
) -> Decoding:
    return Decoding(
        None if layout is None else as_choice(layout, "layout", _core.LAYOUTS),
        float(cast_threshold(score_threshold, dtype)),
        as_number(iou_threshold, "iou_threshold"),
        as_limit(max_output),
        as_flag(agnostic, "agnostic"),
        as_flag(degrees, "degrees"),
        as_flag(clockwise, "clockwise"),
        None if classes is None else _classes(classes),
        as_flag(multi_label, "multi_label"),
        None if input_size is None else _sizes(input_size, "input_size", False)[0],
        [] if image_size is None else _sizes(image_size, "image_size", True),
        as_flag(normalized, "normalized"),
    )


def _decode(head: Any, rotated: bool, *options: Any) -> list[Decoded]:
    array = as_array(head, "head")
    code, dtype = element_code(array.dtype, "head"), working_dtype(array.dtype, "head")
    call = read_decoding(array.dtype, *options)
    return [
        Decoded(
            like(head, cast(boxes, dtype).reshape(-1, 5 if rotated else 4)),
            like(head, cast(scores, dtype)),
            like(head, labels),
        )
        for boxes, scores, labels in _core.decode(array, code, call, rotated)
    ]


def decode_obb(
    head: ArrayLike,
    *,
    layout: Literal["channels", "anchors", "final"] | None = None,
    score_threshold: float = 0.25,
    iou_threshold: float = 0.45,
    max_output: int | None = 300,
    agnostic: bool = False,
    classes: ArrayLike | None = None,
    multi_label: bool = False,
    input_size: ArrayLike | None = None,
    image_size: ArrayLike | None = None,
    normalized: bool = False,
    degrees: bool = False,
    clockwise: bool = True,
) -> list[Decoded]:
    """The final detections in the output of a YOLO-OBB export.

    Each anchor takes its best class, and those that pass go through `nms` within their class.
    A negative side counts by its size.

    Parameters
    ----------
    head : array_like
        `(B, 4 + C + 1, A)`: `cx, cy, w, h`, C class scores and the angle, for A anchors. Or final
        rows, `(B, K, 7)`: `cx, cy, w, h, score, class, angle`. It is read in place.
    layout : {"channels", "anchors", "final"}, optional
        "channels" is a raw head, and "anchors" the same transposed. "final" is what end-to-end and
        `nms=True` exports give; its rows are filtered and sorted, not suppressed. By default
        "final" if the last axis fits and the class column holds only whole numbers, else
        "channels".
    score_threshold : float
        Only anchors with `score >= score_threshold` take part.
    iou_threshold : float
        In [0, 1]. A shape is dropped when its overlap with a kept one exceeds this by more than
        1e-12.
    max_output : int, optional
        Return at most this many for each image, those with the highest scores.
    agnostic : bool
        Let boxes of different classes suppress each other.
    classes : int or sequence of int, optional
        Keep only these labels.
    multi_label : bool
        Give a detection for each class that passes the threshold, not only for an anchor's best.
    input_size : (h, w), optional
        The size that the network takes. `image_size` and `normalized` need it.
    image_size : (h, w) or (B, 2), optional
        The size of the original image, or of each. Boxes then come in its pixels: a centred
        letterbox is undone as Ultralytics does it, and upright boxes are clipped to the image.
    normalized : bool
        The head gives x and w as fractions of the input's width, and y and h of its height.
    degrees : bool
        Angles are in degrees instead of radians.
    clockwise : bool
        Angles turn clockwise in an image: the width runs along `(cos angle, sin angle)`.

    Returns
    -------
    images : list of (boxes, scores, labels)
        Best score first. Boxes are `(N, 5)` rows of `cx, cy, w, h, angle`.

    Raises
    ------
    TypeError
        If an argument is of the wrong type, or an array of an unusable dtype or on another device.
    ValueError
        If the head fits no layout or looks transposed, a score is NaN, or a box that passes the
        threshold is not finite. The message names the anchor. Also if the array looks like the
        head of another task or family, such as a segment model's or YOLOv5's, or holds logits or
        quantised values. The message then says what it looks like.

    Examples
    --------
    >>> anchors = [[50, 50, 40, 20, 0.1, 0.9, 0.0], [51, 50, 40, 20, 0.2, 0.8, 0.0]]
    >>> [image] = decode_obb([anchors], layout="anchors")
    >>> image.boxes, image.scores, image.labels
    (array([[50., 50., 40., 20.,  0.]]), array([0.9]), array([1]))
    """
    choice = layout, score_threshold, iou_threshold, max_output, agnostic, classes, multi_label
    return _decode(head, True, *choice, input_size, image_size, normalized, degrees, clockwise)


def decode_boxes(
    head: ArrayLike,
    *,
    layout: Literal["channels", "anchors", "final"] | None = None,
    score_threshold: float = 0.25,
    iou_threshold: float = 0.45,
    max_output: int | None = 300,
    agnostic: bool = False,
    classes: ArrayLike | None = None,
    multi_label: bool = False,
    input_size: ArrayLike | None = None,
    image_size: ArrayLike | None = None,
    normalized: bool = False,
) -> list[Decoded]:
    """As `decode_obb`, for a YOLO export with upright boxes.

    Parameters
    ----------
    head : array_like
        `(B, 4 + C, A)`: `cx, cy, w, h` and C class scores, for A anchors. Or final rows,
        `(B, K, 6)`: `x1, y1, x2, y2, score, class`. It is read in place.
    layout : {"channels", "anchors", "final"}, optional
        As in `decode_obb`.
    score_threshold : float
        Only anchors with `score >= score_threshold` take part.
    iou_threshold : float
        In [0, 1]. A shape is dropped when its overlap with a kept one exceeds this by more than
        1e-12.
    max_output : int, optional
        Return at most this many for each image, those with the highest scores.
    agnostic : bool
        Let boxes of different classes suppress each other.
    classes : int or sequence of int, optional
        Keep only these labels.
    multi_label : bool
        Give a detection for each class that passes the threshold, not only for an anchor's best.
    input_size : (h, w), optional
        The size that the network takes. `image_size` and `normalized` need it.
    image_size : (h, w) or (B, 2), optional
        As in `decode_obb`.
    normalized : bool
        The head gives x and w as fractions of the input's width, and y and h of its height.

    Returns
    -------
    images : list of (boxes, scores, labels)
        Best score first. Boxes are `(N, 4)`, in "xyxy".

    Raises
    ------
    TypeError, ValueError
        As in `decode_obb`.

    Examples
    --------
    >>> head = [[[320], [320], [100], [50], [0.1], [0.9]]]
    >>> [image] = decode_boxes(head, input_size=(640, 640), image_size=(720, 1280))
    >>> image.boxes, image.scores, image.labels
    (array([[540., 310., 740., 410.]]), array([0.9]), array([1]))
    """
    choice = layout, score_threshold, iou_threshold, max_output, agnostic, classes, multi_label
    return _decode(head, False, *choice, input_size, image_size, normalized)
