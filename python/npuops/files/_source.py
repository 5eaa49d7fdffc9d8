"""The text files of a file, a folder or a zip."""

import contextlib
import functools
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

MAX_FILES = 4_000_000
MAX_BYTES = 8 << 30
MAX_INFLATION = 200  # of a zip past _FREE_BYTES; real ones inflate less than tenfold
_FREE_BYTES = 64 << 20

_NOTES = re.compile(r"(readme|licen[cs]e)\b.*\.txt|notes\.json", re.IGNORECASE)


class File(NamedTuple):
    place: str  # for messages
    name: str
    size: int
    load: Callable[[], bytes]

    @property
    def stem(self) -> str:
        return self.name.rpartition(".")[0] or self.name

    def text(self) -> str:
        try:
            return self.load().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise ValueError(
                f"{self.place}, line {line}: this is not UTF-8 text; save it as that."
            ) from None
        except (
            zipfile.BadZipFile,
            zlib.error,
            RuntimeError,
            NotImplementedError,
            EOFError,
        ) as error:
            raise ValueError(f"{self.place} cannot be unpacked: {error}") from None


def _is_hidden(part: str) -> bool:
    return part.startswith(".") or part == "__MACOSX"


def _holds_objects(name: str) -> bool:
    return (
        name.lower().endswith((".txt", ".json"))
        and not _is_hidden(name)
        and not _NOTES.fullmatch(name)
    )


def _plain_file(path: Path) -> File:
    return File(str(path), path.name, path.stat().st_size, path.read_bytes)


def _in_folder(root: Path) -> dict[str, list[File]]:
    def refuse(error: OSError) -> None:
        raise error

    found = {}
    for folder, subfolders, names in os.walk(root, onerror=refuse):
        files = [_plain_file(Path(folder, name)) for name in names if _holds_objects(name)]
        subfolders[:] = [] if files else [name for name in subfolders if not _is_hidden(name)]
        if files:
            found[folder] = files
    return found


def _in_zip(archive: zipfile.ZipFile, path: Path) -> dict[str, list[File]]:
    found: dict[PurePosixPath, list[File]] = {}
    for entry in archive.infolist():
        inner = PurePosixPath(entry.filename.replace("\\", "/"))
        if _holds_objects(inner.name) and not entry.is_dir() and "__MACOSX" not in inner.parts:
            file = File(
                f"{path}/{inner}",
                inner.name,
                entry.file_size,
                functools.partial(archive.read, entry),
            )
            found.setdefault(inner.parent, []).append(file)
    size = sum(file.size for files in found.values() for file in files)
    if size > max(_FREE_BYTES, MAX_INFLATION * path.stat().st_size):
        raise ValueError(
            f"{path} unpacks to {size} bytes; the limit is {MAX_INFLATION} times its own size."
        )
    return {
        str(folder): files
        for folder, files in found.items()
        if not any(map(found.get, folder.parents))
    }


def _chosen(folders: dict[str, list[File]], path: Path) -> list[File]:
    if not folders:
        raise ValueError(f"{path} holds no .txt or .json file.")
    if len(folders) > 1:
        raise ValueError(
            f"{path} has files in several folders: {', '.join(sorted(folders)[:5])}; pass one."
        )
    [files] = folders.values()
    files = [file for file in files if file.name.lower().endswith(".txt")] or files
    size = sum(file.size for file in files)
    if len(files) > MAX_FILES or size > MAX_BYTES:
        raise ValueError(
            f"{path} has {len(files)} files of {size} bytes; the limits are {MAX_FILES} and "
            f"{MAX_BYTES}."
        )
    return sorted(files, key=lambda file: file.name)


@contextlib.contextmanager
def opened(path: Path) -> Iterator[list[File]]:
    """The files that hold objects: in a folder or a zip, those of the topmost folder with any."""
    if path.is_dir():
        yield _chosen(_in_folder(path), path)
    elif path.suffix.lower() == ".zip" or (path.is_file() and zipfile.is_zipfile(path)):
        try:
            archive = zipfile.ZipFile(path)
        except zipfile.BadZipFile as error:
            raise ValueError(f"{path} cannot be unpacked: {error}") from None
        with archive:
            yield _chosen(_in_zip(archive, path), path)
    else:
        yield _chosen({"": [_plain_file(path)]}, path)
