"""Each decoder gets every family's head, in every layout. It is right, or it refuses."""

import dataclasses
from functools import partial

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import heads
from npuops import Head, decode, decode_boxes, decode_obb
from reference import workloads
from support import disguised, unavailable

LAYOUTS = [None, "channels", "anchors", "final"]
CLASS_COUNTS = [1, 2, 3, 80]
SIZES = {"input_size": (heads.SIZE, heads.SIZE), "image_size": (heads.SIZE, heads.SIZE)}

# Each maker, the decoder that takes its head, and the head's layout.
PLAIN = {
    "yolo": (heads.yolo, decode_boxes, "channels"),
    "yolo, transposed": (lambda *a: heads.yolo(*a).T, decode_boxes, "anchors"),
    "obb": (heads.obb, decode_obb, "channels"),
    "obb, transposed": (lambda *a: heads.obb(*a).T, decode_obb, "anchors"),
    "obb, angles in [0, 1]": (partial(heads.obb, background=(0.7, 0.85)), decode_obb, "channels"),
    "obb, angles near 0": (partial(heads.obb, background=(-0.05, 0.05)), decode_obb, "channels"),
    "final": (heads.final, decode_boxes, "final"),
    "final, padded": (partial(heads.final, padded=True), decode_boxes, "final"),
    "final, 20 rows": (partial(heads.final, rows=20, padded=True), decode_boxes, "final"),
    "final obb": (partial(heads.final, rotated=True), decode_obb, "final"),
    "final obb, 20 rows": (
        partial(heads.final, rows=20, rotated=True, padded=True),
        decode_obb,
        "final",
    ),
}

# Each maker, and what decode_boxes says its head looks like by default.
OTHERS = {
    "segment": (heads.segment, "segment"),
    "segment, transposed": (lambda *a: heads.segment(*a).T, "segment"),
    "pose": (partial(heads.pose, points=17, columns=3), "pose"),
    "pose, one point": (partial(heads.pose, points=1, columns=2), "pose"),
    "pose in fractions": (partial(heads.pose, points=17, columns=3, scale=heads.SIZE), "pose"),
    "pose in fractions, no visibility": (
        partial(heads.pose, points=4, columns=2, scale=heads.SIZE),
        "pose",
    ),
    "logits": (heads.logits, "logits"),
    "raw corners": (heads.raw_corners, "x1, y1, x2, y2"),
    "scores alone": (lambda rng, classes: heads.yolo(rng, 5 + classes)[4:], "without boxes"),
    "yolov5": (heads.yolov5, "YOLOv5"),
    "yolov5 in fractions": (lambda *a: heads.in_fractions(heads.yolov5(*a).T).T, "YOLOv5"),
    "yolov5, transposed": (lambda *a: heads.yolov5(*a).T, "YOLOv5|an angle"),
    "yolov6": (heads.yolov6, "objectness"),
    "yolox": (heads.yolox, "YOLOX"),
    "yolox, transposed": (lambda *a: heads.yolox(*a).T, "YOLOX"),
    "yolox in pixels": (partial(heads.yolox, in_pixels=True), "YOLOX"),
    "rtdetr": (heads.rtdetr, "RT-DETR"),
    "rtdetr, 100 queries": (partial(heads.rtdetr, queries=100), "DETR"),
    "rtdetr, final": (heads.rtdetr_final, "RT-DETR"),
    "rtdetr, final, in pixels": (partial(heads.rtdetr_final, scale=heads.SIZE), "RT-DETR"),
    "detr's logits": (lambda rng, c: heads.detr_logits(rng, 5 + c), "logits"),
    "detr's probabilities": (lambda rng, c: heads.detr_probabilities(rng, 90 + c), "without boxes"),
    "detr's boxes": (heads.detr_boxes, "DETR's boxes"),
    "final with a track id": (partial(heads.final, extra=1), "final rows"),
    "final segment": (partial(heads.final, extra=32), "segment or pose"),
    "final pose, padded": (
        partial(heads.final, rows=100, extra=51, padded=True),
        "segment or pose",
    ),
}


