"""Output that appears whole or not at all."""

import contextlib
import os
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path


def check_spares(out: Path, sources: Iterable[Path]) -> None:
    """Refuses an output that is an input, holds one, or is a file within one."""
    for source in filter(Path.exists, sources):
        places = source.resolve(), *source.resolve().parents
        is_within = out.is_file() and any(map(source.samefile, out.resolve().parents))
        if out.exists() and (is_within or any(map(out.samefile, places))):
            raise ValueError(
                f"writing to {out} would overwrite the input {source}; choose another place."
            )


@contextlib.contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """Gives a path to write a file or a folder at, which then takes the place of `out`."""
    target = out.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".npuops-", dir=target.parent) as scratch:
        new, old = Path(scratch, f"new{out.suffix}"), Path(scratch, "old")
        yield new
        if target.exists() and target.is_dir() != new.is_dir():
            raise ValueError(
                f"{out} exists, and is {'a' if target.is_dir() else 'not a'} folder; choose "
                "another place."
            )
        try:
            if target.is_dir():
                target.rename(old)
            os.replace(new, target)
        except BaseException:
            if old.exists():
                old.rename(target)
            raise


def _check_file_name(name: str) -> None:
    if name.startswith(".") or not name.isprintable() or set(name) & set("/\\:"):
        raise ValueError(f"{name!r} cannot be the name of a file; rename that image or class.")


def write_files(files: dict[str, str], out: Path) -> None:
    """As a folder, or a zip. An old folder is replaced only if all its files are written again."""
    for name in files:
        _check_file_name(name)
    if out.is_dir() and (
        others := sorted(p.name for p in out.iterdir() if p.name not in files or p.is_dir())
    ):
        raise ValueError(
            f"{out} already holds other files, such as {others[0]}; choose a new folder."
        )
    with replacing(out) as new:
        if out.suffix.lower() == ".zip":
            with zipfile.ZipFile(new, "w", zipfile.ZIP_DEFLATED) as archive:
                for name, text in files.items():
                    archive.writestr(name, text)
            return
        new.mkdir()
        for name, text in files.items():
            with (new / name).open("xb") as file:  # where letter case is ignored, two may collide
                file.write(text.encode())
