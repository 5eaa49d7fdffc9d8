"""RoI align as one `embedding_bag`: the pixels are its table, and each bin is a bag of them.

That never stores a sample's channels, so memory follows the samples and not their product.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from npuops._pooling.roi_align import RoiOptions
from npuops.torch._common import is_recording, is_tracing, result_dtype
from npuops.torch._portable.boxes import direction, is_finite


class _Regions(NamedTuple):
    """On a map whose pixel centres lie at whole numbers. Each field is (K,)."""

    image: Tensor
    x: Tensor
    y: Tensor
    w: Tensor
    h: Tensor
    cos: Tensor
    sin: Tensor


class _Side(NamedTuple):
    """The samples along one side of each region, as far as they can meet the map."""

    first: Tensor  # (K, bins): a bin's first such sample, as an offset from the centre
    samples: Tensor  # (K, bins): how many it has
    step: Tensor  # (K,): from one to the next
    per_bin: Tensor  # (K,): how many a bin has in all


def _usable_rows(rois: Tensor, images: int) -> Tensor:
    """The finite ones. A wrong image index is an error, except in a graph, which cannot look."""
    image, finite = rois[:, 0], is_finite(rois)
    is_listed = (image >= 0) & (image < images) & (image == image.floor())
    if not is_recording() and not rois.is_meta:
        wrong = (finite & ~is_listed).nonzero()
        if len(wrong) > 0:
            row = int(wrong[0, 0])
            raise ValueError(
                f"rois[{row}] has the image index {image[row].item():g}; expected a whole number "
                f"from 0 and below {images}, the number of images. The index comes before the box."
            )
    return finite & is_listed


def _regions_of(rois: Tensor, options: RoiOptions) -> _Regions:
    image, x, y, w, h = rois[:, :5].unbind(1)
    is_upright = rois.shape[1] == 5
    if is_upright:
        w, h = w - x, h - y
    x, y, w, h = (column * options.spatial_scale for column in (x, y, w, h))
    if options.aligned:
        x, y = x - 0.5, y - 0.5
    else:
        w, h = w.clamp(min=1), h.clamp(min=1)
    if is_upright:
        x, y = x + w / 2, y + h / 2
        cos, sin = torch.ones_like(x), torch.zeros_like(x)
    else:
        cos, sin = direction(rois[:, 5] if options.clockwise else -rois[:, 5], options.degrees)
    return _Regions(image.long(), x, y, w, h, cos, sin)


def _neighbours(place: Tensor, extent: int) -> tuple[Tensor, Tensor]:
    """The two pixels on either side of each place, and their weights, along a new last axis."""
    inside = place.clamp(0, extent - 1)
    low = inside.floor()
    pixels = torch.stack([low, (low + 1).clamp(max=extent - 1)], -1).long()
    return pixels, torch.stack([1 - (inside - low), inside - low], -1)


def _taps(
    regions: _Regions, along: Tensor, down: Tensor, height: int, width: int
) -> tuple[Tensor, Tensor]:
    """The table's rows and their weights, (..., 2, 2), for samples at these offsets."""
    x = regions.x + along * regions.cos - down * regions.sin
    y = regions.y + along * regions.sin + down * regions.cos
    is_near = (x >= -1) & (x <= width) & (y >= -1) & (y <= height)
    columns, column_weights = _neighbours(torch.where(is_near, x, 0), width)
    rows, row_weights = _neighbours(torch.where(is_near, y, 0), height)
    pixels = rows.unsqueeze(-1) * width + columns.unsqueeze(-2)
    pixels = torch.where(is_near[..., None, None], pixels, height * width)  # the row of zeros
    first_row = regions.image[..., None, None] * (height * width + 1)
    return first_row + pixels, row_weights.unsqueeze(-1) * column_weights.unsqueeze(-2)


def _pool_fixed(
    table: Tensor, regions: _Regions, options: RoiOptions, height: int, width: int
) -> Tensor:
    """With a sampling ratio, all sizes are known without looking at the regions."""
    ratio = max(options.sampling_ratio, 1)

    def offsets(length: Tensor, bins: int) -> Tensor:
        halves = torch.arange(bins * ratio, device=length.device).to(length.dtype) + 0.5
        return halves * length[:, None] / (bins * ratio) - length[:, None] / 2

    # The axes are region, row of bins, column of bins, and a bin's row and column of samples.
    along = offsets(regions.w, options.output_width).reshape(-1, 1, options.output_width, 1, ratio)
    down = offsets(regions.h, options.output_height).reshape(-1, options.output_height, 1, ratio, 1)
    broadcast = _Regions(*[field.reshape(-1, 1, 1, 1, 1) for field in regions])
    rows, weights = _taps(broadcast, along, down, height, width)
    a_bag = 4 * ratio * ratio
    weights = (weights / (ratio * ratio)).reshape(-1, a_bag).to(table.dtype)
    return functional.embedding_bag(
        rows.reshape(-1, a_bag), table, mode="sum", per_sample_weights=weights
    )


