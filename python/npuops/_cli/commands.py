"""What each command does."""

import functools
import importlib.util
import json
import math
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from npuops import files
from npuops._cli.layers import by_verdict
from npuops._cli.options import as_option
from npuops._cli.photos import read_photo
from npuops._cli.report.page import write_report
from npuops._evaluation import evaluate as evaluation
from npuops._evaluation.comparing import offered_iou_types
from npuops._evaluation.options import has_cap
from npuops._evaluation.report import Evaluation
from npuops._evaluation.tiles import merge_tiles
from npuops._inputs.errors import Keyword, message_of, refusal, renamed_keywords
from npuops._inputs.extras import require
from npuops._table.names import image_key, printable, stem
from npuops._table.objects import Objects, derived, shown_images
from npuops.files._classes import is_settings_file
from npuops.files._formats import FORMATS
from npuops.files._lines import lines_of
from npuops.files._output import check_spares
from npuops.files._sizes import pictures_in
from npuops.files._source import File, plain_file
from npuops.files._tables import read_table

# The options for reading that the ground truth has apart from the first input.
_OF_TRUTH = {"format": "truth_format", "columns": "truth_columns"}


def _with_progress(sources: list[File]) -> Iterator[File]:
    if not sys.stderr.isatty() or importlib.util.find_spec("tqdm") is None:
        yield from sources
        return
    total = sum(file.size for file in sources)
    with require("tqdm").tqdm(
        desc="reading", total=total, unit="B", unit_scale=True, delay=0.5, leave=False
    ) as bar:
        for file in sources:
            yield file
            bar.update(file.size)


def _read_with(path: Path, options: Namespace, **own: Any) -> Objects:
    """Both inputs share --names, or the ground truth's data.yaml. A folder's list comes first."""
    names, truth = options.names, getattr(options, "truth", None)
    if names is None and truth is not None and is_settings_file(truth):
        names = truth
    shared = {"names": names, "image_sizes": options.image_sizes}
    return read_table(path, own_names_first=True, watch=_with_progress, **shared, **own)


def _read(path: Path, options: Namespace) -> Objects:
    own = {name: getattr(options, name) for name in (*_OF_TRUTH, "class_ids")}
    return _read_with(path, options, **own)


def _read_truth(options: Namespace) -> Objects:
    with renamed_keywords(_OF_TRUTH):
        own = {name: getattr(options, option) for name, option in _OF_TRUTH.items()}
        return _read_with(options.truth, options, **own)


def _listed_images(path: Path, truth: Objects) -> list[str]:
    """A name or a path on each line, as in KITTI's val.txt or Darknet's.

    A path keeps only those folders by which the ground truth tells its images apart.
    """
    known = {stem(file) for file in truth.image_files.values()}
    names = []
    for line in filter(None, map(str.strip, lines_of(plain_file(path)))):
        parts = line.replace("\\", "/").split("/")
        endings = ["/".join(parts[first:]) for first in range(len(parts))]
        names.append(next((one for one in endings if stem(one) in known), parts[-1]))
    return names


def _matching(truth: Objects, options: Namespace) -> dict[str, Any]:
    """The keywords of `evaluate`. The ground truth's format has the defaults."""
    format = FORMATS[str(truth.file_format)]
    cap: Any
    protocol, cap = options.protocol or format.protocol, "default" if format.has_cap else None
    if options.max_detections is not None:
        cap = None if options.max_detections == "all" else options.max_detections
        if cap is not None and not has_cap(protocol):
            advice = Keyword("protocol", "coco")
            raise refusal(Keyword("max_detections"), " needs ", advice, "; the others have no cap.")
    return {
        "protocol": protocol,
        "sigmas": options.sigmas,
        "images": None if options.images is None else _listed_images(options.images, truth),
        "iou_thresholds": options.iou,
        "max_detections": cap,
        "recall_positions": options.recall_positions,
        "count_difficult": options.count_difficult,
    }


def _inputs(options: Namespace, *names: str) -> list[Path]:
    paths = [getattr(options, name) for name in (*names, "names", "image_sizes")]
    return [path for path in paths if isinstance(path, Path)]


def _title(result: Evaluation, matching: dict[str, Any]) -> str:
    title = f"protocol {result.protocol}, {result.iou_type}"
    if has_cap(result.protocol) and matching["max_detections"] is None:
        return f"{title}, without a cap on detections"
    return title


def _numbers(result: Evaluation) -> dict[str, Any]:
    names = {label: result.name_of(label) for label in result.ap}
    if len(set(names.values())) < len(names):  # some classes share a name
        names = {label: str(label) for label in names}
    per_class = {
        names[label]: {
            key: value if math.isfinite(value) else None for key, value in own._asdict().items()
        }
        for label, own in result.per_class.items()
    }
    return {
        "protocol": result.protocol,
        "map": result.map,
        "ap": {names[label]: value for label, value in result.ap.items()},
        "summary": result.summary,
        "iou_type": result.iou_type,
        "per_class": per_class,
    }


def _photos(options: Namespace) -> dict[str, Path]:
    """By image. The folder that gives the images' sizes also serves."""
    folder = options.photos or options.image_sizes
    return (
        {stem(name): path for name, path in pictures_in(folder).items()}
        if isinstance(folder, Path)
        else {}
    )


