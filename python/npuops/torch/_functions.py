"""The public functions: their arguments, and the choice of a back end."""

import warnings
from typing import Any, Literal, TypeAlias

from npuops import _core
from npuops._detection.suppression import as_limit, cast_threshold
from npuops._geometry.boxes import as_mode, cuboid_format
from npuops._geometry.formats import (
    BATCHES,
    DEFAULT_BY_COLUMNS,
    EACH,
    NAMES,
    axes_of,
    format_pair,
    layout_of,
)
from npuops._inputs.arguments import as_choice, as_flag, as_number
from npuops._inputs.tensors import array_dtype, check_is_dense, check_no_tangent
from npuops._types import Format, Formats, Mode
from npuops.torch import _boxes, _operators
from npuops.torch._overlap import Overlap
from npuops.torch._penalties import penalty
from npuops.torch._torch import Tensor, is_recording, result_dtype, torch

Backend: TypeAlias = Literal["native", "portable"] | None
_BACKENDS = dict.fromkeys([None, "native", "portable"])
_REDUCTIONS = dict.fromkeys(["none", "mean", "sum"])


def _check_tensors(**arguments: Any) -> None:
    for name, value in arguments.items():
        if not isinstance(value, torch.Tensor):
            raise TypeError(f"{name} is a {type(value).__name__}; expected a torch.Tensor.")
        check_is_dense(value, name)
        check_no_tangent(value, name)
        if value.is_complex():
            raise TypeError(f"{name} has dtype {value.dtype}; expected a real one.")


def _format_of(x: Tensor, name: str, format: Any, leading: str = BATCHES) -> str:
    shape = tuple(x.shape)
    is_rows = len(shape) == 2 and type(shape[1]) is int and format is None
    if is_rows and shape[1] in DEFAULT_BY_COLUMNS:
        return str(NAMES[DEFAULT_BY_COLUMNS[shape[1]]])
    if torch.jit.is_tracing():  # there each extent is a tensor, and warns when it is read
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            shape = tuple(map(int, shape))
    elif is_recording():  # the counts stay symbolic
        rank = len(axes_of(shape)) if x.ndim > 1 else 0
        shape = (3,) * rank + tuple(int(extent) for extent in shape[rank:])
    found: str = NAMES[layout_of(shape, name, format, leading)[1]]
    return found


def _is_portable(backend: Any, formats: tuple[str, ...], first: Tensor, second: Tensor) -> bool:
    as_choice(backend, "backend", _BACKENDS)
    if first.device != second.device:
        raise TypeError(
            f"the tensors are on {first.device} and {second.device}; expected one device."
        )
    if backend == "portable" and "corners" in formats:
        raise ValueError('backend="portable" takes no corners; leave backend out, to use the CPU.')
    return backend == "portable" or (
        backend is None and not first.is_cpu and "corners" not in formats
    )


def _on_cpu(x: Tensor) -> Tensor:
    return x if x.is_cpu or x.is_meta else x.cpu()


def _beside(x: Tensor, result: Tensor) -> Tensor:
    return result if x.is_cpu else result.to(x.device)


def _as_rows(x: Tensor, format: str, *others: Tensor) -> Tensor:
    """In float32, unless a tensor is float64."""
    rows = x.to(result_dtype(x.dtype, *[other.dtype for other in others]))
    return (
        rows.reshape(0, _core.COLUMNS[_core.FORMATS[format]])
        if x.ndim == 1 and x.shape[0] == 0
        else rows
    )


