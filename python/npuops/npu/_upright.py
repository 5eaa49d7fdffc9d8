"""torch_npu's overlaps of upright boxes."""

import importlib
from typing import Any

import numpy as np

from npuops import _core
from npuops._geometry.boxes import BoxSet, as_mode
from npuops._inputs.arguments import as_flag, as_integer
from npuops._inputs.tensors import is_tensor
from npuops._types import Array, ArrayLike, Floats
from npuops.npu._device import result_like, shaped


def upright_set(rows: Array, name: str, format: str, bad_rows: str, negative_sides: str) -> BoxSet:
    rules = _core.BAD_ROWS[bad_rows], _core.NEGATIVE_SIDES[negative_sides]
    return BoxSet(
        np.ascontiguousarray(rows), _core.FORMATS[format], False, True, name, (4,), *rules
    )


def npu_iou(bboxes: ArrayLike, gtboxes: ArrayLike, mode: int = 0) -> Floats:
    """The exact IoU or IoF of upright boxes. The chips add 0.01 to the sides, each in its own way.

    Parameters
    ----------
    bboxes : array_like
        `(N, 4)` rows of `x1, y1, x2, y2`.
    gtboxes : array_like
        `(M, 4)` such rows.
    mode : int
        0 divides by the union, and 1 by the box of `gtboxes`.

    Returns
    -------
    overlap : (M, N) array

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.

    Examples
    --------
    >>> npu_iou([[0, 0, 4, 2], [9, 9, 10, 10]], [[0, 0, 4, 4]])
    array([[0.5, 0. ]], dtype=float32)
    """
    truth, boxes = (
        upright_set(shaped(value, name, "N", 4), name, "xyxy", "padding", "bad")
        for value, name in ((gtboxes, "gtboxes"), (bboxes, "bboxes"))
    )
    measure = as_mode("iof" if as_integer(mode, "mode", 0, 1) else "iou")
    return result_like(bboxes, _core.overlap(truth, boxes, measure, False, None))


def _similarity(
    kind: str, self: Any, gtboxes: Any, trans: bool, is_cross: bool, mode: int
) -> Array:
    if as_integer(mode, "mode") != 0:
        raise ValueError(
            f"mode is {mode}; expected 0, as torch_npu does not say what 1 divides by."
        )
    format, is_cross = (
        "cxcywh" if as_flag(trans, "trans") else "xyxy",
        as_flag(is_cross, "is_cross"),
    )
    has_gradients = (
        is_tensor(self) and is_tensor(gtboxes) and (self.requires_grad or gtboxes.requires_grad)
    )
    a = shaped(self, "self", 4, "N", only_indices=has_gradients)
    b = shaped(gtboxes, "gtboxes", 4, "M" if is_cross else a.shape[1], only_indices=has_gradients)
    a, b = (self, gtboxes) if has_gradients else (a, b)
    rows = a.T[None], b.T[:, None] if is_cross else b.T[None]
    if has_gradients:
        losses = importlib.import_module("npuops.torch").box_loss(*rows, kind=kind, format=format)
        result: Array = (1 - losses).to(self.dtype)
    else:
        first, second = (
            upright_set(x, "self", format, "nan", "by size") for x in np.broadcast_arrays(*rows)
        )
        result = result_like(
            self, 1 - _core.box_loss(first, second, _core.LOSSES[kind], None, None)
        )
    return result.T if kind == "giou" and not is_cross else result


def npu_giou(
    self: ArrayLike, gtboxes: ArrayLike, trans: bool = False, is_cross: bool = False, mode: int = 0
) -> Floats:
    """The generalized IoU.

    Parameters
    ----------
    self : array_like
        `(4, N)`: each column is a box.
    gtboxes : array_like
        `(4, M)`.
    trans : bool
        Boxes are `cx, cy, w, h` instead of `x1, y1, x2, y2`.
    is_cross : bool
        Compare every box with every box of `gtboxes`. Otherwise columns are paired.
    mode : int
        Must be 0.

    Returns
    -------
    similarity : array
        `(N, 1)`, or with `is_cross` `(M, N)`. It has gradients, as in `npuops.torch.box_loss`.

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.

    Examples
    --------
    >>> npu_giou([[0], [0], [4], [3]], [[4], [0], [8], [3]]).round(2)
    array([[0.]], dtype=float32)
    """
    return _similarity("giou", self, gtboxes, trans, is_cross, mode)


def npu_diou(
    self: ArrayLike, gtboxes: ArrayLike, trans: bool = False, is_cross: bool = False, mode: int = 0
) -> Floats:
    """The distance IoU.

    Parameters
    ----------
    self : array_like
        `(4, N)`: each column is a box.
    gtboxes : array_like
        `(4, M)`.
    trans : bool
        Boxes are `cx, cy, w, h` instead of `x1, y1, x2, y2`.
    is_cross : bool
        Compare every box with every box of `gtboxes`. Otherwise columns are paired.
    mode : int
        Must be 0.

    Returns
    -------
    similarity : array
        `(1, N)`, or with `is_cross` `(M, N)`. It has gradients, as in `npuops.torch.box_loss`.

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.

    Examples
    --------
    >>> npu_diou([[0], [0], [4], [3]], [[4], [0], [8], [3]]).round(2)
    array([[-0.22]], dtype=float32)
    """
    return _similarity("diou", self, gtboxes, trans, is_cross, mode)


def npu_ciou(
    self: ArrayLike,
    gtboxes: ArrayLike,
    trans: bool = False,
    is_cross: bool = True,
    mode: int = 0,
    atan_sub_flag: bool = False,
) -> Floats:
    """The complete IoU.

    Parameters
    ----------
    self : array_like
        `(4, N)`: each column is a box.
    gtboxes : array_like
        `(4, M)`.
    trans : bool
        Boxes are `cx, cy, w, h` instead of `x1, y1, x2, y2`.
    is_cross : bool
        Compare every box with every box of `gtboxes`. Otherwise columns are paired.
    mode : int
        Must be 0.
    atan_sub_flag : bool
        Has no effect on the result.

    Returns
    -------
    similarity : array
        `(1, N)`, or with `is_cross` `(M, N)`. It has gradients, as in `npuops.torch.box_loss`.

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.

    Examples
    --------
    >>> npu_ciou([[0], [0], [4], [3]], [[4], [0], [8], [3]]).round(2)
    array([[-0.22]], dtype=float32)
    """
    as_flag(atan_sub_flag, "atan_sub_flag")
    return _similarity("ciou", self, gtboxes, trans, is_cross, mode)