def readings(head):
    """Every call that a user may try. It is the caller's word that a handful are anchors."""
    for decoder in (decode_boxes, decode_obb):
        for layout in LAYOUTS:
            anchors = {"channels": head.shape[-1], "anchors": head.shape[1]}.get(layout, np.inf)
            if anchors < 16 and head[..., :4].max() <= 1:
                continue
            for options in ({}, SIZES, SIZES | {"normalized": True}):
                yield decoder, layout, options


def accepted(head):
    found = []
    for decoder, layout, options in readings(head):
        try:
            found.append((decoder, layout, options, decoder(head, layout=layout, **options)[0]))
        except ValueError:
            continue
    return found


def assert_is_the_scene(image, classes, scale=1, tolerance=0.13):
    rotated = image.boxes.shape[1] == 5
    expected = heads.OBJECTS if rotated else heads.CORNERS
    assert_allclose(image.boxes[:, :4] * scale, expected, 0, tolerance)
    assert_allclose(image.scores, heads.SCORES, 0, 0.01)
    assert_array_equal(image.labels, heads.labels_of(classes))
    if rotated:
        assert_allclose(image.boxes[:, 4], heads.ANGLES, 0, 0.01)


@pytest.mark.parametrize("dtype", ["f4", "f2"])
@pytest.mark.parametrize("classes", CLASS_COUNTS)
@pytest.mark.parametrize("name", PLAIN)
def test_a_plain_head_is_decoded_by_its_own_decoder_alone(name, classes, dtype, rng):
    make, own_decoder, own_layout = PLAIN[name]
    results = accepted(make(rng, classes)[None].astype(dtype))
    assert (own_decoder, own_layout, SIZES) in [result[:3] for result in results]
    for decoder, _, _, image in results:
        assert decoder is own_decoder
        assert_is_the_scene(image, classes)


@pytest.mark.parametrize("dtype", ["f4", "f2"])
@pytest.mark.parametrize("classes", CLASS_COUNTS)
@pytest.mark.parametrize("name", OTHERS)
def test_another_familys_head_is_refused(name, classes, dtype, rng):
    make, likeness = OTHERS[name]
    head = make(rng, classes)[None].astype(dtype)
    assert [result[:3] for result in accepted(head)] == []
    with pytest.raises(ValueError, match=likeness) as refusal:
        decode_boxes(head)
    assert 'Head("' in str(refusal.value)


def test_the_verdict_is_the_same_in_any_memory_layout_on_any_target(simd_target, rng):
    for make, likeness in OTHERS.values():
        with pytest.raises(ValueError, match=likeness):
            decode_boxes(disguised(np.float32(make(rng, 3)[None]), rng))


@pytest.mark.parametrize("name", ["segment", "detr"])
def test_real_exports_of_other_families_are_refused(name):
    if not (path := workloads.DATA / "exports" / f"{name}.npz").is_file():
        unavailable(f"no real export in {path}")
    for output in np.load(path).values():
        assert accepted(output) == []


@pytest.mark.parametrize("classes", CLASS_COUNTS)
@pytest.mark.parametrize("name", heads.MODELS)
def test_a_plain_decoder_is_right_or_names_the_head_to_use(name, classes, rng):
    make, keywords = heads.MODELS[name]
    [output, *_] = heads.model(make, rng, classes)
    if keywords["family"] == "yolo" and "task" not in keywords:
        return
    spelled = ", ".join(f'"{keywords[key]}"' for key in ("family", "task") if key in keywords)
    with pytest.raises(ValueError, match=rf"Head\({spelled}"):
        decode_boxes(output)


