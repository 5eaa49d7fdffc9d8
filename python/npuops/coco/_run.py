"""One call of `COCOeval.evaluate`."""

import copy
from typing import Any

import numpy as np

from npuops._types import Array
from npuops.coco._dataset import COCO
from npuops.coco._pairing import prepared
from npuops.coco._params import Params
from npuops.coco._per_image import Group, ImageMatches


def _copy_of(params: Params) -> Params:
    """As deep as it needs to be: a deep copy of 5,000 ids takes milliseconds."""
    own = copy.copy(params)
    vars(own).update({name: copy.copy(value) for name, value in vars(params).items()})
    own.areaRng = copy.deepcopy(params.areaRng)
    return own


def as_ranges(area_ranges: Any) -> Array:
    return np.array(area_ranges, np.float64).reshape(-1, 2)


def categories_of(params: Params) -> list[Any]:
    return list(params.catIds) if params.useCats else [-1]


class Run:
    """One evaluation. It keeps its settings, and matches image by image only on demand."""

    def __init__(self, truth: COCO, results: COCO, params: Params, with_dicts: bool) -> None:
        self.params, self._sets = _copy_of(params), (truth, results)
        self.prepared = prepared(truth, results, params, with_dicts)
        self._has_dicts = with_dicts or (
            truth.as_columns() is None and results.as_columns() is None
        )
        self._matches: dict[Any, ImageMatches] = {}
        self._images = {image: place for place, image in enumerate(params.imgIds)}
        self._classes = {label: place for place, label in enumerate(categories_of(params))}

    def group(self, image: Any, category: Any) -> Group:
        return self._images.get(image, -1), self._classes.get(
            category if self.params.useCats else -1, -1
        )

    def matches(self, area_ranges: Any, cap: int) -> ImageMatches:
        key = tuple(map(tuple, area_ranges)), cap
        if key not in self._matches:
            if not self._has_dicts:  # only those have the annotations' ids
                self.prepared, self._has_dicts = prepared(*self._sets, self.params, True), True
            self._matches[key] = ImageMatches(
                self.prepared, self.params, as_ranges(area_ranges), cap
            )
        return self._matches[key]

    def similarities(self, image: Any, category: Any) -> Any:
        matches = self.matches(self.params.areaRng, self.params.maxDets[-1])
        return matches.similarities(self.group(image, category))

    def entry(self, image: Any, category: Any, area_range: Any, cap: int) -> dict[str, Any] | None:
        ranges = self.params.areaRng if list(area_range) in self._listed_ranges else [area_range]
        place = [list(one) for one in ranges].index(list(area_range))
        own = self.matches(ranges, cap).matches(self.group(image, category), place)
        about = {"image_id": image, "category_id": category, "aRng": area_range, "maxDet": cap}
        return None if own is None else about | own

    @property
    def _listed_ranges(self) -> list[list[float]]:
        return [list(one) for one in self.params.areaRng]

    def entries(self) -> list[dict[str, Any] | None]:
        """By class, then range of sizes, then image."""
        params, cap = self.params, self.params.maxDets[-1]
        matches = self.matches(params.areaRng, cap)
        entries = []
        for label, category in enumerate(categories_of(params)):
            for place, area_range in enumerate(params.areaRng):
                about = {"category_id": category, "aRng": area_range, "maxDet": cap}
                for number, image in enumerate(params.imgIds):
                    own = matches.matches((number, label), place)
                    entries.append(None if own is None else {"image_id": image, **about, **own})
        return entries
