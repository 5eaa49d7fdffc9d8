"""The `npuops` command: its arguments, and how it fails."""

import argparse
import io
import os
import re
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from npuops import _core
from npuops._cli import commands, demo
from npuops._evaluation.names import printable
from npuops.files._tables import FORMATS

# The library's advice names its keywords; here they are options.
_OPTIONS = {
    r'unknown_images="(\w+)"': r"--unknown-images \1",
    r'or "empty"': "or --unknown-images empty",
    r"(?<![^ ])image_sizes(?=\.$| lacks| right)": "--image-sizes",
    r"\bPass names\b": "Pass --names",
    r"\bpass format\b": "pass --format (or for the truth --truth-format)",
    r"merge them first": "run `npuops merge` on them first",
    r'method="union"': "--method union",
    r"^iou_threshold\b": "--iou",
    r"^one of iou_thresholds": "--iou",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"npuops: {printable(message)}; see `{self.prog} --help`\n")


def _image_sizes(text: str) -> Any:
    size = re.fullmatch(r"(\d+)(?:[x,](\d+))?", text)
    return (int(size[1]), int(size[2] or size[1])) if size else Path(text)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="npuops",
        description="Score, merge, convert and draw detections. A path is a file, a folder or a "
        "zip.",
        epilog="example: npuops eval results/ labels/",
    )
    parser.add_argument("--version", action="version", version=f"npuops {_core.version}")
    parser.set_defaults(run=demo.run, out=None)
    subparsers = parser.add_subparsers(metavar="COMMAND")

    def command(
        name: str, run: Callable[[Any], None], summary: str, example: str
    ) -> Callable[..., Any]:
        sub = subparsers.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=f"example:\n  npuops {name} {example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        sub.set_defaults(run=run)
        if name != "demo":
            reading = sub.add_argument_group("reading").add_argument
            reading(
                "--format", choices=FORMATS, help="of the first input, if its contents do not tell"
            )
            if name in ("eval", "draw"):
                reading("--truth-format", choices=FORMATS, help="the same for the truth")
            reading(
                "--names",
                type=Path,
                metavar="FILE",
                help="YOLO's classes: data.yaml, or a name a line",
            )
            reading(
                "--image-sizes",
                type=_image_sizes,
                metavar="HxW|FOLDER",
                help="for YOLO's fractions: one size, or the images",
            )
        return sub.add_argument

    def add_matching(add: Callable[..., Any]) -> None:
        add("--protocol", choices=_core.PROTOCOLS, help="by default that of the truth's format")
        add(
            "--iou", type=float, nargs="+", metavar="T", help="thresholds other than the protocol's"
        )

    add = command(
        "eval",
        commands.evaluate,
        "score detections against the truth",
        "results.zip labelTxt/ --plot curves.png",
    )
    add("detections", type=Path)
    add("truth", type=Path)
    add_matching(add)
    add(
        "--unknown-images",
        choices=["error", "skip", "empty"],
        default="error",
        help="for detections on images without labels: leave them out, or count them as false",
    )
    add("--json", action="store_true", help="print only the numbers, as JSON")
    add("--plot", type=Path, metavar="FILE", help="draw precision against recall")

    add = command(
        "merge", commands.merge, "merge detections on tiles into scenes", "tiles/ merged/"
    )
    add("tiles", type=Path, help="images are named scene__rate__x___y or scene__size__x___y")
    add("out", type=Path)
    add("--iou", type=float, default=0.1, metavar="T", help="the threshold (default 0.1)")
    add("--method", choices=["nms", "mean", "union"], default="nms", help="what a group becomes")
    add("--mode", choices=_core.MODES, default="iou", help="ios also joins fragments to the whole")
    add(
        "--to",
        choices=[name for name in FORMATS if name != "yolo"],
        help="by default the input's format; dota-results for YOLO's",
    )

    add = command(
        "convert",
        commands.convert,
        "write objects in another format",
        "labelTxt/ labels/ --to yolo --image-sizes images/",
    )
    add("source", type=Path, metavar="in")
    add("out", type=Path)
    add("--to", choices=FORMATS, required=True)

    add = command(
        "draw",
        commands.draw,
        "draw one image's hits, false alarms and misses",
        "results/ --truth labelTxt/ --image P0003 --out P0003.png",
    )
    add("detections", type=Path)
    add("--truth", type=Path, help="without it, colours show the classes")
    add("--image", required=True, metavar="NAME")
    add("--photo", type=Path, metavar="FILE", help="to draw over")
    add("--score", type=float, metavar="S", help="leave out detections below this score")
    add_matching(add)
    add("--out", type=Path, required=True, metavar="FILE")

    add = command(
        "demo", demo.run, "run a made-up detector's output through to a score", "--out demo/"
    )
    add("--out", type=Path, metavar="FOLDER", help="also write its results and labels there")
    return parser


def _with_options(text: str) -> str:
    for pattern, option in _OPTIONS.items():
        text = re.sub(pattern, option, text)
    return text


def _say(message: object) -> None:
    print(f"npuops: {printable(' '.join(str(message).splitlines()))}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(record=True) as notes:
            options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except (OSError, ValueError, TypeError, ImportError, MemoryError, RuntimeError) as error:
        _say(_with_options(str(error)) or "out of memory")
        sys.exit(1)
    for note in notes:
        _say(note.message)
