"""Every example in the manual and in the docstrings runs, and gives what it shows."""

import doctest
import inspect
import re

import pytest

from support import ROOT, names_around, onnxruntime_library, optional, public_functions

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def check(text, name, names):
    example = doctest.DocTestParser().get_doctest(text, names, name, None, 0)
    return doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example)


@pytest.mark.parametrize("part", ["", "files", "npu", "onnx", "torch", "dask"])
def test_every_public_function_has_a_working_example(part):
    manual = "".join(page.read_text() for page in PAGES)
    for name, function in public_functions(part).items():
        result = check(inspect.getdoc(function), name, names_around(function))
        assert result.attempted > 0, name
        assert result.failed == 0, name
        assert re.search(rf"\b{name}\b", manual), name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manual(page):
    text = page.read_text()
    for package in re.findall(r"^>>> import (\w+)", text, re.MULTILINE):
        optional(package)
    if ">>> import onnxruntime" in text:
        onnxruntime_library()
    assert check(text.replace("```", ""), page.name, {}).failed == 0
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
