"""Puts measured tables into the manual."""

import contextlib
import importlib.metadata
import platform
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import npuops

DOCS = Path(__file__).resolve().parents[1] / "docs"


def setup(packages: Iterable[str]) -> str:
    """The hardware, and the versions of those packages that are installed."""
    cpuinfo = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else []
    versions = [f"Python {platform.python_version()}"]
    for name in packages:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions.append(f"{name} {importlib.metadata.version(name)}")
    cpu = models[0] if models else platform.machine()
    return (
        f"{cpu}, {npuops.get_num_threads()} threads, {platform.system()}.\n{', '.join(versions)}."
    )


def table(rows: Sequence[Sequence[str]]) -> str:
    """Markdown; the first row is the heading."""
    ruled = [rows[0], ["---"] + ["---:"] * (len(rows[0]) - 1), *rows[1:]]
    return "\n".join(f"| {' | '.join(row)} |" for row in ruled)


def publish(page: str, text: str) -> None:
    """Replaces what stands between the page's two `measured` marks."""
    mark = "<!-- measured -->"
    before, _, after = (DOCS / page).read_text().split(mark)
    (DOCS / page).write_text(f"{before}{mark}\n{text}\n{mark}{after}")
