# Written by scripts/write-stubs.
"""torch_npu's operators on the CPU, with the same names, argument order and defaults.

Angles are degrees, clockwise. A box with a side <= 0 or a value that is not finite is padding: it
overlaps nothing. npuops is not affiliated with Huawei."""

from collections.abc import Mapping, Sequence
from typing import Any, Generic, Literal, NamedTuple, TypeVar, overload

import numpy as np

from npuops._types import *

from npuops.npu._reductions import NpuExtremes as NpuExtremes
__all__ = ['NpuExtremes', 'argmax', 'argmin', 'npu_batch_nms', 'npu_bounding_box_decode', 'npu_bounding_box_encode', 'npu_ciou', 'npu_diou', 'npu_giou', 'npu_iou', 'npu_max', 'npu_min', 'npu_nms_rotated', 'npu_nms_v4', 'npu_roi_align', 'npu_rotated_box_decode', 'npu_rotated_box_encode', 'npu_rotated_iou', 'npu_rotated_overlaps', 'reduce_var']

_Tensor = TypeVar("_Tensor", bound=TensorLike)

class _TensorNpuExtremes(NamedTuple, Generic[_Tensor]):
    values: _Tensor
    indices: _Tensor

@overload
def npu_bounding_box_decode(rois: _Tensor, deltas: ArrayLike, means0: float, means1: float, means2: float, means3: float, stds0: float, stds1: float, stds2: float, stds3: float, max_shape: Sequence[int], wh_ratio_clip: float) -> _Tensor:
    r"""The inverse of `npu_bounding_box_encode`, within an image.

    Parameters
    ----------
    rois : array_like
        `(N, 4)` anchors.
    deltas : array_like
        The offsets from each.
    means0 : float
        The mean of the offsets in x.
    means1 : float
        The mean of the offsets in y.
    means2 : float
        The mean of the offsets in w.
    means3 : float
        The mean of the offsets in h.
    stds0 : float
        The standard deviation of the offsets in x.
    stds1 : float
        The standard deviation of the offsets in y.
    stds2 : float
        The standard deviation of the offsets in w.
    stds3 : float
        The standard deviation of the offsets in h.
    max_shape : (h, w)
        Corners are clipped to the pixels of an image of this size.
    wh_ratio_clip : float
        A side is scaled by no less than this, and by no more than its inverse.

    Returns
    -------
    boxes : (N, 4) array

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.

    Examples
    --------
    >>> scales = 0, 0, 0, 0, 0.1, 0.1, 0.2, 0.2
    >>> npu_bounding_box_decode([[0, 0, 3, 1]], [[5, 0, 0, 0]], *scales, (9, 5), 0.016)
    array([[2., 0., 4., 1.]], dtype=float32)
    """
@overload
def npu_bounding_box_decode(rois: ArrayLike, deltas: ArrayLike, means0: float, means1: float, means2: float, means3: float, stds0: float, stds1: float, stds2: float, stds3: float, max_shape: Sequence[int], wh_ratio_clip: float) -> Floats: ...

@overload
def npu_bounding_box_encode(anchor_box: _Tensor, ground_truth_box: ArrayLike, means0: float, means1: float, means2: float, means3: float, stds0: float, stds1: float, stds2: float, stds3: float) -> _Tensor:
    r"""The offsets of upright boxes from their anchors, as in Faster R-CNN.

    Parameters
    ----------
    anchor_box : array_like
        `(N, 4)` rows of `x1, y1, x2, y2`. A width is `x2 - x1 + 1`.
    ground_truth_box : array_like
        One box for each anchor.
    means0 : float
        The mean of the offsets in x.
    means1 : float
        The mean of the offsets in y.
    means2 : float
        The mean of the offsets in w.
    means3 : float
        The mean of the offsets in h.
    stds0 : float
        The standard deviation of the offsets in x.
    stds1 : float
        The standard deviation of the offsets in y.
    stds2 : float
        The standard deviation of the offsets in w.
    stds3 : float
        The standard deviation of the offsets in h.

    Returns
    -------
    deltas : (N, 4) array
        NaN where two sides have opposite signs.

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.

    Examples
    --------
    >>> npu_bounding_box_encode([[0, 0, 3, 1]], [[2, 0, 5, 1]], 0, 0, 0, 0, 0.1, 0.1, 0.2, 0.2)
    array([[5., 0., 0., 0.]], dtype=float32)
    """