def evaluate(options: Namespace) -> None:
    inputs = _inputs(options, "detections", "truth")
    if options.plot:
        from npuops._cli import pictures

        pictures.check_output(options.plot, inputs)
    if options.report:
        if options.report.suffix.lower() not in (".html", ".htm"):
            raise ValueError(
                f"the report is a web page, and {options.report} is not; end its name in .html."
            )
        check_spares(options.report, inputs)
        photos = _photos(options)
    found, truth = _read(options.detections, options), _read_truth(options)
    if truth.scores is not None and options.detections.resolve().parent == options.truth.resolve():
        raise ValueError(
            f"{options.truth} holds the detections themselves; pass the labels as the ground truth."
        )
    matching = _matching(truth, options)
    score = functools.partial(
        evaluation.evaluate, found, truth, unknown_images=options.unknown_images, **matching
    )
    is_chosen = options.iou_type is not None or matching["protocol"] == "kitti"
    first, *others = [options.iou_type] if is_chosen else offered_iou_types(found, truth)
    results = [score(iou_type=first)]
    for iou_type in others:
        try:
            results.append(score(iou_type=iou_type))
        except ValueError as error:  # the first score still stands
            warnings.warn(f"{iou_type} is not scored: {message_of(error, as_option)}", stacklevel=1)
    if options.plot:
        pictures.draw_curves(results[0], options.plot)
    if options.report:
        title = f"{options.detections.name} against {options.truth.name}"
        write_report(results, title, options.score, photos, options.report)
    if options.json:
        print(json.dumps(_numbers(results[0]) | {"others": [*map(_numbers, results[1:])]}))
    else:
        print("\n\n".join(f"{_title(result, matching)}\n\n{result}" for result in results))


def _read_offsets(path: Path) -> dict[str, Any]:
    expected = 'expected JSON such as {"tile": ["scene", x, y]}.'
    try:
        offsets = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path}: {error}; {expected}") from None
    if not isinstance(offsets, dict):
        raise ValueError(f"{path} holds a {type(offsets).__name__}; {expected}")
    return offsets


def merge(options: Namespace) -> None:
    check_spares(options.out, _inputs(options, "tiles", "offsets"))
    offsets = None if options.offsets is None else _read_offsets(options.offsets)
    tiles = _read(options.tiles, options)
    merged = merge_tiles(
        tiles, options.iou, mode=options.mode, method=options.method, offsets=offsets
    )
    if isinstance(merged.shapes, np.ndarray):  # moving leaves digits that no one wrote
        merged = derived(merged, {"shapes": merged.shapes.round(9)})
    to: Any = options.to or tiles.file_format
    if FORMATS[to].in_fractions:  # the scenes' sizes are not known
        to = "dota" if merged.scores is None else "dota-results"
    files.write(
        merged[np.argsort(merged.images, kind="stable")], options.out, to, overwrite=options.force
    )
    print(f"{len(tiles)} detections on tiles, {len(merged)} after merging")


def convert(options: Namespace) -> None:
    check_spares(options.out, _inputs(options, "source"))
    table = _read(options.source, options)
    names = None if options.to == "coco" else options.names  # a COCO file keeps the table's own
    files.write(
        table,
        options.out,
        options.to,
        names=names,
        image_sizes=options.image_sizes,
        boxes_only=options.boxes_only,
        clip=options.clip,
        overwrite=options.force,
    )
    print(f"{len(table)} objects in {len(table.all_images)} images written as {options.to}")


def _names_of(image: str, tables: list[Objects]) -> set[str]:
    """By number and by file."""
    known = [
        {stem(own), stem(shown)}
        for table in tables
        for own, shown in zip(
            table.all_images.tolist(), shown_images(table, table.all_images), strict=True
        )
    ]
    if matching := [names for names in known if image_key(image) in names]:
        return set().union(*matching)
    examples = ", ".join(sorted({printable(max(names, key=len)) for names in known[:5]}))
    raise ValueError(f"there is no image {image!r}; the first are {examples}.")


def draw(options: Namespace) -> None:
    from npuops._cli import pictures

    pictures.check_output(options.out, _inputs(options, "detections", "truth", "photo"))
    photo = read_photo(options.photo, pictures.PHOTO_SIDE) if options.photo else None
    found = _read(options.detections, options)
    truth = _read_truth(options) if options.truth else None
    if options.score is not None and found.scores is not None:
        found = found[found.scores >= options.score]
    names = _names_of(options.image, [found] if truth is None else [found, truth])

    def in_image(table: Objects) -> Any:
        return np.array([stem(image) in names for image in table.images.tolist()], bool)

    if truth is None:
        layers = pictures.by_class(found[in_image(found)])
    else:
        result = evaluation.evaluate(
            found,
            truth,
            iou_type=options.iou_type,
            unknown_images="skip",
            **_matching(truth, options),
        )
        if result.truth.format != "3d" or photo is None:  # over a photo, KITTI's 2-D boxes stay
            found, truth = result.detections, result.truth
        layers = by_verdict(
            found[in_image(found)],
            result.matches[in_image(found)],
            truth[in_image(truth) & result.missed],
        )
    title = f"{options.image}, from above" if found.format == "3d" else options.image
    pictures.draw_scene(layers, title, photo, found.normalized, options.out)
    print(", ".join(map(pictures.caption_of, layers)) or "no detections")
