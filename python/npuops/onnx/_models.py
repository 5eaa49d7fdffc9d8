"""Models that run with npuops' custom-operator library."""

import importlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from npuops import _core
from npuops._detection.decode import read_decoding
from npuops._inputs.arguments import as_flag
from npuops._inputs.arrays import FLOAT32
from npuops._inputs.extras import require
from npuops._inputs.nodes import run_custom
from npuops.onnx._metadata import check_classes, check_task

DOMAIN = "npuops"


def library_path() -> str:
    """The custom-operator library, for `SessionOptions.register_custom_ops_library`.

    It needs no Python, so a program in any language can load a copy. If this build lacks it, a
    FileNotFoundError says how to get it.

    Returns
    -------
    path : str

    Examples
    --------
    >>> import onnxruntime
    >>> onnxruntime.SessionOptions().register_custom_ops_library(library_path())
    """
    for path in Path(_core.__file__).parent.glob("npuops_onnxruntime.*"):
        return str(path)
    raise FileNotFoundError(
        "This npuops was built without ONNX Runtime's headers. Install a release wheel; or unpack "
        "a release of ONNX Runtime, or conda-forge's onnxruntime-cpp, and build again with "
        "CMAKE_PREFIX_PATH set to the folder that holds its `include`."
    )


def _copy_of(model: Any) -> Any:
    onnx = require("onnx")
    if isinstance(model, (str, os.PathLike)):
        return onnx.load(os.fspath(model))
    if not isinstance(model, onnx.ModelProto):
        raise TypeError(
            f"model is a {type(model).__name__}; expected an onnx.ModelProto or a path."
        )
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    return copy


def _import_domain(owner: Any) -> None:
    if all(entry.domain != DOMAIN for entry in owner.opset_import):
        owner.opset_import.add(domain=DOMAIN, version=_core.OPSET)


def _nodes_in(graph: Any) -> Iterator[Any]:
    """With those of its branches and loops."""
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            for inner in (attribute.g, *attribute.graphs):
                yield from _nodes_in(inner)


def accelerate(model: Any) -> Any:
    """A copy of the model whose ArgMax, ArgMin and TopK nodes run in npuops.

    A NaN then beats every number, as in NumPy's argmax. TopK's results are always sorted.

    Parameters
    ----------
    model : onnx.ModelProto or path
        It is left as it is.

    Returns
    -------
    model : onnx.ModelProto
        For a session that has registered `library_path()`.

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.

    Examples
    --------
    >>> import onnx.parser
    >>> text = '<opset_import: ["": 18]> g (float[9] x) => (int64[1] y) { y = ArgMax (x) }'
    >>> accelerate(onnx.parser.parse_model(text)).graph.node[0].domain
    'npuops'
    """
    copy = _copy_of(model)
    for owner, graph in (
        (copy, copy.graph),
        *((function, function) for function in copy.functions),
    ):
        for node in _nodes_in(graph):
            if node.op_type in ("ArgMax", "ArgMin", "TopK") and node.domain in ("", "ai.onnx"):
                node.domain = DOMAIN
                _import_domain(owner)
                _import_domain(copy)
    return copy


def _input_size(graph: Any) -> list[int] | None:
    """Of an image with a fixed size, and 1 or 3 channels first or last."""
    sizes = (
        [axis.dim_value for axis in graph.input[0].type.tensor_type.shape.dim]
        if graph.input
        else []
    )
    if len(sizes) != 4 or (sizes[1] in (1, 3)) == (sizes[3] in (1, 3)):
        return None
    size = sizes[2:] if sizes[1] in (1, 3) else sizes[1:3]
    return size if all(size) else None


def _attributes(dtype: Any, rotated: bool, keywords: dict[str, Any]) -> dict[str, Any]:
    call = read_decoding(dtype, **keywords)
    sides = {
        "input_size": call.input_size or [],
        "image_size": [side for size in call.image_sizes for side in size],
    }
    if any(side % 1 for size in sides.values() for side in size):
        raise ValueError("input_size and image_size must be whole numbers of pixels.")
    flags = {
        name: int(getattr(call, name))
        for name in ("agnostic", "multi_label", "normalized", "degrees", "clockwise")
    }
    attributes = flags | {
        "rotated": int(rotated),
        "layout": keywords.get("layout"),
        "score_threshold": repr(call.score_threshold),
        "iou_threshold": repr(call.iou_threshold),
        "max_output": call.max_output,
        "classes": None if call.classes is None else call.classes or [-1],  # ONNX has no empty list
        **{name: [*map(int, size)] or None for name, size in sides.items()},
    }
    return {name: value for name, value in attributes.items() if value is not None}


