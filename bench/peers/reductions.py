"""argmax, topk and variance."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peers import engines
from timing import Call, Translated


def torch_argmax(x: NDArray, axis: int) -> Call:
    import torch

    tensor = torch.from_numpy(x)
    return lambda: torch.max(tensor, axis).indices  # faster than torch.argmax


def openvino_argmax(x: NDArray, axis: int) -> Translated:
    call = engines.openvino(lambda ops, t: ops.topk(t, 1, axis, "max", "none").output(1), x)
    return Translated(call, lambda indices: indices.squeeze(axis))


def tsdownsample_argmax(x: NDArray, axis: int) -> Translated:
    """Along the last axis. It finds both extremes of each bin, and needs two bins at least."""
    from tsdownsample import MinMaxDownsampler

    def in_rows(places: NDArray) -> NDArray:
        places = places.astype(np.int64).reshape(*x.shape[:-1], -1)
        best = x.ravel()[places].argmax(axis, keepdims=True)
        return np.take_along_axis(places, best, axis)[..., 0] % x.shape[axis]

    bins = max(x.size // x.shape[axis], 2)
    call = partial(MinMaxDownsampler().downsample, x.ravel(), n_out=2 * bins, parallel=True)
    return Translated(call, in_rows)


def torch_topk(x: NDArray, k: int) -> Call:
    import torch

    tensor = torch.from_numpy(x)
    return lambda: torch.topk(tensor, k).indices


def numpy_topk(x: NDArray, k: int) -> Translated:
    """Putting the winners in order is not timed."""

    def best_first(indices: NDArray) -> NDArray:
        winners = indices[:, -k:]
        order = np.argsort(-np.take_along_axis(x, winners, 1))
        return np.take_along_axis(winners, order, 1)

    return Translated(partial(np.argpartition, x, -k), best_first)


def jax_topk(x: NDArray, k: int) -> Call:
    import jax

    return engines.jax(lambda _, t: jax.lax.top_k(t, k)[1], x)


def openvino_topk(x: NDArray, k: int) -> Call:
    return engines.openvino(lambda ops, t: ops.topk(t, np.int32(k), 1, "max", "value").output(1), x)


def torch_var(x: NDArray, axis: Any) -> Call:
    import torch

    return partial(torch.var, torch.from_numpy(x), axis, correction=0)


def numbagg_var(x: NDArray, axis: Any) -> Call:
    import numbagg

    return partial(numbagg.nanvar, x, axis=axis, ddof=0)


def bottleneck_var(x: NDArray, axis: int | None) -> Call:
    import bottleneck

    return partial(bottleneck.nanvar, x, axis)
