"""KITTI's protocol and files, against its devkit's scores and a plain reference."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from npuops import evaluate
from npuops._cli.main import main
from npuops.files import read, write
from reference import kitti_scoring, workloads
from support import unavailable

LEVELS = "easy", "moderate", "hard"
SIZES = {
    "Car": [1.5, 1.6, 4],
    "Van": [2, 1.9, 5],
    "Pedestrian": [1.7, 0.6, 0.8],
    "Person_sitting": [1.2, 0.6, 0.8],
    "Cyclist": [1.7, 0.6, 1.8],
    "Truck": [3, 2.5, 9],
}
DETECTED_AS = {"Van": "Car", "Person_sitting": "Pedestrian", "Truck": "Car", "DontCare": "Car"}


@pytest.fixture(scope="module")
def kitti():
    if not (folder := workloads.DATA / "kitti").is_dir():
        unavailable(f"no KITTI example in {folder}")
    return folder


def flat(scores):
    return {
        f"{metric}/{name}/{level}": np.nan_to_num(value)
        for metric, classes in scores.items()
        for name, values in classes.items()
        for level, value in zip(LEVELS, values, strict=True)
    }


def by_the_reference(results="found", truth="truth"):
    return kitti_scoring.kitti(*(kitti_scoring.kitti_files(Path(one)) for one in (results, truth)))


def line(name, box, score=None, solid=(1.5, 1.6, 4, 0, 1.5, 20, 0), start=(0, 0, 0)):
    return (
        " ".join(map(str, [name, *start, *box, *solid, *([] if score is None else [score])])) + "\n"
    )


def made_up_labels(rng):
    lines = []
    for name in rng.choice([*SIZES, "Car", "Cyclist", "DontCare"], rng.integers(3, 12)):
        corner = rng.integers(0, 300, 2)
        box = [*corner, *(corner + rng.choice([24, 25, 30, 40, 41, 80], 2))]
        if name == "DontCare":
            lines.append(
                line(name, box, None, (-1, -1, -1, -1000, -1000, -1000, -10), (-1, -1, -10))
            )
            continue
        solid = [*SIZES[name], *rng.uniform([-9, 1, 5, -3], [9, 2, 30, 3]).round(2)]
        start = (
            rng.choice([0, 0, 0.15, 0.3, 0.6]),
            rng.choice([0, 0, 1, 2, 3]),
            round(rng.uniform(-3, 3), 2),
        )
        lines.append(line(name, box, None, solid, start))
    return "".join(lines)


def made_up_results(labels, rng):
    lines = []
    for name, *fields in map(str.split, labels.splitlines()):
        numbers = np.array(fields, float)
        if name == "DontCare":
            numbers[7:] = [*SIZES["Car"], 40, 1, 40, 0]
        for error in rng.choice([0.3, 1, 3], rng.integers(4)):
            box = numbers[3:7] + rng.integers(-2, 3, 4) * (error > 0.5) * [1, 1, 1, 1]
            box[2:] = np.maximum(box[2:], box[:2])
            solid = numbers[7:] + rng.normal(0, 0.03 * error, 7)
            label = DETECTED_AS.get(name, name) if rng.random() < 0.9 else "Cyclist"
            start = -1, -1, rng.uniform(-3, 3)
            lines.append(line(label, box, round(rng.random() / error, 1), solid, start))
    return "".join(lines)


@pytest.mark.parametrize("positions", [40, 11])
def test_a_real_detector_scores_as_in_the_devkit(score, kitti, positions):
    expected = flat(json.loads((kitti / "scores.json").read_text())[f"R{positions}"])
    result = score(f"{kitti}/results.zip {kitti}/truth.zip --recall-positions {positions}")
    assert result["summary"] == pytest.approx(expected, abs=1e-9)
    assert (result["protocol"], result["map"]) == ("kitti", result["summary"]["3d/Car/moderate"])


@pytest.mark.parametrize("source", ["made up", "real labels"])
def test_all_three_classes_equal_the_reference(here, request, rng, source):
    labels = [made_up_labels(rng) for _ in range(60)]
    if source == "real labels":
        with zipfile.ZipFile(request.getfixturevalue("kitti") / "mixed_truth.zip") as archive:
            labels = [archive.read(name).decode() for name in archive.namelist()[:50]]
    here({f"truth/{k:06}.txt": text for k, text in enumerate(labels)})
    here({f"found/{k:06}.txt": made_up_results(text, rng) for k, text in enumerate(labels)})
    expected = by_the_reference()
    for positions in (40, 11):
        result = evaluate(
            read("found"), read("truth"), protocol="kitti", recall_positions=positions
        )
        assert result.summary == pytest.approx(flat(expected[f"R{positions}"]), abs=1e-12)
    assert len(result.summary) == 36
    assert result.map == pytest.approx(np.mean([*result.ap.values()]))
    assert list(result.per_class) == ["Car", "Pedestrian", "Cyclist"]
    assert result.confusion_matrix(-1).trace() >= np.sum(result.matches >= 0) > 20


@pytest.mark.parametrize(
    ("truth", "found", "is_matched"),
    [
        ([0, 0, 100, 100], [([0, 0, 70, 100], 1)], False),  # exactly at the threshold
        ([0, 0, 100, 100], [([0, 0, 71, 100], 1)], True),
        ([0, 0, 100, 41], [([0, 0, 100, 40], 1)], True),  # of exactly the least height
        ([0, 0, 100, 41], [([0, 0, 100, 39], 1)], False),
        ([0, 0, 100, 41], [([0, 0, 80, 41], 1), ([0, 0, 100, 39], 1)], True),  # the tall one first
    ],
)
def test_the_rules_at_the_edges(here, truth, found, is_matched):
    here(
        {
            "truth/0.txt": line("Car", truth),
            "found/0.txt": "".join(line("Car", *one) for one in found),
        }
    )
    result = evaluate(read("found"), read("truth"), protocol="kitti", recall_positions=11)
    assert result.summary["bbox/Car/easy"] == is_matched / 11


def test_labels_without_results_need_a_list_of_images(here, score, failure, rng):
    labels = [made_up_labels(rng) for _ in range(30)]
    here({f"truth/{k:06}.txt": text for k, text in enumerate(labels)})
    here({f"found/{k:06}.txt": made_up_results(text, rng) for k, text in enumerate(labels[:20])})
    here({"val.txt": "".join(f"{k:06}\n" for k in range(20))})
    assert "10 labelled images have no file of results" in failure("eval found truth")
    assert score("found truth --images val.txt")["summary"] == pytest.approx(
        flat(by_the_reference()["R40"])
    )


def test_a_detector_of_2d_boxes(here, capsys):
    unknown = (-1, -1, -1, -1000, -1000, -1000, -10), (-1, -1, -10)
    here(
        {
            "truth/0.txt": line("Car", [0, 0, 99, 99]),
            "found/0.txt": line("car", [0, 0, 99, 99], 1, *unknown),
        }
    )
    main(["eval", "found", "truth", "--recall-positions", "11"])
    rows = [row.split() for row in capsys.readouterr().out.splitlines()[3:]]
    assert rows == [["bbox/Car", *["0.0909"] * 3], [], ["mAP", "0.0909", "(bbox,", "moderate)"]]


def test_its_files_are_written_whole(here, rng, recwarn):
    labels = made_up_labels(rng) + made_up_labels(rng)
    here({"truth/0.txt": labels, "truth/1.txt": "", "found/0.txt": made_up_results(labels, rng)})
    for name in ("truth", "found"):
        write(read(name), f"{name}2", "kitti")
        given, written = (np.loadtxt(f"{folder}/0.txt", str) for folder in (name, f"{name}2"))
        assert (given[:, 0] == written[:, 0]).all()
        assert (given[:, 1:].astype(float) == written[:, 1:].astype(float)).all()
    assert (Path("truth2/1.txt").read_text(), len(recwarn)) == ("", 0)
    with pytest.warns(UserWarning, match="columns 'truncation', 'occlusion'"):
        write(read("truth"), "t.json", "coco")


def test_the_confusion_matrix_has_the_protocols_true_positives(kitti):
    result = evaluate(read(kitti / "results.zip"), read(kitti / "truth.zip"), protocol="kitti")
    matrix, errors = result.confusion_matrix(-1e9), result.errors["Car"]
    assert matrix[0, 0] == result.objects["Car"] - errors.missed == np.sum(result.matches >= 0)
    assert matrix[1:, 0].sum() == sum(errors) - errors.missed
