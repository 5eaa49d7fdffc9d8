"""What every function takes as input and as `out`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import npuops
from reference import workloads
from support import optional

BOXES = workloads.scene(6, 50).astype(float)
CALLS = {
    "argmax": lambda x, **options: npuops.argmax(x, 1, **options),
    "var": lambda x, **options: npuops.var(x, 1, **options),
    "std": lambda x, **options: npuops.std(x, 1, **options),
    "box_iou": lambda x, **options: npuops.box_iou(x, BOXES[::-1], aligned=True, **options),
    "box_intersection": lambda x, **options: npuops.box_intersection(x, BOXES[:5], **options),
}
every_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


class Producer:
    """Speaks DLPack and nothing else."""

    def __init__(self, array, device=1):
        self.array, self.device = array, device

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device, 0


@every_call
def test_any_container_gives_the_same_result(call, tmp_path):
    np.save(tmp_path / "boxes.npy", BOXES)
    mapped = np.load(tmp_path / "boxes.npy", mmap_mode="r")
    for container in (BOXES.tolist(), mapped, Producer(BOXES), memoryview(BOXES)):
        assert_array_equal(call(container), call(BOXES), strict=True)


@every_call
@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.ma.masked_less(BOXES, 0), "masked array"),
        (list(np.ma.masked_less(BOXES, 0)), "masked array"),
        (Producer(BOXES, device=2), "DLPack device 2; expected the CPU"),
        (BOXES.astype(complex), "dtype complex128; expected bool"),
        (BOXES.astype(object), "dtype object"),
        (np.zeros((6, 5), "V2"), "dtype .V2"),
        (np.zeros((6, 5), "M8[s]"), "dtype datetime64"),
    ],
)
def test_unusable_input_is_refused(call, value, message):
    with pytest.raises(TypeError, match=message):
        call(value)


@every_call
def test_out_in_any_layout(call):
    expected = call(BOXES)
    stepped = np.zeros((*expected.shape, 2), expected.dtype)[..., 0]
    for out in (
        np.zeros_like(expected),
        stepped,
        np.zeros_like(expected, expected.dtype.newbyteorder()),
    ):
        assert call(BOXES, out=out) is out
        assert_array_equal(out, expected)


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_out_sets_the_floating_dtype(dtype):
    out = npuops.var(BOXES, 0, out=np.empty(5, dtype))
    assert_allclose(out, BOXES.var(0), np.finfo(dtype).eps)


@every_call
def test_out_may_overlap_the_input(call):
    x, expected = BOXES.copy(), call(BOXES)
    out = x.ravel()[-expected.size :].view(expected.dtype).reshape(expected.shape)
    assert_array_equal(call(x, out=out), expected)


@every_call
def test_a_bad_out_is_refused_untouched(call):
    good = np.full_like(call(BOXES), 7)
    for out, error, message in [
        (good[1:], ValueError, r"out has shape \(5,"),
        (good.astype(np.int32), TypeError, "out has dtype int32"),
        (np.broadcast_to(good, good.shape), ValueError, "read-only"),
        (good.tolist(), TypeError, "out is a list"),
    ]:
        with pytest.raises(error, match=message):
            call(BOXES, out=out)
        assert np.equal(out, 7).all()


def test_a_failed_export_is_a_type_error():
    with pytest.raises(TypeError, match="x cannot be read as an array"):
        npuops.argmax(Producer(np.ones(3, ">f4")))


def test_angle_keywords_must_be_flags():
    with pytest.raises(ValueError, match="clockwise is None; expected one of False, True"):
        npuops.box_corners(BOXES, clockwise=None)
    assert_array_equal(
        npuops.box_corners(BOXES, degrees=1, clockwise=np.False_),
        npuops.box_corners(BOXES, degrees=True, clockwise=False),
    )


@every_call
@pytest.mark.parametrize("dtype", ["Float32", "Float64", "float[pyarrow]", "double[pyarrow]"])
def test_nullable_and_arrow_frames(call, dtype):
    frame = optional("pandas").DataFrame(BOXES).astype(dtype)
    assert_array_equal(call(frame), call(BOXES.astype(frame.dtypes[0].numpy_dtype)), strict=True)


def test_a_missing_value_in_a_frame_is_a_nan():
    frame = optional("pandas").DataFrame(BOXES).round().astype("Int64")
    frame.iloc[2, 1] = None
    with pytest.raises(ValueError, match=r"boxes\[2\] .* NaN"):
        npuops.box_corners(frame)


@pytest.mark.parametrize("dtype", ["object", "string", "category", "string[pyarrow]"])
def test_columns_of_names_are_labels(dtype):
    names = optional("pandas").Series(["ship", "plane", "ship"], dtype=dtype)
    for labels in (names, optional("pyarrow").array(names)):
        assert npuops.nms(BOXES[[0, 0, 0]], [3, 2, 1], 0.5, labels=labels).tolist() == [0, 1]


@pytest.mark.parametrize("angles", [{}, {"degrees": True}, {"clockwise": False}])
def test_opencv_rectangles_keep_their_own_angles(angles):
    cv2 = optional("cv2")
    rectangles = [((x, y), (w, h), np.degrees(angle)) for x, y, w, h, angle in BOXES]
    expected = np.roll([cv2.boxPoints(one) for one in rectangles], -1, axis=1)
    assert_allclose(npuops.box_corners(rectangles, **angles), expected, atol=1e-4)
    assert_allclose(npuops.box_corners(rectangles[0], **angles), expected[0], atol=1e-4)
    assert npuops.merge_boxes(rectangles, np.ones(6), 1, **angles).boxes.shape == (6, 5)


@pytest.mark.parametrize("columns", [4, 5, 7, 8])
@pytest.mark.parametrize("flaw", [None, "row", "score", "few scores", "few labels", "threshold"])
def test_packed_arrays_answer_and_fail_as_lists_do(columns, flaw, rng):
    """They take a shorter way to the kernels."""
    boxes, scores = (
        np.sort(rng.uniform(0, 9, (40, columns))),
        rng.random(40 - (flaw == "few scores")),
    )
    labels = rng.integers(-1, 2, 40 - (flaw == "few labels"))
    boxes[3, 0] = np.inf if flaw == "row" else boxes[3, 0]
    scores[5] = np.nan if flaw == "score" else scores[5]
    threshold = 1.5 if flaw == "threshold" else 0.3

    def outcome(function, *arguments, **options):
        try:
            return function(*arguments, **options).tolist()
        except ValueError as error:
            return str(error)

    assert outcome(npuops.box_iou, boxes[4:], boxes) == outcome(
        npuops.box_iou, boxes[4:].tolist(), boxes.tolist()
    )
    kept = outcome(npuops.nms, boxes, scores, threshold, labels=labels)
    assert kept == outcome(
        npuops.nms, boxes.tolist(), scores.tolist(), threshold, labels=labels.tolist()
    )
    assert isinstance(kept, list) == (flaw is None and columns != 7)


def test_labels_may_be_any_bytes():
    labels = np.array(["é".encode(), b"\xff", "é".encode()])
    assert npuops.nms([[0, 0, 4, 4]] * 3, [3, 2, 1], 0.5, labels=labels).tolist() == [0, 1]


def test_a_complex_option_does_not_lose_a_part():
    with pytest.raises(TypeError, match="expected a number"):
        npuops.nms([[0, 0, 4, 4]], [1], np.complex64(0.5 + 1j))
