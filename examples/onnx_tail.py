"""Runs a graph's backbone in ONNX Runtime, and its rotated tail in npuops.

ONNX Runtime has no mmdeploy::NMSRotated, so the graph is cut at that node's inputs.
Needs onnx and onnxruntime.
"""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx.parser
import onnx.utils
import onnxruntime
from numpy.typing import NDArray

import npuops

# Stands in for an export: each feature row is a box, then the logits of two classes.
DETECTOR = """
<ir_version: 8, opset_import: ["": 18, "mmdeploy": 1]>
detector (float[1, N, 7] features) => (int64[M, 3] selected)
    <float[1, N, 5] boxes, float[1, 2, N] scores> {
    widths = Constant <value = int64[2] {5, 2}> ()
    boxes, logits = Split <axis = 2> (features, widths)
    by_class = Transpose <perm = [0, 2, 1]> (logits)
    scores = Sigmoid (by_class)
    selected = mmdeploy.NMSRotated <iou_threshold = 0.5, score_threshold = 0.3> (boxes, scores)
}
"""


def run_split(model: onnx.ModelProto, feeds: dict[str, NDArray]) -> NDArray:
    tail = next(node for node in model.graph.node if node.op_type == "NMSRotated")
    backbone = onnx.utils.Extractor(model).extract_model(list(feeds), list(tail.input))
    inputs = onnxruntime.InferenceSession(backbone.SerializeToString()).run(list(tail.input), feeds)
    opset = next(entry.version for entry in model.opset_import if entry.domain == "")
    return npuops.onnx.run_node(tail, inputs, opset=opset)[0]


def main() -> None:
    features = [
        [50, 50, 40, 10, 0.8, 2, -5],
        [51, 50, 40, 10, 0.8, 3, -5],  # the same object, with a better score
        [50, 50, 40, 10, -0.8, 1, -5],  # one that crosses it
        [50, 51, 40, 10, 0.8, -5, 2],  # one of the other class
    ]
    selected = run_split(onnx.parser.parse_model(DETECTOR), {"features": np.float32([features])})
    print("batch, class, box:", selected.tolist())


if __name__ == "__main__":
    main()
