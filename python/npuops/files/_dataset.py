"""The labels that Ultralytics' data.yaml points to."""

import os
from pathlib import Path

from npuops._table.names import IMAGE_EXTENSION, stem
from npuops.files._classes import settings_in
from npuops.files._source import File, Source, check_size, holds_objects, plain_file


def _labels_for(images: Path) -> Path:
    """The same path with its last `images` as `labels`."""
    parts = list(images.parts)
    if "images" in parts:
        parts[len(parts) - 1 - parts[::-1].index("images")] = "labels"
    return Path(*parts)


def _located(entry: str, root: str, settings: Path) -> Path:
    """A data set is often moved, and Roboflow's entries start one folder too high."""
    folder = settings.parent
    candidates = [folder / root / entry, folder / entry, folder / entry.removeprefix("../")]
    for candidate in candidates:
        if candidate.exists() or _labels_for(candidate).is_dir():
            return candidate
    raise ValueError(
        f"{settings} has the val split {entry!r}, but there is no {candidates[0]}. Set its "
        "`path` to the data set's folder, or pass the labels instead."
    )


def _pictures_of(split: Path) -> list[Path]:
    """In a folder and its subfolders, or in a file that lists them."""
    if split.is_file():
        lines = plain_file(split).text().splitlines()
        return [split.parent / line.strip() for line in lines if line.strip()]
    return [
        Path(folder, name)
        for folder, _, names in os.walk(split, followlinks=True)
        for name in names
        if IMAGE_EXTENSION.search(name) and not name.startswith(".")
    ]


def _label_file(path: Path) -> File:
    """An image without one is a background."""
    return plain_file(path) if path.is_file() else File(str(path), path.name, 0, bytes)


def validation_split(file: File) -> tuple[Source, dict[str, Path]]:
    """The label files, and the pictures by their names."""
    path, settings = Path(file.place), settings_in(file)
    entries = settings.get("val") or settings.get("validation")
    if not entries:
        raise ValueError(f"{path} has no `val` split.")
    labels: dict[str, Path] = {}
    pictures: dict[str, Path] = {}
    for entry in entries if isinstance(entries, list) else [entries]:
        split = _located(str(entry), str(settings.get("path") or ""), path)
        own = _pictures_of(split)
        pictures |= {picture.name: picture for picture in own if picture.is_file()}
        files = [_labels_for(one.parent) / f"{stem(one.name)}.txt" for one in own]
        if not own:  # the labels came without their images
            texts = _labels_for(split).glob("[!.]*.txt")
            files = [text for text in texts if holds_objects(plain_file(text))]
        for label in files:
            if (other := labels.setdefault(label.name, label)) != label:
                raise ValueError(f"{other} and {label} have one name; score each folder alone.")
    if not any(map(Path.is_file, labels.values())):
        raise ValueError(f"the val split of {path} has no label files.")
    found = [_label_file(labels[name]) for name in sorted(labels)]
    check_size(path, len(found), sum(one.size for one in found))
    folders = tuple({label.parent for label in labels.values()})
    return Source(path, found, settings=file, folders=folders), pictures