def _portable(
    a: Tensor,
    b: Tensor,
    formats: tuple[str, str],
    mode: str,
    aligned: bool,
    degrees: bool,
    clockwise: bool,
    kind: str | None = None,
) -> Tensor:
    """The overlap, or with `kind` that loss."""
    if (formats[0] == "3d") != (formats[1] == "3d"):
        raise ValueError(
            f"the formats are {formats}; expected two that have areas, or two that have volumes."
        )
    a, b = _as_rows(a, formats[0], b), _as_rows(b, formats[1], a)
    if not is_recording():
        _core.overlap_shape(a.shape[:-1], b.shape[:-1], aligned)
    if not aligned:
        a, b = a.unsqueeze(-2), b.unsqueeze(-3)
    a, b = a[(None,) * (b.ndim - a.ndim)], b[(None,) * (a.ndim - b.ndim)]
    good = _boxes.is_finite(a) & _boxes.is_finite(b)
    with_angle = formats[0] not in _boxes.UPRIGHT or formats[1] not in _boxes.UPRIGHT
    a, b = (
        _boxes.as_columns(a, formats[0], clockwise, with_angle),
        _boxes.as_columns(b, formats[1], clockwise, with_angle),
    )
    forms = _boxes.form_of(formats[0], degrees), _boxes.form_of(formats[1], degrees)
    iou = Overlap.apply(a, b, good, mode, forms)
    if kind is None or kind == "iou":
        return iou if kind is None else 1 - iou
    a, b = torch.where(good.unsqueeze(-1), a, 0), torch.where(good.unsqueeze(-1), b, 0)
    return 1 - iou + penalty(kind, a.unbind(-1), b.unbind(-1), forms, torch.where(good, iou, 0))


def box_iou(
    a: Tensor,
    b: Tensor,
    *,
    format: Formats = None,
    backend: Backend = None,
    mode: Mode = "iou",
    aligned: bool = False,
    degrees: bool = False,
    clockwise: bool = True,
) -> Tensor:
    """`npuops.box_iou` with exact gradients to both inputs.

    The gradient is 0 where shapes share nothing. Where edges coincide it is the mean of the two
    one-sided derivatives. There is no second derivative.

    Parameters
    ----------
    a : Tensor
        N shapes: `(..., N, columns)` boxes or `(..., N, P, 2)` corners. See `format`.
    b : Tensor
        K shapes. The leading axes of `a` and `b` broadcast.
    format : str or pair of str, optional
        How the shapes are written, as in `npuops.box_iou`.
    backend : {"native", "portable"}, optional
        "native" runs the C++ kernels, through the CPU. "portable" uses only torch's own operators,
        on the tensors' device, and takes all formats but "corners". By default "native" on the CPU
        and for corners, else "portable".
    mode : {"iou", "iof", "ios"}
        Divide the intersection by the union, by the shape of `a`, or by the smaller shape.
    aligned : bool
        Pair the rows, which gives `(..., N)` instead of `(..., N, K)`.
    degrees : bool
        Angles are in degrees instead of radians.
    clockwise : bool
        Angles turn clockwise in an image: the width runs along `(cos angle, sin angle)`.

    Returns
    -------
    overlap : Tensor
        Float64 if an input is, else float32. NaN for a row that is not finite.

    Raises
    ------
    TypeError
        If an argument is not a dense tensor, or the tensors are on different devices.
    ValueError
        If a shape or an option is not as described. The message names the argument.

    Examples
    --------
    >>> a = torch.tensor([[1.0, 0, 4, 2, 0]], requires_grad=True)
    >>> box_iou(a, torch.tensor([[0.0, 0, 4, 2, 0]]), aligned=True).backward()
    >>> a.grad[0, 0]
    tensor(-0.3200)
    """
    _check_tensors(a=a, b=b)
    as_mode(mode)
    format_a, format_b = format_pair(format)
    formats = _format_of(a, "a", format_a), _format_of(b, "b", format_b)
    options = (
        mode,
        as_flag(aligned, "aligned"),
        as_flag(degrees, "degrees"),
        as_flag(clockwise, "clockwise"),
    )
    if _is_portable(backend, formats, a, b):
        return _portable(a, b, formats, *options)
    return _beside(a, _operators.box_iou(_on_cpu(a), _on_cpu(b), *options, *formats))


