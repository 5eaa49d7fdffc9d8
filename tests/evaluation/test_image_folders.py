"""COCO files whose `file_name` has folders."""

import json
import zipfile
from pathlib import Path

import pytest

from npuops import Objects
from npuops._cli.main import main
from npuops.files import read, write
from support import posix_only


def coco_file(*names):
    """Image k has one box, whose left side is at k."""
    return {
        "images": [
            {"id": k, "file_name": name, "height": 10, "width": 10} for k, name in enumerate(names)
        ],
        "categories": [{"id": 1, "name": "ship"}],
        "annotations": [
            {"image_id": k, "category_id": 1, "bbox": [k, 0, 5, 5]} for k in range(len(names))
        ],
    }


def files_in(folder):
    paths = Path(folder).rglob("*.*")
    return sorted(path.relative_to(folder).as_posix() for path in paths)


@pytest.mark.parametrize("above", ["", "images/", "../images/", "/data/val/", "C:\\data\\"])
@pytest.mark.parametrize("format", ["yolo", "voc", "labelme", "dota"])
def test_labels_mirror_the_folders_that_tell_images_apart(here, above, format):
    here({"t.json": coco_file(f"{above}seq1/1.jpg", f"{above}seq2/left/1.jpg")})
    main(["convert", "t.json", "out", "--to", format])
    stems = [name.partition(".")[0] for name in files_in("out") if name != "classes.txt"]
    assert stems == ["seq1/1", "seq2/left/1"]
    for left, folder in enumerate(["out/seq1", "out/seq2/left"]):
        write(read(folder, image_sizes=(10, 10)), "back.json", "coco")
        [row] = json.loads(Path("back.json").read_text())["annotations"]
        assert row["bbox"] == pytest.approx([left, 0, 5, 5])


def test_subfolders_in_a_zip_and_in_a_folder_with_other_files(here):
    here({"t.json": coco_file("a/1.jpg", "b/1.jpg"), "out/a/1.xml": "old", "out/a/2.xml": "old"})
    write(read("t.json"), "out.zip", "voc")
    assert zipfile.ZipFile("out.zip").namelist() == ["a/1.xml", "b/1.xml"]
    with pytest.warns(UserWarning, match=r"1 older \.xml files, such as a/2\.xml"):
        write(read("t.json"), "out", "voc", overwrite=True)
    assert files_in("out") == ["a/1.xml", "a/2.xml", "b/1.xml"]
    assert read("out/a/1.xml").image_files == {"1": "1.jpg"}


def test_distinct_names_go_into_one_folder_and_coco_keeps_the_paths(here):
    given = coco_file("a/1.jpg", "b/2.jpg")
    here({"t.json": given})
    with pytest.warns(UserWarning, match="the images' folders are left out"):
        write(read("t.json"), "out", "voc")
    assert files_in("out") == ["1.xml", "2.xml"]
    write(read("t.json"), "out.json", "coco")
    assert json.loads(Path("out.json").read_text())["images"] == given["images"]


@posix_only
def test_a_folder_never_leads_out_of_the_output(here):
    here({"up.json": coco_file("a/1.jpg", "../1.jpg"), "t.json": coco_file("a/1.jpg", "b/1.jpg")})
    with pytest.raises(ValueError, match="rename"):
        write(read("up.json"), "out", "voc")
    with pytest.raises(ValueError, match="rename"):
        write(Objects([[0, 0, 1, 1]], "a", "car/bus", 1), "out", "dota-results")
    Path("out").mkdir()
    Path("out/b").symlink_to("..")
    with pytest.raises(ValueError, match="no ordinary folder"):
        write(read("t.json"), "out", "voc", overwrite=True)
    assert [path.name for path in Path("out").iterdir()] == ["b"]
    assert not Path("1.xml").exists()


@pytest.mark.parametrize("first", ["a/1.jpg", "a/0.jpg"])
def test_results_and_lists_of_images_with_folders(here, score, first):
    row = {"image_id": 7, "file_name": "b/1.jpg", "category_id": 1, "bbox": [1, 0, 5, 5]}
    here(
        {
            "t.json": coco_file(first, "b/1.jpg"),
            "r.json": [row | {"score": 1}],
            "val.txt": "data/images/b/1.jpg",
        }
    )
    assert score("r.json t.json")["summary"]["AR100"] == 0.5
    assert score("r.json t.json --images val.txt")["map"] == pytest.approx(1)


def test_a_class_list_is_no_leftover(here, recwarn):
    for overwrite in (False, True):
        write(
            Objects([[0, 0, 1, 1]], "a", "b"), "o", "yolo", image_sizes=(4, 4), overwrite=overwrite
        )
    assert not recwarn