@overload
def npu_bounding_box_encode(anchor_box: ArrayLike, ground_truth_box: ArrayLike, means0: float, means1: float, means2: float, means3: float, stds0: float, stds1: float, stds2: float, stds3: float) -> Floats: ...

@overload
def npu_rotated_box_decode(self: _Tensor, deltas: ArrayLike, weight: ArrayLike) -> _Tensor:
    r"""The inverse of `npu_rotated_box_encode`.

    Parameters
    ----------
    self : array_like
        `(B, 5, N)` anchors, as `x1, y1, x2, y2` and an angle in degrees.
    deltas : array_like
        The offsets from each anchor.
    weight : array_like
        Five factors, one for each kind of offset.

    Returns
    -------
    boxes : (B, 5, N) array
        With angles between -90 and 90.

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.

    Examples
    --------
    >>> anchor, deltas = [[[0], [0], [4], [2], [0]]], [[[0.5], [0], [0], [0], [1]]]
    >>> npu_rotated_box_decode(anchor, deltas, [1] * 5).ravel().tolist()
    [2.0, 0.0, 6.0, 2.0, 45.0]
    """
@overload
def npu_rotated_box_decode(self: ArrayLike, deltas: ArrayLike, weight: ArrayLike) -> Floats: ...

@overload
def npu_rotated_box_encode(self: _Tensor, gt_bboxes: ArrayLike, weight: ArrayLike) -> _Tensor:
    r"""The offsets of rotated boxes from their anchors.

    Parameters
    ----------
    self : array_like
        `(B, 5, N)` anchors, as `x1, y1, x2, y2` and an angle in degrees.
    gt_bboxes : array_like
        One box for each anchor.
    weight : array_like
        Five factors, one for each kind of offset.

    Returns
    -------
    deltas : (B, 5, N) array
        The centre's shift in anchor sides, the logarithms of the ratios of the sides, and the
        difference of the angles' tangents; each times its weight.

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.

    Examples
    --------
    >>> anchor, box = [[[0], [0], [4], [2], [0]]], [[[2], [0], [6], [2], [45]]]
    >>> npu_rotated_box_encode(anchor, box, [1] * 5).ravel().tolist()
    [0.5, 0.0, 0.0, 0.0, 1.0]
    """
@overload
def npu_rotated_box_encode(self: ArrayLike, gt_bboxes: ArrayLike, weight: ArrayLike) -> Floats: ...

@overload
def npu_roi_align(self: _Tensor, rois: ArrayLike, spatial_scale: float, pooled_height: int, pooled_width: int, sample_num: int, roi_end_mode: int) -> _Tensor:
    r"""RoI align of upright regions.

    Parameters
    ----------
    self : array_like
        `(N, C, H, W)` features.
    rois : array_like
        `(K, 5)` rows of `image, x1, y1, x2, y2`.
    spatial_scale : float
        From the regions' units to the map's pixels.
    pooled_height : int
        Rows of bins.
    pooled_width : int
        Columns of bins.
    sample_num : int
        Samples along each side of a bin. For 0, that side's length in pixels, rounded up.
    roi_end_mode : {0, 3}
        0 is `aligned=False` in `npuops.roi_align`, and 3 is `aligned=True`.

    Returns
    -------
    pooled : (K, C, pooled_height, pooled_width) array
        For tensors, it has a gradient, and treats bad rows as `npuops.torch.roi_align` does.

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.

    Examples
    --------
    >>> npu_roi_align([[[[1, 2, 3, 4], [5, 6, 7, 8]]]], [[0, 0, 0, 8, 4]], 0.5, 1, 2, 2, 3)
    array([[[[3.5, 5.5]]]], dtype=float32)
    """
@overload
def npu_roi_align(self: ArrayLike, rois: ArrayLike, spatial_scale: float, pooled_height: int, pooled_width: int, sample_num: int, roi_end_mode: int) -> Floats: ...

