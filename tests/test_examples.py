import numpy as np
from matplotlib.image import imread

from support import ROOT, run


def example(name, *arguments, **options):
    return run(ROOT / "examples" / f"{name}.py", *arguments, **options)


def is_drawn(picture):
    pixels = imread(picture)[..., :3]
    return (np.ptp(pixels, axis=-1) > 0.3).sum() > 500


def test_a_raw_head_becomes_a_picture(tmp_path):
    assert "1200 candidates, 60 detections" in example("decode_head", tmp_path / "a.png").stdout
    assert is_drawn(tmp_path / "a.png")
    np.save(tmp_path / "head.npy", np.float16([[[50], [50], [40], [20], [0.9], [0.3]]]))
    report = example("decode_head", tmp_path / "b.png", "--head", tmp_path / "head.npy").stdout
    assert "1 candidates, 1 detections" in report