def append_decode(model: Any, *, rotated: bool, **decode_keywords: Any) -> Any:
    """A copy of a YOLO export that gives final detections.

    Parameters
    ----------
    model : onnx.ModelProto or path
        It is left as it is.
    rotated : bool
        Decode as `decode_obb` does; otherwise as `decode_boxes`.
    **decode_keywords : optional
        Those of that function. `input_size` is by default that of the model's input.

    Returns
    -------
    model : onnx.ModelProto
        For a session that has registered `library_path()`. Its one output is in the "final"
        layout, padded with zeros to `max_output`.

    Raises
    ------
    TypeError, ValueError
        If an argument's type, shape or value is not as described. The message names it.
    ValueError
        If the export's metadata (`task`, `head`, `names`) contradicts the call. What only the
        head's values give away is an error when the session runs.

    Examples
    --------
    >>> import onnx.parser
    >>> text = '<opset_import: ["": 18]> g (float[1, 20, 99] x) => (float[1, 20, 99] y) {'
    >>> model = append_decode(onnx.parser.parse_model(text + "y = Relu (x) }"), rotated=True)
    >>> onnx.helper.printable_value_info(model.graph.output[0])
    '%detections[FLOAT, 1x300x7]'
    """
    onnx, copy, rotated = require("onnx"), _copy_of(model), as_flag(rotated, "rotated")
    metadata = {entry.key: entry.value for entry in copy.metadata_props}
    check_task(metadata, rotated)
    graph = copy.graph
    axes = graph.output[0].type.tensor_type.shape.dim if len(graph.output) == 1 else []
    if len(graph.output) != 1 or len(axes) not in (0, 3):
        found = ", ".join(map(onnx.helper.printable_value_info, graph.output))
        raise ValueError(f"the model gives {found}; expected one output, a head with three axes.")
    head = graph.output[0]
    dtype = onnx.helper.tensor_dtype_to_np_dtype(head.type.tensor_type.elem_type)
    if dtype.kind != "f":
        raise TypeError(
            f"the model's head is of {dtype}; expected float16, float32 or float64. Export a "
            "quantised model with its output dequantised."
        )
    if decode_keywords.get("input_size") is None:
        decode_keywords["input_size"] = _input_size(graph)
    attributes = _attributes(dtype, rotated, decode_keywords)
    extents = [axis.dim_value for axis in axes]
    check_classes(metadata, extents, rotated, attributes.get("layout"), attributes.get("classes"))
    # An empty head shows now what would otherwise fail in the session.
    images = max(len(attributes.get("image_size", [])) // 2, 1)
    shape = [images, *extents[1:]]
    is_fixed = len(shape) == 3 and all(shape)
    trial = attributes if is_fixed else attributes | {"layout": "channels"}
    run_custom("npuops::Decode", trial, [np.zeros(shape if is_fixed else (images, 6, 1), FLOAT32)])

    taken = {name for node in _nodes_in(graph) for name in (*node.input, *node.output)}
    name = "detections"
    while name in taken:
        name += "_"
    graph.node.append(
        onnx.helper.make_node("Decode", [head.name], [name], domain=DOMAIN, **attributes)
    )
    batch = (axes[0].dim_value or axes[0].dim_param or None) if axes else None
    element = onnx.TensorProto.DOUBLE if dtype.itemsize == 8 else onnx.TensorProto.FLOAT
    output = onnx.helper.make_tensor_value_info(
        name, element, [batch, attributes.get("max_output"), 6 + rotated]
    )
    if all(info.name != head.name for info in (*graph.value_info, *graph.input)):
        graph.value_info.append(head)
    head.CopyFrom(output)
    _import_domain(copy)
    return copy


def translations() -> dict[Any, Any]:
    """For `torch.onnx.export(..., custom_translation_table=...)` of calls to npuops.torch.

    The exported model runs in a session that has registered `library_path()`. The tracing
    exporter, `dynamo=False`, needs no table.

    Returns
    -------
    table : dict

    Examples
    --------
    >>> "npuops.nms.default" in map(str, translations())
    True
    """
    table: dict[Any, Any] = importlib.import_module("npuops.torch._export").translation_table()
    return table
