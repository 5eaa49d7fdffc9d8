import numpy as np
import pytest
from matplotlib.image import imread

from support import ROOT, run

TILE_LINES = "a__0.5__100___0 0.9 0 0 4 0 4 2 0 2\na__1__0___0 0.8 200 0 208 0 208 4 200 4\n"


def example(name, *arguments, **options):
    return run(ROOT / "examples" / f"{name}.py", *arguments, **options)


def detections_in(path):
    rows = [line.split() for line in path.read_text().splitlines()]
    return sorted((scene, *map(float, numbers)) for scene, *numbers in rows)


def is_drawn(picture):
    pixels = imread(picture)[..., :3]
    return (np.ptp(pixels, axis=-1) > 0.3).sum() > 500


def test_the_main_job_finds_its_objects():
    report = run("-m", "npuops").stdout
    assert "100,000 detections in 15 classes" in report
    assert "1,000 of the best 1,000 boxes hit an object" in report


def test_real_tiles_merge_to_the_known_result(dota, tmp_path):
    report = example("merge_tiles", dota / "tiles", tmp_path, "--draw", "v-20").stdout
    assert "3799 detections on tiles, 2026 after merging" in report
    for expected in (dota / "merged").iterdir():
        assert detections_in(tmp_path / expected.name) == detections_in(expected)
    assert is_drawn(tmp_path / "v-20.png")


@pytest.mark.parametrize(
    "text", [TILE_LINES, "\ufeff" + TILE_LINES.replace("\n", " \r\n\r\n").replace(" ", "\t")]
)
def test_tiles_of_different_scales_meet_in_the_scene(text, tmp_path):
    (tmp_path / "ship.txt").write_bytes(text.encode())
    (tmp_path / "plane.txt").write_text("")
    example("merge_tiles", tmp_path, tmp_path / "out")
    assert detections_in(tmp_path / "out/ship.txt") == [("a", 0.9, 200, 0, 208, 0, 208, 4, 200, 4)]
    assert detections_in(tmp_path / "out/plane.txt") == []


@pytest.mark.parametrize("line", ["a 0.5 1 2 3", "a nan 0 0 4 0 4 2 0 2", "a 0,5 0 0 4 0 4 2 0 2"])
def test_a_bad_line_is_named_and_nothing_is_written(line, tmp_path):
    (tmp_path / "ship.txt").write_text(TILE_LINES + line)
    done = example("merge_tiles", tmp_path, tmp_path / "out", check=False)
    assert done.returncode == 1
    assert "ship.txt, line 3" in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_raw_head_becomes_a_picture(tmp_path):
    assert "1200 candidates, 60 detections" in example("decode_head", tmp_path / "a.png").stdout
    assert is_drawn(tmp_path / "a.png")
    np.save(tmp_path / "head.npy", np.float16([[[50], [50], [40], [20], [0.9], [0.3]]]))
    report = example("decode_head", tmp_path / "b.png", "--head", tmp_path / "head.npy").stdout
    assert "1 candidates, 1 detections" in report


def test_average_precision_by_hand(tmp_path):
    square = "a {} {x} 0 {x} 4 {right} 4 {right} 0\n".format
    found = [(0.9, 0), (0.8, 0), (0.7, 50), (0.6, 10)]  # a hit, its duplicate, a miss, a hit
    for name, rows in {"found": found, "true": [(1, 0), (1, 10), (1, 20), (0.1, 50)]}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "ship.txt").write_text(
            "".join(square(s, x=x, right=x + 4) for s, x in rows)
        )
    report = example(
        "average_precision", tmp_path / "found", tmp_path / "true", "--confident", 0.5
    ).stdout
    assert report.split()[-1] == f"{(4 * 1 + 3 * 0.5) / 11:.4f}"


def test_a_checkpoint_scores_best_against_itself(dota):
    first, second = dota / "checkpoints/104.zip", dota / "checkpoints/98.zip"
    against = [example("average_precision", first, truth).stdout for truth in (first, second)]
    itself, other = (float(report.split()[-1]) for report in against)
    assert 0.5 < other < itself == 1
