"""The text files of a file, a folder or a zip."""

import contextlib
import functools
import os
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath, PurePosixPath
from typing import NamedTuple

MAX_FILES = 4_000_000
MAX_BYTES = 8 << 30
MAX_INFLATION = 200  # of a zip past _FREE_BYTES; real ones inflate less than tenfold
_FREE_BYTES = 64 << 20

CLASSES_FILE = "classes.txt"
_NOTES = re.compile(r"(readme|licen[cs]e)\b.*\.txt", re.IGNORECASE)
_NUMBERS = re.compile(rb"\d[ \t,;]+[-\d.e+]+[ \t,;]+[-\d.e+]+[ \t,;]+[-\d.]")
_UTF8_NAME = 0x800  # a flag of zip entries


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


def _may_hold_objects(name: str) -> bool:
    return (
        name.lower().endswith((".txt", ".json")) and not _is_hidden(name) and name != "notes.json"
    )


def _is_prose(file: File) -> bool:
    """A class or an image may be named license-plate."""
    return bool(_NOTES.fullmatch(file.name)) and file.size > 0 and not _NUMBERS.search(file.load())


def _plain_file(path: Path) -> File:
    return File(str(path), path.name, path.stat().st_size, path.read_bytes)


def _in_folder(root: Path) -> dict[PurePath, list[File]]:
    def refuse(error: OSError) -> None:
        raise error

    found: dict[PurePath, list[File]] = {}
    for folder, subfolders, names in os.walk(root, onerror=refuse):
        subfolders[:] = [name for name in subfolders if not _is_hidden(name)]
        found[Path(folder)] = [
            _plain_file(Path(folder, name)) for name in names if _may_hold_objects(name)
        ]
    return found


def _name_of(entry: zipfile.ZipInfo) -> str:
    """The zip tools of Linux and macOS write UTF-8 without saying so."""
    if not entry.flag_bits & _UTF8_NAME:
        with contextlib.suppress(UnicodeError):
            return entry.filename.encode("cp437").decode()
    return entry.filename


def _in_zip(archive: zipfile.ZipFile, path: Path) -> dict[PurePath, list[File]]:
    found: dict[PurePath, list[File]] = {}
    for entry in archive.infolist():
        inner = PurePosixPath(_name_of(entry).replace("\\", "/"))
        if _may_hold_objects(inner.name) and not entry.is_dir() and "__MACOSX" not in inner.parts:
            file = File(
                f"{path}/{inner}",
                inner.name,
                entry.file_size,
                functools.partial(archive.read, entry),
            )
            found.setdefault(inner.parent, []).append(file)
    size = sum(file.size for files in found.values() for file in files)
    _check_size(path, sum(map(len, found.values())), size)
    if size > max(_FREE_BYTES, MAX_INFLATION * path.stat().st_size):
        raise ValueError(
            f"{path} unpacks to {size} bytes; the limit is {MAX_INFLATION} times its own size."
        )
    return found


def _check_size(path: Path, count: int, size: int) -> None:
    if count > MAX_FILES or size > MAX_BYTES:
        raise ValueError(
            f"{path} has {count} files of {size} bytes; the limits are {MAX_FILES} and {MAX_BYTES}."
        )


def lists_classes(file: File) -> bool:
    return file.name.lower() == CLASSES_FILE


def _chosen(folders: dict[PurePath, list[File]], path: Path) -> list[File]:
    """Those of the topmost folder that has any, and last the nearest list of classes."""
    kept = {
        folder: [f for f in files if not (lists_classes(f) or _is_prose(f))]
        for folder, files in folders.items()
    }
    filled = sorted(folder for folder in kept if kept[folder])
    topmost = [folder for folder in filled if not any(map(kept.get, folder.parents))]
    if not topmost:
        raise ValueError(f"{path} holds no .txt or .json file with objects.")
    if len(topmost) > 1:
        raise ValueError(
            f"{path} has files in several folders: {', '.join(map(str, topmost[:5]))}; pass one."
        )
    [folder] = topmost
    if len(filled) > 1:
        warnings.warn(
            f"only the files right in {folder} are read, and not those in {filled[1]}.",
            stacklevel=2,
        )
    files = [file for file in kept[folder] if file.name.lower().endswith(".txt")] or kept[folder]
    _check_size(path, len(files), sum(file.size for file in files))
    lists = [
        f for above in (folder, *folder.parents) for f in folders.get(above, []) if lists_classes(f)
    ]
    return sorted(files, key=lambda file: file.name) + lists[:1]


@contextlib.contextmanager
def opened(path: Path) -> Iterator[list[File]]:
    """The files that hold objects."""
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
        file = _plain_file(path)
        _check_size(path, 1, file.size)
        yield [file]
