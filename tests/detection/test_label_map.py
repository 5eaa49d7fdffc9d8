"""`label_map` against resizing all the logits in float64, and against torch."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from npuops import label_map
from support import disguised, optional


def resized(logits, rows, columns):
    """Bilinear samples at these places, where point k is at k. No weight means no part."""
    values = np.asarray(logits, float)
    for axis, places in ((-1, columns), (-2, rows)):
        places = np.clip(places, 0, values.shape[axis] - 1).round(11)
        weights = (places % 1).reshape((-1, 1) if axis == -2 else -1)
        low, high = (values.take(to(places).astype(int), axis) for to in (np.floor, np.ceil))
        with np.errstate(invalid="ignore"):
            values = np.where(weights == 0, low, low * (1 - weights) + high * weights)
    return values


def stretched(logits, size):
    sides = zip(logits.shape[-2:], size, strict=True)
    return resized(logits, *((np.arange(new) + 0.5) * old / new - 0.5 for old, new in sides))


def assert_best(labels, values):
    chosen = np.take_along_axis(values, labels[..., None, :, :].astype(int), -3)[..., 0, :, :]
    assert labels.shape == values.max(-3).shape
    assert (values.max(-3) - chosen).max() <= 1e-6 * np.abs(values).max()


def patches(rng, shape, noise=0.1):
    """As a network's logits are: smooth, so that most cells have one winner."""
    coarse = rng.normal(0, 3, (*shape[:-2], shape[-2] // 9 + 2, shape[-1] // 9 + 2))
    return (stretched(coarse, shape[-2:]) + rng.normal(0, noise, shape)).astype(np.float32)


@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("noise", [0.1, 30])
@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((2, 19, 16, 32), (128, 256)),
        ((1, 150, 20, 300), (23, 350)),
        ((1, 21, 9, 9), (170, 301)),
        ((3, 5, 70, 130), (11, 17)),
        ((1, 4, 33, 65), (100, 65)),
        ((1, 3, 1, 1), (300, 70)),
        ((2, 3, 5, 7), (1, 1)),
        ((1, 1, 4, 4), (9, 9)),
    ],
    ids=str,
)
def test_it_is_torchs_interpolate_and_argmax(simd_target, rng, shape, size, noise, align_corners):
    torch = optional("torch")
    logits = patches(rng, shape, noise)
    values = torch.nn.functional.interpolate(
        torch.from_numpy(logits).double(), size, mode="bilinear", align_corners=align_corners
    )
    for given in (logits, logits.astype(float)):
        assert_best(label_map(given, size, align_corners=align_corners), values.numpy())


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int16", "int64", "f2", "f4", "f8"])
def test_any_dtype_and_layout(simd_target, rng, dtype):
    for _ in range(12):
        shape = (*rng.integers(1, 3, rng.integers(3)), *rng.integers(1, [12, 20, 70]))
        logits = np.clip(4 * patches(rng, shape), 0, 100).astype(dtype)
        size = rng.integers(1, 90, 2)
        labels = label_map(logits, size)
        assert_best(labels, stretched(logits, size))
        assert_array_equal(label_map(disguised(logits, rng), size), labels, strict=True)
        assert_array_equal(label_map(disguised(logits, rng)), logits.argmax(-3))


@pytest.mark.parametrize(
    ("size", "resize", "start", "span"),
    [
        ((48, 100), "letterbox", (12, 0), (38, 80)),
        ((200, 51), "letterbox", (0, 32), (63, 16)),
        ((48, 100), "top-left", (0, 0), (38.4, 80)),
        ((200, 51), "stretch", (0, 0), (63, 80)),
        ((21, 20), "letterbox", (0, 10), (63, 60)),
    ],
)
def test_padding_is_left_out(simd_target, rng, size, resize, start, span):
    """The image covers `span` of the input from `start`."""
    logits, input_size = patches(rng, (6, 21, 20), 1), (63, 80)
    axes = list(zip(size, start, span, logits.shape[1:], input_size, strict=True))
    centres = [(a + (np.arange(n) + 0.5) * b / n) * old / side - 0.5 for n, a, b, old, side in axes]
    labels = label_map(logits, size, input_size=input_size, resize=resize)
    assert_best(labels, resized(logits, *centres))
    ends = [np.linspace(a, a + b - 1, n) * (old - 1) / (side - 1) for n, a, b, old, side in axes]
    labels = label_map(logits, size, input_size=input_size, resize=resize, align_corners=True)
    assert_best(labels, resized(logits, *ends))