def _side_on_map(length: Tensor, bins: int, middle: Tensor, reach: Tensor) -> _Side:
    """Along this side, the map lies within `reach` of the offset `middle`."""
    length, middle, reach = length[:, None], middle[:, None], reach[:, None]
    per_bin = (length / bins).ceil()
    step = length / (bins * per_bin)
    numbers = torch.arange(bins, device=length.device).to(length.dtype)
    bin_start = numbers * length / bins - length / 2
    skipped = ((middle - reach - bin_start) / step).floor().clamp(min=0)
    end = torch.minimum(((middle + reach - bin_start) / step).ceil(), per_bin)
    count = torch.minimum(end - skipped, 4 * reach + 2)  # the cap is for a vast side's rounding
    count = torch.where((count > 0) & (length > 0), count, 0).long()
    return _Side(bin_start + (skipped + 0.5) * step, count, step[:, 0], per_bin[:, 0])


def _pool_by_size(
    table: Tensor, regions: _Regions, options: RoiOptions, height: int, width: int
) -> Tensor:
    """Without a sampling ratio, the samples are one flat list, whose length depends on the data."""
    to_x, to_y = (width - 1) / 2 - regions.x, (height - 1) / 2 - regions.y
    half_width, half_height = width / 2 + 2, height / 2 + 2  # with a margin
    cos, sin = regions.cos, regions.sin
    reach = half_width * cos.abs() + half_height * sin.abs()
    columns = _side_on_map(regions.w, options.output_width, to_x * cos + to_y * sin, reach)
    reach = half_height * cos.abs() + half_width * sin.abs()
    rows = _side_on_map(regions.h, options.output_height, to_y * cos - to_x * sin, reach)

    counts = rows.samples[:, :, None] * columns.samples[:, None, :]
    ends = counts.flatten().cumsum(0)
    starts = ends - counts.flatten()
    bins = options.output_height * options.output_width

    def pool_bags(first: int, last: int) -> Tensor:
        bag = first + torch.repeat_interleave(ends[first:last] - starts[first:last])
        in_bag = torch.arange(len(bag), device=bag.device) + starts[first] - starts[bag]
        region = bag // bins
        row_bin, column_bin = bag % bins // options.output_width, bag % options.output_width
        a_row = columns.samples[region, column_bin]
        along = columns.first[region, column_bin] + in_bag % a_row * columns.step[region]
        down = rows.first[region, row_bin] + in_bag // a_row * rows.step[region]
        pixels, weights = _taps(
            _Regions(*[field[region] for field in regions]), along, down, height, width
        )
        weights = weights / (rows.per_bin * columns.per_bin)[region, None, None]
        return functional.embedding_bag(
            pixels.flatten(),
            table,
            4 * (starts[first:last] - starts[first]),
            mode="sum",
            per_sample_weights=weights.flatten().to(table.dtype),
        )

    # Some two million samples at a time, which bounds the memory for their coordinates.
    _, sizes = (starts // 2**21).unique_consecutive(return_counts=True)
    cuts = [0, *sizes.cumsum(0).tolist()]
    parts = [pool_bags(cuts[k], cuts[k + 1]) for k in range(len(cuts) - 1)]
    return torch.cat(parts) if len(parts) > 1 else parts[0]


def roi_align(features: Tensor, rois: Tensor, options: RoiOptions) -> Tensor:
    images, channels, height, width = features.shape
    dtype = result_dtype(features.dtype)
    rois = rois.to(result_dtype(features.dtype, rois.dtype))
    usable = _usable_rows(rois, images)
    shape = (rois.shape[0], options.output_height, options.output_width, channels)
    if not is_recording() and (features.numel() == 0 or rois.numel() == 0):
        pooled = features.flatten()[:0].sum().to(dtype).expand(shape)  # zeros, but in the graph
    else:
        # A row of zeros after each image stands for what lies beyond it.
        pixels = features.to(dtype).flatten(2).transpose(1, 2)
        table = functional.pad(pixels, (0, 0, 0, 1)).flatten(0, 1)
        regions = _regions_of(torch.where(usable[:, None], rois, 0), options)
        if options.sampling_ratio > 0 or rois.is_meta:
            bags = _pool_fixed(table, regions, options, height, width)
        elif is_tracing():
            raise ValueError(
                "a trace would fix the number of samples, which depends on the regions; pass a "
                'sampling_ratio above 0, or backend="native".'
            )
        else:
            bags = _pool_by_size(table, regions, options, height, width)
        pooled = bags.reshape(shape)
    pooled = torch.where(usable.reshape(-1, 1, 1, 1), pooled, float("nan"))
    return pooled.permute(0, 3, 1, 2).contiguous()
