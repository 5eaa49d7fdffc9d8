"""Makes a YOLO-OBB export into one file that gives final detections, and runs it.

    python examples/serve_onnx.py OUT.onnx [--model EXPORT.onnx]

Without a model it uses a stand-in, whose input is its head. Needs onnx and onnxruntime.
"""

import argparse
import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx.parser
import onnxruntime

import npuops.onnx

STAND_IN = """
<ir_version: 8, opset_import: ["": 18]>
detector (float[1, 7, 3] anchors) => (float[1, 7, 3] head) { head = Identity (anchors) }
"""
ANCHORS = [  # cx, cy, w, h, two class scores, the angle
    [50, 50, 40, 10, 0.8, 0.1, 0.5],
    [51, 50, 40, 10, 0.9, 0.1, 0.5],  # the same object, with a better score
    [50, 50, 40, 10, 0.1, 0.7, -0.5],
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    model = arguments.model or onnx.parser.parse_model(STAND_IN)
    with open(arguments.out, "xb") as file:
        onnx.save(npuops.onnx.append_decode(model, rotated=True), file)

    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(npuops.onnx.library_path())
    session = onnxruntime.InferenceSession(arguments.out, options)
    [feed] = session.get_inputs()
    blank = np.zeros([size if isinstance(size, int) else 1 for size in feed.shape], np.float32)
    [rows] = session.run(
        None, {feed.name: blank if arguments.model else np.float32(ANCHORS).T[None]}
    )
    print("cx, cy, w, h, score, class, angle")
    print(rows[0][rows[0, :, 4] > 0])


if __name__ == "__main__":
    main()
