"""Inputs from public bug reports against other libraries."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import npuops
from support import ROOT

CASES = json.loads((ROOT / "tests/data/reported_cases.json").read_text())


def cases(kind):
    chosen = [case for case in CASES if case["kind"] == kind]
    return pytest.mark.parametrize("case", chosen, ids=[case["id"] for case in chosen])


@cases("iou")
def test_iou(simd_target, case):
    a, b = (np.array(case[name], case["dtype"]) for name in ("boxes_a", "boxes_b"))
    assert_allclose(npuops.box_iou(a, b), case["expected"], 1e-7)


@cases("nms")
def test_nms(simd_target, case):
    boxes, scores = (np.array(case[name], case["dtype"]) for name in ("boxes", "scores"))
    kept = npuops.nms(boxes, scores, case["iou_threshold"], labels=case.get("labels"))
    assert_array_equal(kept, case["expected"])


@cases("var")
def test_var(simd_target, case):
    x = eval(case["make"], {"np": np})
    var = npuops.var(x, case["axis"], correction=case["correction"])
    assert_array_equal(var, np.array(case["expected"], x.dtype), strict=True)


@cases("argmax")
def test_argmax(simd_target, case):
    assert_array_equal(
        npuops.argmax(eval(case["make"], {"np": np}), case["axis"]), case["expected"]
    )