def box_iou_3d(
    a: Tensor,
    b: Tensor,
    *,
    backend: Backend = None,
    mode: Mode = "iou",
    aligned: bool = False,
    bev: bool = False,
    degrees: bool = False,
    clockwise: bool = True,
) -> Tensor:
    """`npuops.box_iou_3d` with the gradients of `box_iou`.

    Parameters
    ----------
    a : Tensor
        `(..., N, 7)` rows of `cx, cy, cz, dx, dy, dz, yaw`. `cz` is the middle of the box, and
        `yaw` turns it about the z axis.
    b : Tensor
        `(..., K, 7)` such rows. The leading axes of `a` and `b` broadcast.
    backend : {"native", "portable"}, optional
        As in `box_iou`.
    mode : {"iou", "iof", "ios"}
        Divide the intersection by the union, by the shape of `a`, or by the smaller shape.
    aligned : bool
        Pair the rows, which gives `(..., N)` instead of `(..., N, K)`.
    bev : bool
        Compare the areas seen from above, instead of the volumes.
    degrees : bool
        Angles are in degrees instead of radians.
    clockwise : bool
        Angles turn clockwise in an image: the width runs along `(cos angle, sin angle)`.

    Returns
    -------
    overlap : Tensor

    Raises
    ------
    TypeError, ValueError
        As in `box_iou`.

    Examples
    --------
    >>> a = torch.tensor([[0.0, 0, 1, 4, 2, 4, 0]], requires_grad=True)
    >>> box_iou_3d(a, torch.tensor([[0.0, 0, 0, 4, 2, 4, 0]]), aligned=True).backward()
    >>> a.grad[0, 2]
    tensor(-0.3200)
    """
    format: Any = cuboid_format(bev)
    return box_iou(
        a,
        b,
        format=format,
        backend=backend,
        mode=mode,
        aligned=aligned,
        degrees=degrees,
        clockwise=clockwise,
    )