def test_without_a_size_it_gives_the_inputs_pixels(rng):
    logits = patches(rng, (5, 8, 10))
    for resize in ("stretch", "letterbox"):
        labels = label_map(logits, input_size=(32, 40), resize=resize)
        assert_array_equal(labels, label_map(logits, (32, 40)))
        assert_array_equal(label_map(logits, resize=resize), logits.argmax(0))


@pytest.mark.parametrize(
    ("classes", "dtype"), [(256, "u1"), (257, "u2"), (65_536, "u2"), (65_537, "u4")]
)
def test_labels_take_the_smallest_dtype(simd_target, classes, dtype):
    logits = np.zeros((classes, 1, 20), np.float32)
    logits[-1, :, 17:] = logits[-2, :, :17] = 1
    expected = np.repeat([classes - 2, classes - 1], [17, 3]).astype(dtype)[None]
    assert_array_equal(label_map(logits), expected, strict=True)
    assert_array_equal(label_map(logits, (1, 40)), expected.repeat(2, 1), strict=True)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("special", [[], [-np.inf], [-np.inf, np.nan], [np.inf, np.nan]], ids=str)
def test_ties_infinities_and_nans(simd_target, rng, dtype, special):
    """Doubling whole numbers is exact, and so is a pixel that lies on a point."""
    logits = rng.choice([0, 1, 1, 1, 2, *special], (4, 3, 12, 40)).astype(dtype)
    assert_array_equal(label_map(logits, (24, 80)), stretched(logits, (24, 80)).argmax(1))
    labels = label_map(logits, (36, 120))
    assert_array_equal(labels[:, 1::3, 1::3], logits.argmax(1))


@pytest.mark.parametrize("scale", [1e300, 1e-300])
def test_float64_keeps_its_range(simd_target, rng, scale):
    logits = patches(rng, (7, 10, 10)).astype(float) * scale
    assert_best(label_map(logits, (33, 47)), stretched(logits, (33, 47)))


def test_no_images():
    assert label_map(np.zeros((0, 2, 3, 4, 5)), (6, 7)).shape == (0, 2, 6, 7)


LOGITS = np.zeros((3, 4, 5))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"logits": np.zeros((4, 5))}, r"shape \(4, 5\); expected \(\.\.\., C, h, w\)"),
        ({"logits": np.zeros((0, 4, 5))}, "at least one class"),
        ({"logits": np.zeros((3, 0, 5))}, "one pixel"),
        ({"logits": LOGITS.astype(complex)}, "logits has dtype"),
        ({"logits": np.broadcast_to(0, (2**20 + 1, 1, 1))}, "number of classes"),
        ({"logits": np.broadcast_to(0, (2, 1, 2**40))}, "size of logits"),
        ({"size": 512}, r"size has shape \(\); expected \(h, w\)"),
        ({"size": (0, 4)}, r"size is \(0, 4\)"),
        ({"size": (4.5, 4)}, "whole numbers"),
        ({"size": (2**40, 2**40)}, "from 1 to 1048576"),
        ({"input_size": (np.nan, 4)}, r"input_size is \(nan, 4\)"),
        ({"size": (8, 8), "resize": "letterbox"}, "input_size is missing"),
        ({"resize": "crop"}, "resize is 'crop'"),
        ({"align_corners": "no"}, "align_corners is 'no'"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        label_map(**{"logits": LOGITS} | arguments)
