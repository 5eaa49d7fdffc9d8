"""The `npuops` command: its arguments, and how it fails."""

import argparse
import contextlib
import io
import os
import re
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

from npuops import _core
from npuops._cli import commands, demo
from npuops._cli.options import as_option
from npuops._evaluation.comparing import IOU_TYPES
from npuops._evaluation.options import PROTOCOLS
from npuops._inputs.errors import message_of
from npuops._table.names import printable
from npuops._table.numbering import NUMBERINGS
from npuops.files._formats import FORMATS


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"npuops: {printable(message)}; see `{self.prog} --help`\n")


def _image_sizes(text: str) -> Any:
    size = re.fullmatch(r"(\d+)(?:[x,](\d+))?", text)
    return (int(size[1]), int(size[2] or size[1])) if size else Path(text)


def _cap(text: str) -> int | str:
    if text != "all" and not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number nor all")
    return text if text == "all" else int(text)


def _add_reading(parser: argparse.ArgumentParser, has_truth: bool) -> None:
    add = parser.add_argument_group("reading").add_argument
    add(
        "--names",
        type=Path,
        metavar="FILE",
        help="the model's classes: data.yaml, or a name a line",
    )
    add(
        "--image-sizes",
        type=_image_sizes,
        metavar="HxW|FOLDER",
        help="for YOLO's fractions: one size, or the images",
    )
    add("--format", choices=FORMATS, help="of the first input, if its contents do not tell")
    add("--columns", metavar="FIELDS", help="of its YOLO-like lines, such as class,score,box")
    add("--class-ids", choices=NUMBERINGS, help="how its COCO results count the classes")
    if has_truth:
        add("--truth-format", choices=FORMATS, help="as --format, for the ground truth")
        add("--truth-columns", metavar="FIELDS", help="as --columns, for the ground truth")


def _add_matching(add: Callable[..., Any]) -> None:
    add("--protocol", choices=PROTOCOLS, help="by default that of the ground truth's format")
    add(
        "--iou-type",
        choices=IOU_TYPES,
        help="upright boxes, exact shapes, masks or keypoints; by default all that there are",
    )
    add(
        "--sigmas",
        type=float,
        nargs="+",
        metavar="S",
        help="one a keypoint, unless they are COCO's 17",
    )
    add("--images", type=Path, metavar="FILE", help="score only these: a name a line")
    add("--iou", type=float, nargs="+", metavar="T", help="thresholds other than the protocol's")
    add("--max-detections", type=_cap, metavar="N|all", help="of each class in an image, for coco")
    add("--recall-positions", type=int, choices=[40, 11], default=40, help="for kitti")
    add(
        "--count-difficult",
        action="store_true",
        help="difficult objects must be found too, as in DOTA 1.5 and mmrotate",
    )


def _add_force(add: Callable[..., Any]) -> None:
    add("--force", action="store_true", help="write even if the output is not empty")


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
            _add_reading(sub, has_truth=name in ("eval", "draw"))
        return sub.add_argument

    add = command(
        "eval",
        commands.evaluate,
        "score detections against the ground truth",
        "results.zip labelTxt/ --report report.html",
    )
    add("detections", type=Path)
    add("truth", type=Path)
    _add_matching(add)
    add(
        "--unknown-images",
        choices=["error", "skip", "empty"],
        default="error",
        help="for detections on images without labels: leave them out, or count them as false",
    )
    add("--json", action="store_true", help="print only the numbers, as JSON")
    add("--plot", type=Path, metavar="FILE", help="draw precision against recall")
    add(
        "--report",
        type=Path,
        metavar="FILE.html",
        help="write a page of curves, errors and the worst images",
    )
    add("--photos", type=Path, metavar="FOLDER", help="for the report to draw over")
    add(
        "--score",
        type=float,
        default=0.25,
        metavar="S",
        help="the least score in the report's confusion matrix and images (default 0.25)",
    )

    add = command(
        "merge", commands.merge, "merge detections on tiles into scenes", "tiles/ merged/"
    )
    add("tiles", type=Path, help="images are named scene__rate__x___y or scene__size__x___y")
    add("out", type=Path)
    _add_force(add)
    add("--iou", type=float, default=0.1, metavar="T", help="the threshold (default 0.1)")
    add(
        "--offsets",
        type=Path,
        metavar="FILE",
        help='for tiles with other names: JSON such as {"tile": ["scene", x, y]}',
    )
    add("--method", choices=["nms", "mean", "union"], default="nms", help="what a group becomes")
    add("--mode", choices=_core.MODES, default="iou", help="ios also joins fragments to the whole")
    add(
        "--to",
        choices=[name for name in FORMATS if not FORMATS[name].in_fractions],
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
    _add_force(add)
    add("--to", choices=FORMATS, required=True)
    add("--boxes-only", action="store_true", help="leave out outlines, masks and keypoints")

    add = command(
        "draw",
        commands.draw,
        "draw one image's true and false positives, and its missed objects",
        "results/ --truth labelTxt/ --image P0003 --out P0003.png",
    )
    add("detections", type=Path)
    add("--truth", type=Path, help="without it, colours show the classes")
    add("--image", required=True, metavar="NAME")
    add("--photo", type=Path, metavar="FILE", help="to draw over")
    add("--score", type=float, metavar="S", help="leave out detections below this score")
    _add_matching(add)
    add("--out", type=Path, required=True, metavar="FILE")

    add = command(
        "demo", demo.run, "run a made-up detector's output through to a score", "--out demo/"
    )
    add("--out", type=Path, metavar="FOLDER", help="also write its results and labels there")
    _add_force(add)
    return parser


@contextlib.contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """SIGTERM and SIGHUP end the command as Ctrl-C does, so that it removes half-written output."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    ours = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in ours:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)


def _say(message: object) -> None:
    print(f"npuops: {printable(' '.join(str(message).splitlines()))}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _unwinding_on_signals(), warnings.catch_warnings(record=True) as notes:
            options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except (OSError, ValueError, TypeError, ImportError, MemoryError, RuntimeError) as error:
        _say(message_of(error, as_option) or "out of memory")
        sys.exit(1)
    for note in notes:
        _say(note.message)
