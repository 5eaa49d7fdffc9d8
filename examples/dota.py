"""Reads and writes results in DOTA's Task 1 format: a text file a class, a detection a line."""

import math
import re
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

TILE = re.compile(r"(.+)__([\d.]+)__(\d+)___(\d+)")


@dataclass(frozen=True)
class Results:
    files: list[str]  # one a class, with detections or without
    classes: NDArray  # of each detection, as the name of its file
    scenes: NDArray
    scores: NDArray
    quads: NDArray  # (N, 4, 2), in scene coordinates

    def take(self, rows: NDArray) -> "Results":
        columns = ("classes", "scenes", "scores", "quads")
        return replace(self, **{name: getattr(self, name)[rows] for name in columns})

    def group_names(self) -> NDArray:
        return np.char.add(np.char.add(self.scenes, " "), self.classes)

    def groups(self) -> NDArray:
        """A label for each scene and class."""
        return np.unique(self.group_names(), return_inverse=True)[1]


def parse_line(line: str) -> tuple[str, list[float]]:
    """The scene, then the score and the corners in scene coordinates."""
    image, *fields = line.split()
    numbers = [float(field) for field in fields]
    if len(numbers) != 9 or not all(map(math.isfinite, numbers)):
        raise ValueError("expected a name, a score and 8 coordinates, parted by spaces")
    if not image.isprintable() or image[0] in "\"'":
        raise ValueError("expected a name without quotes or hidden characters")
    if tile := TILE.fullmatch(image):
        image, rate, offsets = tile[1], float(tile[2]), [int(tile[3]), int(tile[4])] * 4
        numbers[1:] = [(x + offset) / rate for x, offset in zip(numbers[1:], offsets, strict=True)]
    return image, numbers


def read_folder(folder: Path) -> Results:
    """From the .txt files of a folder or a .zip archive."""
    root = zipfile.Path(folder) if zipfile.is_zipfile(folder) else folder
    paths = sorted((path for path in root.iterdir() if path.name.endswith(".txt")), key=str)
    if not paths:
        raise ValueError(f"{folder} has no .txt files")
    classes, scenes, rows = [], [], []
    for path in paths:
        for number, line in enumerate(path.read_bytes().splitlines(), 1):
            try:
                if text := line.decode("utf-8-sig").strip():
                    scene, numbers = parse_line(text)
                    classes.append(path.name)
                    scenes.append(scene)
                    rows.append(numbers)
            except (ValueError, ZeroDivisionError) as error:
                raise ValueError(f"{path}, line {number}: {error}") from None
    table = np.reshape(rows, (-1, 9))
    names = [path.name for path in paths]
    return Results(
        names,
        np.array(classes, str),
        np.array(scenes, str),
        table[:, 0],
        table[:, 1:].reshape(-1, 4, 2),
    )


def write_folder(results: Results, folder: Path) -> None:
    """Scene by scene, keeping the order within each."""
    folder.mkdir(parents=True, exist_ok=True)
    results = results.take(np.argsort(results.scenes, kind="stable"))
    for name in results.files:
        part = results.take(np.flatnonzero(results.classes == name))
        table = np.column_stack([part.scores, part.quads.reshape(-1, 8).round(6)]).tolist()
        lines = [
            " ".join([scene, *map(str, row)]) + "\n"
            for scene, row in zip(part.scenes, table, strict=True)
        ]
        (folder / name).write_text("".join(lines), encoding="utf-8")