@overload
def argmax(input: _Tensor, dim: int | None = None, keepdim: bool = False, *, out: Destination | None = None) -> _Tensor:
    r"""The int64 index of the first largest element, by the rules of `argmin`.

    Parameters
    ----------
    input : array_like
        Of any layout and real dtype.
    dim : int
        The axis to search.
    keepdim : bool
        Keep the reduced axes, with length 1.
    out : ndarray or Tensor, optional
        An int64 array for the result.

    Returns
    -------
    indices : int64 array

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.

    Examples
    --------
    >>> argmax([[4, 1], [0, 3]], dim=1)
    array([0, 1])
    """
@overload
def argmax(input: ArrayLike, dim: int | None = None, keepdim: bool = False, *, out: Destination | None = None) -> Indices: ...

@overload
def argmin(input: _Tensor, dim: int | None = None, keepdim: bool = False, *, out: Destination | None = None) -> _Tensor:
    r"""The int64 index of the first smallest element. `dim=None` flattens and ignores `keepdim`.

    Parameters
    ----------
    input : array_like
        Of any layout and real dtype.
    dim : int
        The axis to search.
    keepdim : bool
        Keep the reduced axes, with length 1.
    out : ndarray or Tensor, optional
        An int64 array for the result.

    Returns
    -------
    indices : int64 array

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.

    Examples
    --------
    >>> argmin([[4, 1], [0, 3]], dim=1)
    array([1, 0])
    """
@overload
def argmin(input: ArrayLike, dim: int | None = None, keepdim: bool = False, *, out: Destination | None = None) -> Indices: ...

@overload
def npu_max(self: _Tensor, dim: int, keepdim: bool = False) -> _TensorNpuExtremes[_Tensor]:
    r"""The largest elements along `dim`, and their int32 indices.

    Parameters
    ----------
    self : array_like
        Of any layout and real dtype.
    dim : int
        The axis to search.
    keepdim : bool
        Keep the reduced axes, with length 1.

    Returns
    -------
    values : array
    indices : int32 array

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.

    Examples
    --------
    >>> npu_max([[4, 1], [0, 3]], 1)
    NpuExtremes(values=array([4, 3]), indices=array([0, 1], dtype=int32))
    """
@overload
def npu_max(self: ArrayLike, dim: int, keepdim: bool = False) -> NpuExtremes: ...

@overload
def npu_min(self: _Tensor, dim: int, keepdim: bool = False) -> _TensorNpuExtremes[_Tensor]:
    r"""The smallest elements along `dim`, and their int32 indices.

    Parameters
    ----------
    self : array_like
        Of any layout and real dtype.
    dim : int
        The axis to search.
    keepdim : bool
        Keep the reduced axes, with length 1.

    Returns
    -------
    values : array
    indices : int32 array

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.

    Examples
    --------
    >>> npu_min([[4, 1], [0, 3]], 1)
    NpuExtremes(values=array([1, 0]), indices=array([1, 0], dtype=int32))
    """
@overload
def npu_min(self: ArrayLike, dim: int, keepdim: bool = False) -> NpuExtremes: ...

@overload
def reduce_var(input: _Tensor, dim: int | Sequence[int] | None = None, correction: float = 1, keepdim: bool = False, is_mean_out: bool = True) -> tuple[_Tensor, _Tensor | None]:
    r"""The variance and the mean.

    Parameters
    ----------
    input : array_like
        Of any layout and real dtype.
    dim : int or sequence of int, optional
        The axes to reduce; all, if it is None or empty.
    correction : float
        The divisor is `N - correction`.
    keepdim : bool
        Keep the reduced axes, with length 1.
    is_mean_out : bool
        Without it the mean is None.

    Returns
    -------
    var : array
        In the input's floating dtype.
    mean : array or None

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.

    Examples
    --------
    >>> reduce_var([[1.0, 3.0], [2.0, 8.0]], dim=[1])
    (array([ 2., 18.]), array([2., 5.]))
    """
@overload
def reduce_var(input: ArrayLike, dim: int | Sequence[int] | None = None, correction: float = 1, keepdim: bool = False, is_mean_out: bool = True) -> tuple[Floats, Floats | None]: ...

