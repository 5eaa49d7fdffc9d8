"""The ONNX node that stands for each of `torch.ops.npuops`, for both of torch's exporters."""

from collections.abc import Callable
from typing import Any, NamedTuple

from npuops import _core
from npuops._detection.suppression import cast_threshold
from npuops._geometry.boxes import cuboid_format
from npuops._geometry.formats import BATCHES, NAMES, layout_of
from npuops._inputs.extras import require
from npuops._inputs.tensors import array_dtype
from npuops.torch._torch import result_dtype, torch


class Call(NamedTuple):
    node: str
    inputs: list[Any]
    attributes: dict[str, Any]


def _named(format: str | None, shape: Any) -> str:
    """An operator that was called directly may leave its format to the shape."""
    found: str = (
        format
        or NAMES[
            layout_of((3, *shape[-2 if shape[-1] == 2 else -1 :]), "an input", None, BATCHES)[1]
        ]
    )
    return found


def _call(
    operator: str, values: dict[str, Any], describe: Callable[[Any], tuple[Any, Any]]
) -> Call:
    """`describe` gives an input's dtype and shape."""
    tensors = [name for name in _TENSORS if values.get(name) is not None]
    attributes = {
        name: value for name, value in values.items() if name not in _TENSORS and name != "wanted"
    }
    if operator == "box_iou_3d":
        attributes["format_a"] = attributes["format_b"] = cuboid_format(bool(attributes.pop("bev")))
    for name, tensor in zip(
        [name for name in attributes if name.startswith("format")], tensors, strict=False
    ):
        attributes[name] = _named(attributes[name], describe(values[tensor])[1])
    if operator == "nms":
        if not isinstance(attributes["max_output"], (int, type(None))):
            raise TypeError("max_output depends on the input; expected a constant, for the export.")
        if (least := attributes["score_threshold"]) is not None:
            dtype = array_dtype(describe(values["scores"])[0])
            attributes["score_threshold"] = repr(float(cast_threshold(least, dtype)))
        attributes["iou_threshold"] = repr(float(attributes["iou_threshold"]))
    kept = {
        name: value if isinstance(value, str) else int(value)
        for name, value in attributes.items()
        if value is not None
    }
    return Call(_NODES[operator], [values[name] for name in tensors], kept)


_TENSORS = ("a", "b", "pred", "target", "shapes", "points", "boxes", "scores", "labels")
_NODES = {
    "box_iou": "BoxIoU",
    "box_iou_3d": "BoxIoU",
    "box_loss": "BoxLoss",
    "box_contains": "BoxContains",
    "nms": "NMS",
}
_FLOATING = ("BoxIoU", "BoxLoss")  # a session takes their inputs in one floating type
_FLOAT, _DOUBLE = 1, 11  # as ONNX numbers them


def _bound(operator: str, arguments: Any, keywords: dict[str, Any]) -> dict[str, Any]:
    parameters = getattr(torch.ops.npuops, operator).default._schema.arguments
    given = {one.name: value for one, value in zip(parameters, arguments, strict=False)}
    return {one.name: one.default_value for one in parameters} | given | keywords


def _common_type(dtypes: list[Any]) -> int:
    return (
        _FLOAT
        if all(dtype.is_floating_point and dtype != torch.float64 for dtype in dtypes)
        else _DOUBLE
    )


def _result_type(dtypes: list[Any]) -> int:
    return _DOUBLE if result_dtype(*dtypes) == torch.float64 else _FLOAT


def _translation(operator: str) -> Callable[..., Any]:
    onnx, script = require("onnx"), require("onnxscript", extra="export")
    schemas = onnx.defs.OpSchema

    def describe(value: Any) -> tuple[Any, Any]:
        return getattr(torch, value.dtype.numpy().name), tuple(value.shape)

    def translate(*arguments: Any, **keywords: Any) -> Any:
        node, inputs, attributes = _call(operator, _bound(operator, arguments, keywords), describe)
        dtypes = [describe(value)[0] for value in inputs]
        to = _common_type(dtypes)
        if node in _FLOATING:
            inputs = [script.opset18.Cast(value, to=to) for value in inputs]
        kinds = {int: schemas.AttrType.INT, str: schemas.AttrType.STRING}
        names = [f"T{k}" for k in range(len(inputs) + 1)]
        schema = schemas(
            node,
            "npuops",
            _core.OPSET,
            inputs=[schemas.FormalParameter(f"x{name}", name) for name in names[1:]],
            outputs=[schemas.FormalParameter("y", names[0])],
            type_constraints=[(name, ["tensor(float)"], "") for name in names],
            attributes=[
                schemas.Attribute(name, kinds[type(value)]) for name, value in attributes.items()
            ],
        )
        result = script.values.Op(script.values.Opset("npuops", _core.OPSET), node, schema)(
            *inputs, **attributes
        )
        if node in _FLOATING and to != _result_type(dtypes):
            result = script.opset18.Cast(result, to=_result_type(dtypes))
        return [result] if operator == "box_loss" else result

    return translate


def translation_table() -> dict[Any, Callable[..., Any]]:
    return {getattr(torch.ops.npuops, name).default: _translation(name) for name in _NODES}


def _symbolic(operator: str) -> Callable[..., Any]:
    def describe(value: Any) -> tuple[Any, Any]:
        return value.type().dtype(), tuple(value.type().varyingSizes())

    def constant(value: Any) -> Any:
        if not isinstance(value, torch._C.Value):
            return value
        if value.node().mustBeNone():
            return None
        if value.node().kind() != "onnx::Constant":
            return value
        kind = value.node().kindOf("value")
        return value.node().s("value") if kind == "s" else value.node().t("value").tolist()

    def symbolic(graph: Any, *arguments: Any) -> Any:
        values = _bound(operator, arguments, {})
        values = {
            name: x if name in _TENSORS and not x.node().mustBeNone() else constant(x)
            for name, x in values.items()
        }
        node, inputs, attributes = _call(operator, values, describe)
        dtypes = [describe(value)[0] for value in inputs]
        to = _common_type(dtypes)
        if node in _FLOATING:
            inputs = [graph.op("Cast", value, to_i=to) for value in inputs]
        typed = {
            f"{name}_{'s' if isinstance(value, str) else 'i'}": value
            for name, value in attributes.items()
        }
        result = graph.op(f"npuops::{node}", *inputs, **typed)
        traced = graph.original_node.output().type()
        traced = traced.with_sizes([None] * traced.dim())
        if node in _FLOATING and to != _result_type(dtypes):
            result.setType(traced.with_dtype(torch.float64))
            result = graph.op("Cast", result, to_i=_result_type(dtypes))
        return result.setType(traced)

    return symbolic


def register_with_the_tracing_exporter() -> None:
    for operator in _NODES.keys() - {"box_loss"}:  # it cannot take an operator that gives a list
        torch.onnx.register_custom_op_symbolic(f"npuops::{operator}", _symbolic(operator), 9)