def every_head(classes):
    """Each family and task, with and without the class count that its user would know."""
    for keywords in {repr(keywords): keywords for _, keywords in heads.MODELS.values()}.values():
        for count in (None, classes):
            yield Head(**keywords, input_size=SIZES["input_size"], num_classes=count)


@pytest.mark.parametrize("dtype", ["f4", "f2"])
@pytest.mark.parametrize("classes", CLASS_COUNTS)
@pytest.mark.parametrize("name", heads.MODELS)
def test_every_head_is_right_about_every_model_or_refuses_it(name, classes, dtype, rng):
    make, keywords = heads.MODELS[name]
    outputs = heads.model(make, rng, classes, dtype)
    own = Head(**keywords, input_size=SIZES["input_size"])
    readers = []
    for head in every_head(classes):
        try:
            [image] = decode(outputs, head, image_size=SIZES["image_size"])
        except ValueError:
            continue
        readers.append(head)
        assert len(image) == 3, head
        assert_is_the_scene(image, classes, tolerance=0.3)
    assert own in readers
    assert dataclasses.replace(own, num_classes=classes) in readers


@pytest.mark.parametrize("classes", CLASS_COUNTS)
@pytest.mark.parametrize("name", heads.MODELS)
def test_a_blank_image_gives_nothing_under_its_own_head(name, classes, rng, monkeypatch):
    monkeypatch.setattr(heads, "SCORES", np.array([3e-5, 2e-5, 1e-5]))
    make, keywords = heads.MODELS[name]
    head = Head(**keywords, input_size=SIZES["input_size"])
    outputs = heads.model(make, rng, classes)
    assert not len(decode(outputs, head, image_size=(90, 70))[0])
    assert not len(decode([0 * output for output in outputs], head, score_threshold=0.6)[0])


@pytest.mark.parametrize("family", ["detr", "detr-sigmoid"])
def test_an_untrained_detr_is_taken(family, rng):
    """Every query has about the same box, which happens to be corners too."""
    logits = rng.normal(0, 0.3, (1, 100, 8))
    boxes = rng.normal([0.47, 0.48, 0.52, 0.53], 1e-3, (1, 100, 4))
    assert len(decode([logits, boxes], Head(family), score_threshold=0, max_output=9)[0]) == 9


@pytest.mark.parametrize("family", ["detr", "detr-sigmoid"])
def test_a_detrs_probabilities_pixels_and_corners_are_refused(family, rng):
    logits, boxes = heads.model(heads.MODELS[family][0], rng, 20)
    powers = np.exp(logits)
    total = powers.sum(axis=2, keepdims=True) if family == "detr" else 1 + powers
    corners = np.dstack([boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., :2] + boxes[..., 2:] / 2])
    for outputs, likeness in (
        ([powers / total, boxes], "probabilities"),
        ([logits, boxes * heads.SIZE], "pixels"),
        ([logits, corners], "x1, y1, x2, y2"),
    ):
        with pytest.raises(ValueError, match=likeness):
            decode(outputs, Head(family))


def test_the_number_of_classes_overrules_what_statistics_suggest(rng):
    """A shelf so full that most queries find the last class."""
    logits, boxes = heads.model(heads.detr_sigmoid, rng, 2)
    logits[0, :250, 1] = 5
    with pytest.raises(ValueError, match=r'Head\("detr"\).*num_classes'):
        decode([logits, boxes], Head("detr-sigmoid"))
    assert len(decode([logits, boxes], Head("detr-sigmoid", num_classes=2))[0]) >= 250


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2"])
def test_a_quantised_head_is_refused_even_if_nothing_passes(dtype, rng):
    head = heads.quantised(heads.yolo(rng, 3), dtype)[None]
    assert accepted(head) == []
    with pytest.raises(ValueError, match=r"quantised.*zero_point"):
        decode_boxes(head, score_threshold=1000)


@pytest.mark.parametrize("dtype", ["i1", "u1"])
def test_a_cast_is_no_dequantising(dtype, rng):
    head = heads.quantised(heads.in_fractions(heads.yolo(rng, 3)), dtype)[None]
    assert accepted(np.float32(head)) == []


