"""From a torch module that calls npuops.torch to a session."""

import io

import pytest
from numpy.testing import assert_allclose

import npuops
from formats import Scene
from support import optional, session_for

torch, onnx = optional("torch"), optional("onnx")
optional("onnxscript")


class Tail(torch.nn.Module):
    def __init__(self, format, with_loss):
        super().__init__()
        self.format, self.with_loss = format, with_loss

    def forward(self, boxes, logits):
        ops, options = npuops.torch, {"format": self.format}
        scores, labels = logits.max(1)
        keep = ops.nms(
            boxes, scores, 0.3, labels=labels, score_threshold=0.7, max_output=40, **options
        )
        iou = ops.box_iou(boxes[keep], boxes.double(), mode="iof", **options)
        inside = ops.box_contains(boxes, 99 * logits, **options)
        losses = (
            [ops.box_loss(boxes, boxes.flip(0), kind="giou", **options)] if self.with_loss else []
        )
        return keep, ops.nms(boxes, scores, 0.5, **options), iou, inside, *losses


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("kind", "dynamo"), [("cxcywhr", True), ("rings", True), ("3d", False), ("xywh", False)]
)
def test_a_module_exports_and_follows_new_input(kind, dynamo):
    def inputs(count):
        return torch.tensor(Scene(kind, count).shapes).float(), torch.rand(count, 3).round(
            decimals=1
        )

    module = Tail(Scene(kind).format, with_loss=dynamo).eval()
    if dynamo:
        rows = {0: torch.export.Dim("rows")}
        table = npuops.onnx.translations()
        options = {
            "dynamic_shapes": (rows, rows),
            "custom_translation_table": table,
            "verbose": False,
        }
        model = torch.onnx.export(module, inputs(20), dynamo=True, **options).model_proto
    else:
        names = ["boxes", "logits"]
        axes = {name: {0: "rows"} for name in names}
        torch.onnx.export(
            module,
            inputs(20),
            file := io.BytesIO(),
            dynamo=False,
            input_names=names,
            dynamic_axes=axes,
        )
        model = onnx.load_from_string(file.getvalue())
    assert {entry.domain: entry.version for entry in model.opset_import}["npuops"] == 1
    boxes, logits = inputs(300)
    results = session_for(model).run(None, {"boxes": boxes.numpy(), "logits": logits.numpy()})
    for ours, expected in zip(results, module(boxes, logits), strict=True):
        assert_allclose(ours, expected.numpy(), 0, 0, strict=True)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dynamo", [False, True])
def test_integer_boxes_export_as_they_run(dynamo):
    class Assigner(torch.nn.Module):
        def forward(self, boxes, corners):
            ops = npuops.torch
            losses = [ops.box_loss(boxes, boxes.flip(0).float())] if dynamo else []
            return ops.box_iou(boxes, boxes), ops.box_contains(boxes, corners), *losses

    boxes = torch.tensor(Scene("cxcywhr", 30).shapes.round()).long()
    inputs = boxes, npuops.torch.box_corners(boxes).reshape(-1, 2)
    module, names = Assigner().eval(), ["boxes", "corners"]
    if dynamo:
        options = {"custom_translation_table": npuops.onnx.translations(), "verbose": False}
        model = torch.onnx.export(module, inputs, dynamo=True, **options).model_proto
    else:
        torch.onnx.export(module, inputs, file := io.BytesIO(), dynamo=False, input_names=names)
        model = onnx.load_from_string(file.getvalue())
    feed = {name: x.numpy() for name, x in zip(names, inputs, strict=True)}
    results = session_for(model).run(None, feed)
    assert results[0].dtype == "float32"
    for ours, expected in zip(results, module(*inputs), strict=True):
        assert_allclose(ours, expected.numpy(), 0, 0, strict=True)
