"""Running single nodes."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from npuops import _core, npu
from npuops._detection.suppression import read_suppression
from npuops._docstrings import documented
from npuops._geometry.boxes import read_boxes
from npuops._geometry.formats import BATCHES
from npuops._inputs.arguments import as_choice, as_number
from npuops._inputs.arrays import as_array, cast, like, working_dtype
from npuops._inputs.extras import require
from npuops._types import Array
from npuops.onnx._search import arg_max, arg_min


def _nms_rotated(
    boxes: Any, scores: Any, iou_threshold: float | None = None, score_threshold: float = 0.0
) -> Any:
    """Rows of batch, class and box, in that order and best score first."""
    images = read_boxes(boxes, "boxes", "cxcywhr", BATCHES, False, True, only_indices=True)
    table = as_array(scores, "scores", only_indices=True)
    table = cast(table, working_dtype(table.dtype, "scores"))
    if table.ndim != 3 or images.rows.shape[:-1] != table.shape[::2]:
        raise ValueError(
            f"boxes has shape {images.rows.shape} and scores {table.shape}; "
            "expected (B, N, 5) and (B, C, N)."
        )
    # An attribute is a float32; its shortest decimal is the threshold that the author wrote.
    written = float(str(np.float32(as_number(iou_threshold, "iou_threshold"))))
    above = math.nextafter(
        float(np.float32(as_number(score_threshold, "score_threshold"))), math.inf
    )
    found: list[Array] = [np.empty((0, 3), np.int64)]
    for batch, label in np.ndindex(table.shape[:2]):
        image = dataclasses.replace(images, rows=images.rows[batch], name=f"boxes[{batch}]")
        call = read_suppression(image, table[batch, label], written)
        call.score_threshold = above
        keep = _core.nms(call)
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


@documented()
def run_node(node: Any, inputs: Sequence[Any], *, opset: int) -> list[Any]:
    """The outputs of one `NodeProto`.

    The nodes are ArgMax, ArgMin, npu::NPURotatedOverlaps, npu::NPURotatedIou and
    mmdeploy::NMSRotated. Any other node or attribute is a ValueError that names it.

    Parameters
    ----------
    node : onnx.NodeProto
        The node to run.
    inputs : sequence of array_like
        One for each of its inputs.
    opset : int
        The model's version of the standard domain.

    Returns
    -------
    outputs : list of arrays

    Examples
    --------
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

    Returns
    -------
    operators : list of classes

    Examples
    --------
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
