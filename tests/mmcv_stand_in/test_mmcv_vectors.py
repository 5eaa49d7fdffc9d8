"""mmcv's own test vectors, through the stand-in."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from reference.workloads import DATA
from support import ROOT, optional, unavailable

torch = optional("torch")
if not (DATA / "golden").is_dir():
    unavailable(f"no reference vectors in {DATA / 'golden'}")

GOLDEN = json.loads((DATA / "golden/mmcv.json").read_text())["cases"]
FROM_TESTS = json.loads((ROOT / "tests/data/mmcv_cases.json").read_text())["cases"]
# These are torch code around operators that have cases of their own. The imitation lacks them.
WRAPPERS = ["batched_nms", "boxes_iou3d"]


def check_golden(ops, case):
    inputs = {
        name: torch.tensor(values, dtype=torch.long if name in ("labels", "idxs") else torch.float)
        for name, values in case["inputs"].items()
    }
    options = dict(case["args"])
    if "labels" in inputs:
        options["labels"] = inputs.pop("labels")
    if case["op"] == "batched_nms":
        options = {"nms_cfg": options}
    result = getattr(ops, case["op"])(*inputs.values(), **options)
    if isinstance(case["exact"], dict):
        keep = result[1] if isinstance(result, tuple) else result
        assert keep.tolist() == case["exact"]["keep"]
        return
    exact = np.array(case["exact"], float)
    if case["op"] == "min_area_polygons" and not np.allclose(result[1], exact[1]):
        # The second set has two least rectangles, which mirror each other in y = x.
        exact[1] = exact[1].reshape(4, 2)[[2, 1, 0, 3], ::-1].ravel()
    assert result.shape == exact.shape
    assert_allclose(result, exact, 1e-6, 1e-6)


@pytest.mark.parametrize(
    "case", [case for case in GOLDEN if case["op"] not in WRAPPERS], ids=lambda case: case["name"]
)
def test_golden(ops, simd_target, case):
    check_golden(ops, case)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16])
@pytest.mark.parametrize("case", FROM_TESTS, ids=lambda case: case["op"])
def test_from_mmcvs_tests(ops, case, dtype):
    first, second = (torch.tensor(values, dtype=dtype) for values in case["inputs"])
    if case["op"] == "sigmoid_focal_loss":
        second = second.long()
    first.requires_grad_("gradient" in case)
    result = getattr(ops, case["op"])(first, second, *case["args"])
    tolerance = 2e-3 if dtype == torch.float16 else 1e-6
    pairs = zip(result, case["expected"], strict=True) if "several" in case else None
    for found, expected in pairs or [(result, case["expected"])]:
        assert found.shape == np.shape(expected)
        assert_allclose(found.detach().double(), expected, tolerance, tolerance)
    if "gradient" in case:
        result.sum().backward()
        assert_allclose(first.grad.double(), case["gradient"], tolerance, tolerance)


def test_nms3d_normal_of_555_boxes(ops):
    random = np.random.RandomState(42)
    boxes, scores = torch.tensor(random.rand(555, 7)), torch.tensor(random.rand(555))
    assert len(ops.nms3d_normal(boxes.float(), scores.float(), 0.3)) == 148
