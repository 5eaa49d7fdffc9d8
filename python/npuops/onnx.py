"""ONNX operators on npuops' kernels. Only `run_node` and `operators` need the `onnx` package."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from npuops import _core, npu
from npuops._detection.detections import as_criterion, as_detections, as_limit
from npuops._geometry.boxes import BATCHES, RECTANGLES, Reading
from npuops._inputs.arguments import as_axis, as_choice, as_flag, as_integer, as_number
from npuops._inputs.arrays import Array, as_array, cast, element_code, like, working_dtype
from npuops._inputs.extras import require
from npuops._reductions import reductions as _reductions

__all__ = ["arg_max", "arg_min", "operators", "run_node"]


def _index(search: Any, data: Any, axis: int, keepdims: int, last: int, opset: int) -> Any:
    array = as_array(data, "data", only_indices=True)
    element_code(array.dtype, "data")
    opset = as_integer(opset, "opset", 1)
    wants_last = as_flag(last, "select_last_index")
    place = as_axis(axis, array.ndim)
    if array.shape[place] == 0:
        raise ValueError(f"data has shape {array.shape}; expected elements along axis {axis}.")
    if axis < 0 and opset < 11:
        raise ValueError(f"axis is {axis} in opset {opset}; a negative axis needs opset 11.")
    if wants_last and opset < 12:
        raise ValueError(f"select_last_index is 1 in opset {opset}; it needs opset 12.")
    indices = search(array, place, keepdims=as_flag(keepdims, "keepdims"), last=wants_last)
    return like(data, np.asarray(indices))


def arg_max(
    data: Any, axis: int = 0, keepdims: int = 1, select_last_index: int = 0, *, opset: int = 18
) -> Any:
    """ONNX ArgMax, as int64. A negative axis needs opset 11, and `select_last_index` opset 12.

    >>> arg_max([[2, 2], [3, 10]], axis=1, keepdims=0, select_last_index=1)
    array([1, 1])
    """
    return _index(_reductions.argmax, data, axis, keepdims, select_last_index, opset)


def arg_min(
    data: Any, axis: int = 0, keepdims: int = 1, select_last_index: int = 0, *, opset: int = 18
) -> Any:
    """ONNX ArgMin, by the rules of `arg_max`.

    >>> arg_min([[2, 1], [3, 10]])
    array([[0, 0]])
    """
    return _index(_reductions.argmin, data, axis, keepdims, select_last_index, opset)


def _nms_rotated(
    boxes: Any, scores: Any, iou_threshold: float | None = None, score_threshold: float = 0.0
) -> Any:
    """Rows of batch, class and box, in that order and best score first."""
    images = Reading(BATCHES, False, True, RECTANGLES, only_indices=True).read(boxes, "boxes")
    table = as_array(scores, "scores", only_indices=True)
    table = cast(table, working_dtype(table.dtype, "scores"))
    if table.ndim != 3 or images.rows.shape[:-1] != table.shape[::2]:
        raise ValueError(
            f"boxes has shape {images.rows.shape} and scores {table.shape}; "
            "expected (B, N, 5) and (B, C, N)."
        )
    # An attribute is a float32; its shortest decimal is the threshold that the author wrote.
    written = float(str(np.float32(as_number(iou_threshold, "iou_threshold"))))
    criterion, least = as_criterion("iou", written), as_number(score_threshold, "score_threshold")
    found: list[Array] = [np.empty((0, 3), np.int64)]
    for batch, label in np.ndindex(table.shape[:2]):
        image = images._replace(rows=images.rows[batch], name=f"boxes[{batch}]")
        detections = as_detections(image, table[batch, label], None, None)
        passing = detections._replace(rows=np.flatnonzero(detections.scores > least))
        keep = _core.nms(passing, criterion, as_limit(None))
        found.append(np.column_stack(np.broadcast_arrays(batch, label, keep)))
    return like(boxes, np.concatenate(found))


class _Node(NamedTuple):
    run: Callable[..., Any]
    inputs: int
    attributes: tuple[str, ...]


_SEARCH_ATTRIBUTES = ("axis", "keepdims", "select_last_index")
_IOU_ATTRIBUTES = ("trans", "mode", "is_cross", "v_threshold", "e_threshold")
_NODES = {
    "ArgMax": _Node(arg_max, 1, _SEARCH_ATTRIBUTES),
    "ArgMin": _Node(arg_min, 1, _SEARCH_ATTRIBUTES),
    "npu::NPURotatedOverlaps": _Node(npu.npu_rotated_overlaps, 2, ("trans",)),
    "npu::NPURotatedIou": _Node(npu.npu_rotated_iou, 2, _IOU_ATTRIBUTES),
    "mmdeploy::NMSRotated": _Node(_nms_rotated, 2, ("iou_threshold", "score_threshold")),
}


def _run(node: Any, inputs: Sequence[Any], attributes: dict[str, Any], opset: int) -> Any:
    standard = node.domain in ("", "ai.onnx")
    name = node.op_type if standard else f"{node.domain}::{node.op_type}"
    known = as_choice(name, "node", _NODES)
    for attribute in attributes:
        as_choice(attribute, f"an attribute of {name}", dict.fromkeys(known.attributes))
    if len(inputs) != known.inputs:
        raise ValueError(f"{name} got {len(inputs)} inputs; expected {known.inputs}.")
    return known.run(*inputs, **attributes, **({"opset": opset} if standard else {}))


def run_node(node: Any, inputs: Sequence[Any], *, opset: int) -> list[Any]:
    """The outputs of one `NodeProto`. `opset` is the model's version of the standard domain.

    The nodes are ArgMax, ArgMin, npu::NPURotatedOverlaps, npu::NPURotatedIou and
    mmdeploy::NMSRotated. Any other node or attribute is a ValueError that names it.

    >>> from onnx.helper import make_node
    >>> node = make_node("ArgMax", ["x"], ["y"], axis=1)
    >>> run_node(node, [[[2, 9], [7, 1]]], opset=18)[0].tolist()
    [[1], [0]]
    """
    onnx = require("onnx")
    if not isinstance(node, onnx.NodeProto):
        raise TypeError(f"node is a {type(node).__name__}; expected an onnx.NodeProto.")
    attributes = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
    return [_run(node, inputs, attributes, opset)]


def operators() -> list[type]:
    """The nodes of `run_node`, for `onnx.reference.ReferenceEvaluator(model, new_ops=...)`.

    >>> [operator.__name__ for operator in operators()]
    ['ArgMax', 'ArgMin', 'NPURotatedOverlaps', 'NPURotatedIou', 'NMSRotated']
    """
    base = require("onnx.reference.op_run", extra="onnx").OpRun

    def run(self: Any, *inputs: Any, **values: Any) -> tuple[Any]:
        # `values` resolves a function's attributes, but also holds the newest opset's defaults.
        attributes = {one.name: values[one.name] for one in self.onnx_node.attribute}
        return (_run(self.onnx_node, inputs, attributes, self.run_params["opsets"].get("")),)

    names = (name.rpartition("::") for name in _NODES)
    return [type(kind, (base,), {"op_domain": domain, "_run": run}) for domain, _, kind in names]
