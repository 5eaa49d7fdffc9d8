import importlib
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import npuops
from reference import slow, workloads
from support import optional

onnx = optional("onnx")
make_node = onnx.helper.make_node


def evaluate(node, inputs, opset=18):
    """The node's output in a model under ReferenceEvaluator, which `run_node` must match."""
    names = [onnx.helper.make_empty_tensor_value_info(name) for name in (*node.input, *node.output)]
    graph = onnx.helper.make_graph([node], "graph", names[:-1], names[-1:])
    opsets = [
        onnx.helper.make_opsetid(*entry) for entry in [("", opset), ("npu", 1), ("mmdeploy", 1)]
    ]
    model = onnx.helper.make_model(graph, opset_imports=opsets)
    evaluator = optional("onnx.reference").ReferenceEvaluator(
        model, new_ops=npuops.onnx.operators()
    )
    assert type(evaluator.rt_nodes_[0])._run.__module__.startswith("npuops.onnx")
    [result] = evaluator.run(None, dict(zip(node.input, inputs, strict=True)))
    assert_array_equal(npuops.onnx.run_node(node, inputs, opset=opset)[0], result, strict=True)
    return result


@pytest.fixture(scope="module")
def backend_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = importlib.import_module("onnx.backend.test.case.node").collect_testcases(None)
    return [case for case in cases if case.name.startswith(("test_argmax", "test_argmin"))]


def test_onnx_backend_cases(simd_target, backend_cases):
    assert len(backend_cases) >= 32
    for case in backend_cases:
        [(inputs, [expected])] = case.data_sets
        result = evaluate(case.model.graph.node[0], inputs, case.model.opset_import[0].version)
        assert_array_equal(result, expected, case.name, strict=True)


def test_the_models_opset_rules():
    x = np.float32([[1, 3, 3]])
    assert evaluate(make_node("ArgMax", ["x"], ["y"], axis=1), [x], opset=8) == 1
    with pytest.raises(ValueError, match="needs opset 11"):
        evaluate(make_node("ArgMax", ["x"], ["y"], axis=-1), [x], opset=10)


def test_npu_nodes():
    radians = workloads.scene(30, 100)
    boxes = (radians * np.float32([1, 1, 1, 1, 180 / np.pi]))[None]
    areas = evaluate(
        make_node("NPURotatedOverlaps", ["a", "b"], ["y"], domain="npu", trans=0), [boxes, boxes]
    )
    assert_allclose(areas[0], slow.overlap_matrix(radians, radians, "area"), 0, 1e-3)
    node = make_node(
        "NPURotatedIou", ["a", "b"], ["y"], domain="npu", mode=1, is_cross=0, v_threshold=0.0
    )
    expected = slow.overlap_matrix(radians, radians[::-1], "iof").diagonal()
    assert_allclose(evaluate(node, [boxes, boxes[:, ::-1]])[0], expected, 0, 1e-6)


def nms_node(**attributes):
    return make_node("NMSRotated", ["boxes", "scores"], ["y"], domain="mmdeploy", **attributes)


def test_nms_rotated(rng):
    boxes, scores = (
        workloads.scene(100, 150).reshape(2, 50, 5),
        np.float32(rng.integers(0, 10, (2, 3, 50)) / 10),
    )
    expected = [
        [batch, label, row]
        for batch, label in np.ndindex(2, 3)
        for row in slow.greedy(
            slow.overlap_matrix(boxes[batch], boxes[batch]), scores[batch, label], 0.2
        )[0]
        if scores[batch, label, row] > np.float32(0.3)
    ]
    result = evaluate(nms_node(iou_threshold=0.2, score_threshold=0.3), [boxes, scores])
    assert_array_equal(result, np.int64(expected), strict=True)
    assert evaluate(nms_node(iou_threshold=0.2, score_threshold=1.0), [boxes, scores]).shape == (
        0,
        3,
    )


def test_an_overlap_equal_to_the_written_threshold_stays():
    boxes = np.float32([[[0, 0, 10, 1, 0], [0, 0, 7, 1, 0]]])
    assert len(evaluate(nms_node(iou_threshold=0.7), [boxes, np.float32([[[2, 1]]])])) == 2


@pytest.mark.parametrize(
    ("node", "count", "error", "message"),
    [
        (
            make_node("Relu", ["x"], ["y"]),
            1,
            ValueError,
            "node is 'Relu'; expected one of 'ArgMax'",
        ),
        (make_node("ArgMax", ["x"], ["y"], domain="npu"), 1, ValueError, "node is 'npu::ArgMax'"),
        (make_node("ArgMax", ["x"], ["y"], dim=0), 1, ValueError, "attribute of ArgMax is 'dim'"),
        (make_node("ArgMax", ["x"], ["y"]), 2, ValueError, "ArgMax got 2 inputs; expected 1"),
        (nms_node(iou_threshold=0.5), 2, ValueError, r"expected \(B, N, 5\) and \(B, C, N\)"),
        ("ArgMax", 1, TypeError, "node is a str"),
    ],
)
def test_bad_nodes(node, count, error, message):
    with pytest.raises(error, match=message):
        npuops.onnx.run_node(node, [np.ones((1, 2, 5))] * count, opset=18)


def test_what_a_node_lacks_or_has_twice_is_not_guessed():
    def run(kind, inputs, **attributes):
        node = make_node(kind, ["x"] * len(inputs), ["y"], domain="npuops", **attributes)
        return npuops.onnx.run_node(node, inputs, opset=18)[0]

    boxes, column = [[0, 0, 9, 9], [0, 0, 9, 8]], [0, 1]
    assert run("NMS", [boxes, column, None], format="xyxy", iou_threshold="0.5").tolist() == [1]
    with pytest.raises(ValueError, match="None before another input"):
        run("NMS", [boxes, None, column], format="xyxy", iou_threshold="0.5")
    with pytest.raises(ValueError, match="has no iou_threshold"):
        run("NMS", [boxes, column], format="xyxy")
    with pytest.raises(ValueError, match="input_size has more than two numbers"):
        run("Decode", [np.zeros((1, 6, 9))], input_size=[1, 640, 640, 3])
