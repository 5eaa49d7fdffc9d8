import numpy as np
import pytest
from numpy.exceptions import AxisError
from numpy.testing import assert_array_equal

import npuops

DATA = np.float32([[2, 2, 1], [3, 10, 10]])


def test_defaults_and_attributes():
    assert_array_equal(npuops.onnx.arg_max(DATA), np.int64([[1, 1, 1]]), strict=True)
    assert_array_equal(npuops.onnx.arg_max(DATA, -1, 0, 1), np.int64([1, 2]), strict=True)
    assert_array_equal(npuops.onnx.arg_min(DATA, 1, opset=8), np.int64([[2], [0]]), strict=True)
    assert isinstance(npuops.onnx.arg_min(DATA[0], keepdims=0), np.ndarray)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"axis": -1, "opset": 10}, ValueError, "needs opset 11"),
        ({"select_last_index": 1, "opset": 11}, ValueError, "needs opset 12"),
        ({"keepdims": 2}, ValueError, "keepdims is 2"),
        ({"axis": 2}, AxisError, "axis 2"),
        ({"opset": 0}, ValueError, "opset is 0"),
    ],
)
def test_bad_attributes(options, error, message):
    with pytest.raises(error, match=message):
        npuops.onnx.arg_max(DATA, **options)


def test_an_empty_axis():
    with pytest.raises(ValueError, match=r"data has shape .* expected elements along axis 0"):
        npuops.onnx.arg_max(np.empty((0, 2)))
