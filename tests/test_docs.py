"""Every example in the manual and in the docstrings runs, and gives what it shows."""

import doctest
import inspect
import re
import shlex
from pathlib import Path

import pytest

from support import ROOT, names_around, onnxruntime_library, optional, public_functions, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def check(text, name, names):
    example = doctest.DocTestParser().get_doctest(text, names, name, None, 0)
    return doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example)


@pytest.mark.parametrize("part", ["", "files", "npu", "onnx", "torch", "dask"])
def test_every_public_function_has_a_working_example(part):
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    for name, function in public_functions(part).items():
        result = check(inspect.getdoc(function), name, names_around(function))
        assert result.attempted > 0, name
        assert result.failed == 0, name
        assert re.search(rf"\b{name}\b", manual), name


@pytest.fixture
def readers_files(tmp_path, monkeypatch):
    """What the manual's examples take the reader to have."""
    monkeypatch.chdir(tmp_path)
    for name, text in {
        "tiles/Task1_ship.txt": "a__1024__0___512 0.9 0 0 8 0 8 4 0 4",
        "labelTxt/a.txt": "0 0 8 0 8 4 0 4 ship 0",
    }.items():
        Path(name).parent.mkdir()
        Path(name).write_text(text)
    Path("images").mkdir()
    optional("PIL.Image").new("L", (16, 16)).save("images/a.png")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manual(page, readers_files):
    text = page.read_text("utf-8")
    for package in re.findall(r"^>>> import (\w+)", text, re.MULTILINE):
        optional(package)
    if ">>> import onnxruntime" in text:
        onnxruntime_library()
        stand_in = optional("onnx.parser").parse_model(optional("serve_onnx").STAND_IN)
        optional("onnx").save(stand_in, "yolo-obb.onnx")
        segment = optional("segment_photo")
        optional("onnx").save(
            optional("onnx.parser").parse_model(segment.STAND_IN), "yolo11n-seg.onnx"
        )
        segment.three_shapes().save("photo.png")
    assert check(text.replace("```", ""), page.name, {}).failed == 0
    for command in re.findall(r"^npuops .*", "".join(re.findall(r"(?s)```sh.*?```", text)), re.M):
        run("-m", *shlex.split(command, comments=True))
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