@overload
def npu_nms_rotated(self: _Tensor, scores: ArrayLike, iou_threshold: float, scores_threshold: float = 0, max_output_size: int = -1, mode: int = 0) -> tuple[_Tensor, _Tensor]:
    r"""NMS on rotated boxes.

    Parameters
    ----------
    self : array_like
        `(N, 5)` rows of `cx, cy, w, h, angle`. Two negative sides count as two positive ones.
    scores : array_like
        One score for each box.
    iou_threshold : float
        A box is dropped when its IoU with a kept one exceeds this.
    scores_threshold : float
        Only rows with `scores >= scores_threshold` take part.
    max_output_size : int
        Return at most this many; -1 is no limit.
    mode : int
        1 reads `x1, y1, x2, y2, angle`, the angle counter-clockwise.

    Returns
    -------
    indices : int32 array
        Best score first.
    count : (1,) int32 array

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.

    Examples
    --------
    >>> npu_nms_rotated([[0, 0, 4, 2, 0], [0, 0, 4, 2, 5]], [0.8, 0.9], 0.5)
    (array([1], dtype=int32), array([1], dtype=int32))
    """
@overload
def npu_nms_rotated(self: ArrayLike, scores: ArrayLike, iou_threshold: float, scores_threshold: float = 0, max_output_size: int = -1, mode: int = 0) -> tuple[Indices32, Indices32]: ...

@overload
def npu_rotated_iou(self: _Tensor, query_boxes: ArrayLike, trans: bool = False, mode: int = 0, is_cross: bool = True, v_threshold: float = 0.0, e_threshold: float = 0.0) -> _Tensor:
    r"""The IoU or IoF of rotated boxes.

    Parameters
    ----------
    self : array_like
        `(B, N, 5)` rows of `cx, cy, w, h, angle`.
    query_boxes : array_like
        `(B, K, 5)` such rows.
    trans : bool
        Rows are `x1, y1, x2, y2, angle`: the upright box, turned about its centre.
    mode : int
        0 divides by the union, and 1 by the box of `self`.
    is_cross : bool
        Without it rows are paired, which gives `(B, N)`.
    v_threshold : float
        Must be 0.
    e_threshold : float
        Must be 0.

    Returns
    -------
    overlap : (B, N, K) array
        In the floating dtype of `self`, or float32.

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.

    Examples
    --------
    >>> npu_rotated_iou([[[0.0, 0, 4, 2, 0]]], [[[0.0, 0, 4, 2, 90]]], mode=1)
    array([[[0.5]]])
    """
@overload
def npu_rotated_iou(self: ArrayLike, query_boxes: ArrayLike, trans: bool = False, mode: int = 0, is_cross: bool = True, v_threshold: float = 0.0, e_threshold: float = 0.0) -> Floats: ...

@overload
def npu_rotated_overlaps(self: _Tensor, query_boxes: ArrayLike, trans: bool = False) -> _Tensor:
    r"""The areas that rotated boxes share.

    Parameters
    ----------
    self : array_like
        `(B, N, 5)` rows of `cx, cy, w, h, angle`.
    query_boxes : array_like
        `(B, K, 5)` such rows.
    trans : bool
        Rows are `x1, y1, x2, y2, angle`: the upright box, turned about its centre.

    Returns
    -------
    areas : (B, N, K) array
        In the floating dtype of `self`, or float32.

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.

    Examples
    --------
    >>> npu_rotated_overlaps([[[0.0, 0, 4, 2, 0]]], [[[0.0, 0, 4, 2, 90]]])
    array([[[4.]]])
    """
@overload
def npu_rotated_overlaps(self: ArrayLike, query_boxes: ArrayLike, trans: bool = False) -> Floats: ...