@pytest.mark.parametrize("dtype", ["f4", "f2", ml_dtypes.bfloat16])
@pytest.mark.parametrize("classes", CLASS_COUNTS)
def test_rounding_may_put_scores_just_outside_their_range(classes, dtype, rng):
    """As dequantising does, when the zero point is a step off."""
    head = heads.in_fractions(heads.yolo(rng, classes))
    head[4:] = np.round(head[4:] * 250) / 250 - 0.004
    [image] = decode_boxes(head[None].astype(dtype))
    assert_is_the_scene(image, classes, scale=heads.SIZE, tolerance=1.5)
    head[-1, 7] = 1.008
    assert decode_boxes(head[None].astype(dtype))[0].scores[0] > 1


@pytest.mark.parametrize("label", [0, 1, 2])
def test_a_crowd_of_one_class_is_no_objectness_and_no_angle(label, rng):
    head = heads.yolo(rng, 3)
    finest = (heads.SIZE // 8) ** 2
    head[4 + label, :finest] = rng.uniform(0.3, 0.95, finest)
    for array, layout in ((head, "channels"), (head.T, "anchors")):
        [image] = decode_boxes(array[None], layout=layout)
        assert np.bincount(image.labels).argmax() == label


@pytest.mark.parametrize("angle", [0, 0.02, 0.785])
def test_a_blank_image_gives_nothing_whatever_its_angles(angle, rng):
    head = heads.obb(rng, 3)
    head[4:-1], head[-1] = head[4:-1].clip(0, 1e-4), angle
    assert not len(decode_obb(head[None])[0].scores)
    assert not len(decode_obb(head.T[None], layout="anchors")[0].scores)


@pytest.mark.parametrize("fill", [np.zeros, np.ones, np.random.default_rng(0).random])
def test_an_array_that_only_warms_up_is_taken(fill):
    assert len(decode_boxes(fill((1, 84, 8400)))) == 1


def test_a_large_vocabulary_is_offered_its_layout(rng):
    head = heads.yolo(rng, 3000)[None]
    with pytest.raises(ValueError, match="pass layout="):
        decode_boxes(head)
    assert_is_the_scene(decode_boxes(head, layout="channels")[0], 3000)


@pytest.mark.parametrize("options", [{}, {"layout": "final"}, SIZES | {"normalized": True}])
def test_one_row_of_rtdetr_is_not_read_as_corners(options):
    with pytest.raises(ValueError, match="RT-DETR's cx, cy, w, h"):
        decode_boxes([[[0.5, 0.5, 0.2, 0.4, 0.9, 3]]], **options)


def test_a_few_fractions_that_fit_both_readings_need_the_callers_word():
    row = [0.25, 0.25, 0.5, 0.5, 0.9, 3]
    with pytest.raises(ValueError, match=r"either RT-DETR's .* or x1, y1, x2, y2"):
        decode_boxes([[row]])
    [image] = decode_boxes([[row]], normalized=True, input_size=(8, 8))
    assert image.boxes.tolist() == [[2, 2, 4, 4]]
    assert decode_boxes([[row, [0] * 6]])[0].boxes.tolist() == [row[:4]]  # RT-DETR never pads


def test_fractions_are_not_mapped_to_an_image_as_pixels(rng):
    head = heads.in_fractions(heads.yolo(rng, 3))[None]
    with pytest.raises(ValueError, match="Pass normalized=True"):
        decode_boxes(head, **SIZES)
    assert_is_the_scene(decode_boxes(head, normalized=True, **SIZES)[0], 3)


def test_a_head_that_only_a_later_image_gives_away(rng):
    batch = np.stack([np.zeros((39, 1344)), heads.segment(rng, 3)])
    with pytest.raises(ValueError, match="segment"):
        decode_boxes(batch)
