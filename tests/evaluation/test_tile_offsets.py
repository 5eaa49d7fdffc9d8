"""Tiles whose names do not say where they lie."""

import numpy as np
import pytest

import npuops
from npuops import Objects
from npuops._cli.main import main

BOX = [10, 20, 50, 40]


def merged(images, offsets):
    found = Objects([BOX] * len(images), images, "ship", np.arange(len(images))[::-1])
    table = npuops.merge_tiles(found, offsets=offsets)
    return list(zip(table.images.tolist(), table.shapes[:, :2].tolist(), strict=True))


def test_tiles_move_by_their_offsets_and_merge():
    offsets = {
        "a": ("port", 100, 7),
        "b.png": ("port.tif", 101.5, 7),
        "c": ["sea", np.int32(-5), 0],
    }
    assert merged(["a.jpg", "b", "c"], offsets) == [("port", [110, 27]), ("sea", [5, 20])]


def test_images_and_scenes_may_be_numbers():
    offsets = {1: (9, 100, 0), "2": (9, 0, 100)}
    assert merged([1, 2, 9], offsets) == [(9, [110, 20]), (9, [10, 120]), (9, [10, 20])]


def test_offsets_win_over_names_and_names_fill_in():
    images = ["s__2__0___0", "s__1024__500___0", "s.png"]
    expected = [("s", [10, 320]), ("s", [510, 20]), ("s", [10, 20])]
    assert merged(images, {"s__2__0___0": ("s", 0, 300)}) == expected


def test_tiles_may_differ_only_by_their_extension():
    offsets = {"a.png": ("s", 100, 0), "a.jpg": ("s", 0, 100)}
    assert merged(["a.png", "a.jpg"], offsets) == [("s", [110, 20]), ("s", [10, 120])]


@pytest.mark.parametrize(
    ("offsets", "error", "message"),
    [
        ({"b": ("s", 0, 0)}, ValueError, "'a' may be a tile or a whole scene"),
        ({"a.png": ("s", 0, 0), "a.jpg": ("s", 1, 0)}, ValueError, "several entries"),
        ({"a": (0, 0)}, ValueError, r"offsets has \(0, 0\) for 'a'; expected \(scene, x, y\)"),
        ({"a": (0, 0, "s")}, ValueError, "expected .scene, x, y."),
        ({"a": ("s", np.nan, 0)}, ValueError, "two finite numbers"),
        ([("s", 0, 0)], TypeError, "offsets is a list"),
    ],
)
def test_bad_offsets(offsets, error, message):
    with pytest.raises(error, match=message):
        merged(["a"], offsets)


def test_the_command_reads_offsets_from_a_file(here, failure):
    here(
        {
            "tiles/Task1_ship.txt": "left 0.9 10 20 50 20 50 40 10 40",
            "offsets.json": {"left": ["port", 100, 7]},
            "others.json": {"right": ["port", 100, 7]},
            "list.json": [],
            "broken.json": "{",
        }
    )
    main(["merge", "tiles", "out", "--offsets", "offsets.json"])
    table = npuops.files.read("out")
    assert table.images.tolist() == ["port"]
    assert npuops.box_bounds(table.shapes, format=table.format).tolist() == [[110, 27, 150, 47]]
    assert "--offsets does not say" in failure("merge tiles new --offsets others.json")
    assert "list.json holds a list" in failure("merge tiles new --offsets list.json")
    assert "broken.json: Expecting" in failure("merge tiles new --offsets broken.json")


def test_names_with_extensions_and_tiles_of_tiles():
    images = ["a.tif__0.5__10___0.PNG", "a__1024__0___0__512__5___-5", "b.jpg"]
    expected = [("a", [40, 40]), ("a__1024__0___0", [15, 15]), ("b", [10, 20])]
    assert merged(images, None) == expected


def test_an_empty_table_can_still_be_joined():
    empty = npuops.merge_tiles(Objects([], [], [], []))
    assert (len(empty), empty.images.dtype) == (0, np.int64)
