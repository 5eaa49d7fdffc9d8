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
SETTINGS_FILE = "data.yaml"
_SETTINGS_LEVELS = 3  # it may lie beside the labels, or above them as for labels/val
_NOTES = re.compile(r"(readme|licen[cs]e)\b.*\.txt", re.IGNORECASE)
_NUMBERS = re.compile(rb"\d[ \t,;]+[-\d.e+]+[ \t,;]+[-\d.e+]+[ \t,;]+[-\d.]")
_UTF8_NAME = 0x800  # a flag of zip entries


class File(NamedTuple):
    place: str  # for messages
    name: str
    size: int
    load: Callable[[], bytes]
    is_link: bool = False

    @property
    def stem(self) -> str:
        return self.name.rpartition(".")[0] or self.name

    @property
    def suffix(self) -> str:
        return os.path.splitext(self.name)[1].lower()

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


class Source(NamedTuple):
    """The files under a path."""

    path: Path
    files: list[File]  # those that hold objects, by name
    class_list: File | None = None  # the nearest classes.txt
    settings: File | None = None  # the nearest data.yaml

    def real_paths(self) -> frozenset[Path]:
        """The folder or file that was read, and all that its symbolic links lead to."""
        own = Path(self.files[0].place).parent if self.path.is_dir() else self.path
        files = filter(None, [*self.files, self.class_list])
        linked = [Path(file.place) for file in files if file.is_link]
        return frozenset(path.resolve() for path in (own, *linked))


def _is_hidden(part: str) -> bool:
    return part.startswith(".") or part == "__MACOSX"


def _is_wanted(name: str, suffixes: tuple[str, ...]) -> bool:
    is_data = name.lower().endswith(suffixes) and name != "notes.json"  # Label Studio's
    return (is_data or name == SETTINGS_FILE) and not _is_hidden(name)


def _is_prose(file: File) -> bool:
    """A class or an image may be named license-plate."""
    return bool(_NOTES.fullmatch(file.name)) and file.size > 0 and not _NUMBERS.search(file.load())


def plain_file(path: Path) -> File:
    """It is read once, when first needed, so it may be a pipe."""
    file = File(str(path), path.name, path.stat().st_size, path.read_bytes, path.is_symlink())
    return file if path.is_file() else file._replace(load=functools.cache(file.load))


def _in_folder(root: Path, suffixes: tuple[str, ...]) -> dict[PurePath, list[File]]:
    def refuse(error: OSError) -> None:
        raise error

    found: dict[PurePath, list[File]] = {}
    for folder, subfolders, names in os.walk(root, onerror=refuse):
        subfolders[:] = [name for name in subfolders if not _is_hidden(name)]
        found[Path(folder)] = [
            plain_file(Path(folder, name)) for name in names if _is_wanted(name, suffixes)
        ]
    return found


def _name_of(entry: zipfile.ZipInfo) -> str:
    """The zip tools of Linux and macOS write UTF-8 without saying so."""
    if not entry.flag_bits & _UTF8_NAME:
        with contextlib.suppress(UnicodeError):
            return entry.filename.encode("cp437").decode()
    return entry.filename


def _in_zip(
    archive: zipfile.ZipFile, path: Path, suffixes: tuple[str, ...]
) -> dict[PurePath, list[File]]:
    found: dict[PurePath, list[File]] = {}
    for entry in archive.infolist():
        inner = PurePosixPath(_name_of(entry).replace("\\", "/"))
        if (
            _is_wanted(inner.name, suffixes)
            and not entry.is_dir()
            and "__MACOSX" not in inner.parts
        ):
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


def _holds_objects(file: File) -> bool:
    return file.name.lower() not in (CLASSES_FILE, SETTINGS_FILE) and not _is_prose(file)


def _settings_above(path: Path) -> File | None:
    folder = Path(os.path.abspath(path if path.is_dir() else path.parent))
    candidates = [above / SETTINGS_FILE for above in (folder, *folder.parents)]
    return next(map(plain_file, filter(os.path.isfile, candidates[:_SETTINGS_LEVELS])), None)


def _chosen(folders: dict[PurePath, list[File]], path: Path, suffixes: tuple[str, ...]) -> Source:
    """Those of the topmost folder that has any, with the first suffix that it has."""
    kept = {folder: [*filter(_holds_objects, files)] for folder, files in folders.items()}
    filled = sorted(folder for folder in kept if kept[folder])
    topmost = [folder for folder in filled if not any(map(kept.get, folder.parents))]
    if not topmost:
        raise ValueError(f"{path} holds no {' or '.join(suffixes)} file with objects.")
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
    by_suffix = ([file for file in kept[folder] if file.suffix == one] for one in suffixes)
    files = sorted(next(filter(None, by_suffix)), key=lambda file: file.name)
    _check_size(path, len(files), sum(file.size for file in files))
    nearest = {
        file.name.lower(): file
        for above in reversed((folder, *folder.parents))
        for file in folders.get(above, [])
    }
    settings = nearest.get(SETTINGS_FILE) or _settings_above(path)
    return Source(path, files, nearest.get(CLASSES_FILE), settings)


@contextlib.contextmanager
def opened(path: Path, suffixes: tuple[str, ...]) -> Iterator[Source]:
    """Of a folder or a zip, only files with these suffixes count."""
    if path.is_dir():
        yield _chosen(_in_folder(path, suffixes), path, suffixes)
    elif path.suffix.lower() == ".zip" or (path.is_file() and zipfile.is_zipfile(path)):
        try:
            archive = zipfile.ZipFile(path)
        except zipfile.BadZipFile as error:
            raise ValueError(f"{path} cannot be unpacked: {error}") from None
        with archive:
            yield _chosen(_in_zip(archive, path, suffixes), path, suffixes)
    else:
        file = plain_file(path)
        _check_size(path, 1, file.size)
        yield Source(path, [file], settings=_settings_above(path))
