import pickle

import numpy as np
import pytest

import npuops
from npuops import Evaluator, evaluate
from npuops.files import read
from reference import coco_sets
from support import ROOT, optional, run

BOX = [0, 0, 4, 2]


@pytest.fixture
def tables(here):
    truth = coco_sets.ground_truth(0)
    here(
        {
            "t.json": truth,
            "r.json": coco_sets.results(truth, ["bbox", "segmentation", "keypoints"], 0),
        }
    )
    return read("r.json"), read("t.json")


def dicts(table, images, convert=np.asarray):
    def of(image):
        own = table[table.images == image]
        columns = {
            "boxes": own.shapes,
            "labels": own.labels,
            "keypoints": own.keypoints,
            "masks": own.masks.to_dense(),
        }
        if table.scores is None:
            columns |= {"iscrowd": own.ignore, "area": own.areas, "image_id": [image]}
        else:
            columns["scores"] = own.scores
        return {key: convert(np.array(value)) for key, value in columns.items()}

    return [of(image) for image in images]


@pytest.mark.parametrize("iou_type", [None, "segm", "keypoints"])
@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_batches_in_any_order_and_process_score_as_one_table(tables, iou_type, library):
    convert = optional(library).asarray
    found, truth = tables
    images = truth.all_images[::-1].tolist()
    metrics = [Evaluator(iou_type=iou_type, format="xywh") for _ in range(2)]
    for k, batch in enumerate([images[:5], images[4:9], images[9:], images[:1]]):
        metrics[k % 2].update(dicts(found, batch, convert), dicts(truth, batch, convert))
    merged = metrics[0].merge(pickle.loads(pickle.dumps(metrics[1])))
    expected = evaluate(found, truth, protocol="coco", iou_type=iou_type)
    assert merged.compute().summary == pytest.approx(expected.summary, abs=1e-12)
    merged.reset()
    assert merged.compute().map == -1


@pytest.mark.parametrize(
    "bad", [[4, 0, 0, 2], [0, 0, np.nan, 2], [0, 0, np.inf, 2], [0, 0, 1e99, 2]]
)
def test_a_bad_prediction_is_a_false_one(bad):
    metric = Evaluator("voc")
    found = {"boxes": [bad, BOX, BOX], "scores": [0.9, 0.8, np.nan], "labels": [1, 1, 1]}
    metric.update([found], [{"boxes": [BOX], "labels": [1]}])
    assert (metric.compute().map, metric.compute().matches.tolist()) == (0.5, [-1, 0, -1])


def test_nothing_ends_a_run():
    nothing, one = (
        {"boxes": np.empty((0, 4)), "scores": [], "labels": []},
        {"boxes": [BOX], "scores": [1], "labels": [1]},
    )
    for found, truth, expected in [
        (one, one | {"labels": [2]}, 0),
        (nothing, one, 0),
        (one, nothing, -1),
        (nothing, nothing, -1),
    ]:
        metric = Evaluator()
        metric.update([found], [truth])
        result = metric.compute()
        assert (result.map, str(result).split()[-24:-22]) == (expected, ["AP", f"{expected:.3f}"])


def test_it_keeps_copies_and_takes_a_batch_whole_or_not_at_all():
    metric, boxes = Evaluator(names=["car", "ship"], degrees=True), np.array([[9.0, 9, 4, 2, 90]])
    good = {"boxes": boxes, "scores": [1], "labels": [1]}
    metric.update([good], [{"boxes": [[9, 9, 2, 4, 0]], "labels": [1]}])
    boxes[:] = 0
    with pytest.raises(ValueError, match=r"targets\[1\] has 2 labels and 1 boxes"):
        metric.update([good, good], [good, good | {"labels": [1, 1]}])
    with pytest.raises(ValueError, match="different options"):
        metric.merge(Evaluator())
    assert (metric.compute().map, metric.compute().name_of(1)) == (1, "ship")


def test_it_takes_decoded_detections():
    head = np.float32([[[320], [320], [100], [50], [0.1], [0.9]]])
    metric = Evaluator()
    metric.update(npuops.decode_boxes(head), [{"boxes": [[270, 295, 370, 345]], "labels": [1]}])
    assert metric.compute().map == 1


def test_two_processes_give_the_score_of_one():
    optional("torch")
    lines = run(ROOT / "examples/distributed_score.py").stdout.splitlines()
    assert len(lines) == 3
    assert len({line.split()[-1] for line in lines}) == 1


def test_shards_on_a_dask_cluster_give_the_score_of_the_whole():
    optional("distributed")
    shards, whole = (
        line.split()[-1] for line in run(ROOT / "examples/dask_score.py").stdout.splitlines()
    )
    assert shards == whole


@pytest.mark.parametrize(
    ("options", "decoded", "target"),
    [
        ({"format": "xywh"}, [10, 10, 14, 12], [10, 10, 4, 2]),
        ({"degrees": True, "clockwise": False}, [5, 5, 8, 2, np.pi / 4], [5, 5, 8, 2, -45]),
    ],
)
def test_decoded_boxes_keep_their_own_format(options, decoded, target):
    metric = Evaluator(**options)
    found = npuops.Detections(np.array([decoded]), np.ones(1), np.ones(1, int))
    metric.update([found], [{"boxes": [target], "labels": [1]}])
    assert metric.compute().map == 1


def test_a_format_for_each_side_and_one_image_id():
    metric = Evaluator(format=("xyxy", "xywh"))
    found = {"boxes": [[10, 10, 14, 12]], "scores": [1], "labels": [1], "image_id": 3}
    target = {"boxes": [[10, 10, 4, 2]], "labels": [1], "image_id": 3}
    metric.update([found], [target])
    assert metric.compute().map == 1
    with pytest.raises(ValueError, match=r"image_ids \[4, 3\]"):
        metric.update([found], [target | {"image_id": 4}])