def _paired(pred: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    if not torch.jit.is_tracing() and pred.shape == target.shape:
        return pred, target
    axes_p, axes_t = axes_of(pred.shape), axes_of(target.shape)
    if axes_p == axes_t:
        return pred, target
    axes = (
        torch.broadcast_shapes(axes_p, axes_t)
        if is_recording()
        else _core.overlap_shape(axes_p, axes_t, True)
    )
    return pred.expand(*axes, *pred.shape[len(axes_p) :]), target.expand(
        *axes, *target.shape[len(axes_t) :]
    )


def box_loss(
    pred: Tensor,
    target: Tensor,
    *,
    kind: Literal["iou", "giou", "diou", "ciou"] = "iou",
    reduction: Literal["none", "mean", "sum"] = "none",
    format: Formats = None,
    backend: Backend = None,
    degrees: bool = False,
    clockwise: bool = True,
) -> Tensor:
    """`1 - IoU` (or GIoU, DIoU, CIoU) for each pair, with exact gradients to both inputs.

    Parameters
    ----------
    pred : Tensor
        Shapes, as in `box_iou`.
    target : Tensor
        One for each. The leading axes broadcast.
    kind : {"iou", "giou", "diou", "ciou"}
        "iou" has no gradient while the shapes lie apart; the others have. "giou" encloses upright
        boxes in an upright box, and other shapes in their convex hull; cuboids in their hull from
        above, over both their heights. "diou" divides the squared distance of the centres by the
        squared diagonal of both shapes' upright bounds. "ciou" is for upright boxes.
    reduction : {"none", "mean", "sum"}
        The mean of no pairs is 0.
    format : str or pair of str, optional
        How the shapes are written, as in `npuops.box_iou`.
    backend : {"native", "portable"}, optional
        As in `box_iou`.
    degrees : bool
        Angles are in degrees instead of radians.
    clockwise : bool
        Angles turn clockwise in an image: the width runs along `(cos angle, sin angle)`.

    Returns
    -------
    loss : Tensor
        NaN for a pair with a row that is not finite, as is its gradient unless it is masked out.

    Raises
    ------
    TypeError, ValueError
        As in `box_iou`.

    Examples
    --------
    >>> pred = torch.tensor([[8.0, 0, 4, 2, 0]], requires_grad=True)
    >>> loss = box_loss(pred, torch.tensor([[0.0, 0, 4, 2, 0]]), kind="giou", reduction="mean")
    >>> loss.backward()
    >>> loss.detach(), pred.grad[0, 0]
    (tensor(1.3333), tensor(0.0556))
    """
    _check_tensors(pred=pred, target=target)
    as_choice(kind, "kind", _core.LOSSES)
    as_choice(reduction, "reduction", _REDUCTIONS)
    format_p, format_t = format_pair(format)
    formats = _format_of(pred, "pred", format_p), _format_of(target, "target", format_t)
    angles = as_flag(degrees, "degrees"), as_flag(clockwise, "clockwise")
    if kind == "ciou" and not (formats[0] in _boxes.UPRIGHT and formats[1] in _boxes.UPRIGHT):
        raise ValueError('kind "ciou" is for upright boxes; for other shapes pass "diou".')
    if _is_portable(backend, formats, pred, target):
        losses = _portable(pred, target, formats, "iou", True, *angles, kind)
    else:
        losses = _beside(
            pred,
            _operators.box_loss(*_paired(_on_cpu(pred), _on_cpu(target)), kind, *angles, *formats),
        )
    if reduction == "none":
        return losses
    return losses.mean() if reduction == "mean" and losses.numel() > 0 else losses.sum()


def box_corners(
    boxes: Tensor, *, format: Format = None, degrees: bool = False, clockwise: bool = True
) -> Tensor:
    """`npuops.box_corners` with gradients, on any device.

    Parameters
    ----------
    boxes : Tensor
        One box, or any array of them. See `format`.
    format : str, optional
        How the shapes are written, as in `npuops.box_iou`.
    degrees : bool
        Angles are in degrees instead of radians.
    clockwise : bool
        Angles turn clockwise in an image: the width runs along `(cos angle, sin angle)`.

    Returns
    -------
    corners : Tensor

    Raises
    ------
    TypeError, ValueError
        As in `box_iou`.

    Examples
    --------
    >>> box_corners(torch.tensor([5.0, 3, 4, 2, 90]), degrees=True).tolist()
    [[6.0, 1.0], [6.0, 5.0], [4.0, 5.0], [4.0, 1.0]]
    """
    _check_tensors(boxes=boxes)
    found = _format_of(boxes, "boxes", format, EACH)
    rows, angles = (
        _as_rows(boxes, found),
        (as_flag(degrees, "degrees"), as_flag(clockwise, "clockwise")),
    )
    if found == "corners":
        return rows.unflatten(-1, (4, 2)) if rows.shape[-1] == 8 else rows
    return _boxes.corners_of(rows, found, *angles)


def box_contains(
    shapes: Tensor,
    points: Tensor,
    *,
    format: Format = None,
    backend: Backend = None,
    degrees: bool = False,
    clockwise: bool = True,
) -> Tensor:
    """`npuops.box_contains` on any device. A row that is not finite holds nothing.

    Parameters
    ----------
    shapes : Tensor
        N shapes, as in `box_iou`. One without area holds nothing.
    points : Tensor
        `(M, 2)`, or `(M, 3)` for "3d". Further columns are ignored. A point on the border is
        inside, and a NaN point is in nothing.
    format : str, optional
        How the shapes are written, as in `npuops.box_iou`.
    backend : {"native", "portable"}, optional
        As in `box_iou`.
    degrees : bool
        Angles are in degrees instead of radians.
    clockwise : bool
        Angles turn clockwise in an image: the width runs along `(cos angle, sin angle)`.

    Returns
    -------
    inside : (..., N, M) bool Tensor

    Raises
    ------
    TypeError, ValueError
        As in `box_iou`.

    Examples
    --------
    >>> box_contains(torch.tensor([[0, 0, 4, 2]]), torch.tensor([[1, 1], [5, 1]]))
    tensor([[ True, False]])
    """
    _check_tensors(shapes=shapes, points=points)
    found = _format_of(shapes, "shapes", format)
    angles = as_flag(degrees, "degrees"), as_flag(clockwise, "clockwise")
    if points.ndim < 2 or points.shape[-1] < 2 + (found == "3d"):
        raise ValueError(
            f"points has shape {tuple(points.shape)}; expected (..., M, {2 + (found == '3d')})."
        )
    shapes, points = shapes.detach(), points.detach()
    if _is_portable(backend, (found,), shapes, points):
        rows = _as_rows(shapes, found, points)
        return _boxes.contains(rows, points.to(rows.dtype), found, *angles)
    return _beside(
        shapes, _operators.box_contains(_on_cpu(shapes), _on_cpu(points), found, *angles)
    )


def nms(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    *,
    format: Format = None,
    labels: Tensor | None = None,
    score_threshold: float | None = None,
    max_output: int | None = None,
    mode: Mode = "iou",
    degrees: bool = False,
    clockwise: bool = True,
) -> Tensor:
    """`npuops.nms` as an operator whose output length depends on the data.

    It runs on the CPU, and answers on the boxes' device. A row that is not finite, or whose score
    is NaN, is left out.

    Parameters
    ----------
    boxes : Tensor
        One image's N shapes, as in `box_iou`, without leading axes.
    scores : Tensor
        One score for each shape. Shapes are ranked by falling score, and ties by rising index.
    iou_threshold : float
        In [0, 1]. A shape is dropped when its overlap with a kept one exceeds this by more than
        1e-12.
    format : str, optional
        How the shapes are written, as in `npuops.box_iou`.
    labels : Tensor, optional
        One integer for each shape. Only shapes of equal label suppress each other.
    score_threshold : float, optional
        Only rows with `scores >= score_threshold` take part.
    max_output : int, optional
        Return at most this many, those with the highest scores.
    mode : {"iou", "iof", "ios"}
        Divide the intersection by the union, by the shape that may be dropped, or by the smaller.
    degrees : bool
        Angles are in degrees instead of radians.
    clockwise : bool
        Angles turn clockwise in an image: the width runs along `(cos angle, sin angle)`.

    Returns
    -------
    keep : int64 Tensor

    Raises
    ------
    TypeError, ValueError
        As in `box_iou`.

    Examples
    --------
    >>> nms(torch.tensor([[0, 0, 4, 2, 0], [0, 0, 4, 2, 0.1]]), torch.tensor([0.8, 0.9]), 0.5)
    tensor([1])
    """
    _check_tensors(boxes=boxes, scores=scores, **({} if labels is None else {"labels": labels}))
    as_mode(mode)
    found = _format_of(boxes, "boxes", format)
    scores, labels = _on_cpu(scores.detach()), None if labels is None else _on_cpu(labels.detach())
    if not torch.compiler.is_compiling():  # there a number may be symbolic
        iou_threshold, max_output = as_number(iou_threshold, "iou_threshold"), as_limit(max_output)
        if score_threshold is not None:
            # The operator takes a Python float, which would be rounded to narrow scores.
            score_threshold = float(cast_threshold(score_threshold, array_dtype(scores.dtype)))
            scores = scores.double() if scores.is_floating_point() else scores
    options = mode, as_flag(degrees, "degrees"), as_flag(clockwise, "clockwise"), found
    keep = _operators.nms(
        _on_cpu(boxes.detach()),
        scores,
        iou_threshold,
        labels,
        score_threshold,
        max_output,
        *options,
    )
    return _beside(boxes, keep)