@overload
def npu_batch_nms(self: _Tensor, scores: ArrayLike, score_threshold: float, iou_threshold: float, max_size_per_class: int, max_total_size: int, change_coordinate_frame: bool = False, transpose_box: bool = False) -> tuple[_Tensor, _Tensor, _Tensor, _Tensor]:
    r"""NMS within each class of each image.

    Parameters
    ----------
    self : array_like
        `(B, N, q, 4)` boxes by two opposite corners: one for all C classes, or one for each.
    scores : array_like
        `(B, N, C)`.
    score_threshold : float
        Only `scores > score_threshold` take part.
    iou_threshold : float
        A box is dropped when its IoU with a kept one exceeds this.
    max_size_per_class : int
        Keep at most this many of a class.
    max_total_size : int
        T: keep at most this many of an image. Equal scores go by class.
    change_coordinate_frame : bool
        Must be False, as in torch_npu.
    transpose_box : bool
        `self` is `(B, q, 4, N)`. The shapes of `scores` and of the results stay the same.

    Returns
    -------
    boxes : (B, T, 4) array
        Best score first, and padded with zeros.
    scores, classes : (B, T) arrays
        Both in the boxes' floating dtype.
    counts : (B,) int32 array

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.

    Examples
    --------
    >>> npu_batch_nms([[[[0, 0, 4, 2]]]], [[[0.25, 0.5]]], 0.1, 0.5, 9, 3)[1:]
    (array([[0.5 , 0.25, 0.  ]], dtype=float32), array([[1., 0., 0.]], dtype=float32),
     array([2], dtype=int32))
    """
@overload
def npu_batch_nms(self: ArrayLike, scores: ArrayLike, score_threshold: float, iou_threshold: float, max_size_per_class: int, max_total_size: int, change_coordinate_frame: bool = False, transpose_box: bool = False) -> tuple[Floats, Floats, Floats, Indices32]: ...

@overload
def npu_nms_v4(self: _Tensor, scores: ArrayLike, max_output_size: int, iou_threshold: float, scores_threshold: float, pad_to_max_output_size: bool = False) -> tuple[_Tensor, _Tensor]:
    r"""NMS on upright boxes.

    Parameters
    ----------
    self : array_like
        `(N, 4)` rows of two opposite corners.
    scores : array_like
        One score for each box.
    max_output_size : int
        Return at most this many.
    iou_threshold : float
        A box is dropped when its IoU with a kept one exceeds this.
    scores_threshold : float
        Only rows with `scores > scores_threshold` take part.
    pad_to_max_output_size : bool
        Has no effect: torch_npu gives `max_output_size` indices either way.

    Returns
    -------
    indices : (max_output_size,) int32 array
        Best score first, and padded with zeros.
    count : int32 array without axes
        How many of the indices are kept boxes.

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.

    Examples
    --------
    >>> indices, count = npu_nms_v4([[0, 0, 4, 2], [0, 0, 4, 3]], [0.8, 0.9], 3, 0.5, 0.1)
    >>> indices.tolist(), indices[:count].tolist()
    ([1, 0, 0], [1])
    """
@overload
def npu_nms_v4(self: ArrayLike, scores: ArrayLike, max_output_size: int, iou_threshold: float, scores_threshold: float, pad_to_max_output_size: bool = False) -> tuple[Indices32, Indices32]: ...

@overload
def npu_ciou(self: _Tensor, gtboxes: ArrayLike, trans: bool = False, is_cross: bool = True, mode: int = 0, atan_sub_flag: bool = False) -> _Tensor:
    r"""The complete IoU.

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
@overload
def npu_ciou(self: ArrayLike, gtboxes: ArrayLike, trans: bool = False, is_cross: bool = True, mode: int = 0, atan_sub_flag: bool = False) -> Floats: ...

@overload
def npu_diou(self: _Tensor, gtboxes: ArrayLike, trans: bool = False, is_cross: bool = False, mode: int = 0) -> _Tensor:
    r"""The distance IoU.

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
@overload
def npu_diou(self: ArrayLike, gtboxes: ArrayLike, trans: bool = False, is_cross: bool = False, mode: int = 0) -> Floats: ...

@overload
def npu_giou(self: _Tensor, gtboxes: ArrayLike, trans: bool = False, is_cross: bool = False, mode: int = 0) -> _Tensor:
    r"""The generalized IoU.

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
@overload
def npu_giou(self: ArrayLike, gtboxes: ArrayLike, trans: bool = False, is_cross: bool = False, mode: int = 0) -> Floats: ...

@overload
def npu_iou(bboxes: _Tensor, gtboxes: ArrayLike, mode: int = 0) -> _Tensor:
    r"""The exact IoU or IoF of upright boxes, without the 0.01 that Ascend chips add to sides.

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
@overload
def npu_iou(bboxes: ArrayLike, gtboxes: ArrayLike, mode: int = 0) -> Floats: ...
