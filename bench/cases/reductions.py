"""argmax, topk and variance."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import npuops
from cases import Case, with_input
from peers import engines, reductions


def normal(shape: tuple[int, ...], dtype: str) -> NDArray:
    return np.random.default_rng(0).standard_normal(shape, np.float32).astype(dtype)


def compilers(function: Callable) -> dict[str, Callable]:
    return {
        "JAX": partial(engines.jax, function),
        "torch.compile": partial(engines.torch_compile, function),
    }


def argmax(shape: tuple[int, ...], axis: int, dtype: str) -> Case:
    x = normal(shape, dtype)
    makers = {"NumPy": partial(partial, np.argmax), "torch": reductions.torch_argmax}
    if x.ndim > 1:
        makers["OpenVINO"] = reductions.openvino_argmax
    if axis == x.ndim - 1 and shape[axis] > 1000:
        makers["tsdownsample"] = reductions.tsdownsample_argmax
    peers = with_input(makers, x, axis) | with_input(compilers(lambda xp, t: xp.argmax(t, axis)), x)
    peers["ONNX Runtime"] = partial(engines.onnxruntime, "ArgMax", x, axis=axis, keepdims=0)
    return Case(partial(npuops.argmax, x, axis), peers, np.array_equal, x.nbytes)


def topk(shape: tuple[int, int], k: int) -> Case:
    x = normal(shape, "float32")
    makers = {
        "torch": reductions.torch_topk,
        "NumPy, unsorted": reductions.numpy_topk,
        "JAX": reductions.jax_topk,
        "OpenVINO": reductions.openvino_topk,
    }

    def same_values(ours: tuple[NDArray, NDArray], indices: Any) -> bool:
        """The peers break ties in any order."""
        return np.array_equal(ours[0], np.take_along_axis(x, np.asarray(indices), 1))

    return Case(partial(npuops.topk, x, k), with_input(makers, x, k), same_values, x.nbytes)


def var(shape: tuple[int, ...], axis: Any, dtype: str) -> Case:
    x = normal(shape, dtype)
    makers = {"NumPy": partial(partial, np.var), "torch": reductions.torch_var}
    if dtype != "float16":
        makers["numbagg"] = reductions.numbagg_var
        makers |= {} if isinstance(axis, tuple) else {"Bottleneck": reductions.bottleneck_var}
    peers = with_input(makers, x, axis)
    peers |= with_input(compilers(lambda xp, t: xp.var(t, axis, correction=0)), x)
    agree = partial(np.allclose, rtol=2e-3, atol=0)
    return Case(partial(npuops.var, x, axis), peers, agree, x.nbytes)


def all_cases() -> Iterator[tuple[str, Callable[[], Case]]]:
    for shape, axis, dtype in [
        ((1 << 26,), 0, "float32"),
        ((32, 151936), 1, "float32"),
        ((32, 151936), 1, "float16"),
        ((4, 150, 256, 256), 1, "float32"),
        ((1, 21, 512, 512), 1, "float32"),
        ((1, 84, 8400), 1, "float32"),
        ((200_000, 80), 1, "float32"),
        ((2_000_000, 4), 1, "float32"),
        ((4096, 4096), 0, "float32"),
        ((100,), 0, "float32"),
    ]:
        yield f"argmax, {shape} {dtype}, axis {axis}", partial(argmax, shape, axis, dtype)
    for shape, k in [((32, 151936), 50), ((1, 27300), 300), ((200_000, 80), 5)]:
        yield f"topk, the best {k} of each row of {shape} float32", partial(topk, shape, k)
    for shape, axis, dtype in [
        ((1 << 26,), 0, "float32"),
        ((4096, 4096), 1, "float32"),
        ((4096, 4096), 1, "float64"),
        ((4096, 4096), 1, "float16"),
        ((4096, 4096), 0, "float32"),
        ((32, 256, 56, 56), (0, 2, 3), "float32"),
        ((32, 56, 56, 256), (0, 1, 2), "float32"),
        ((4_000_000, 3), 0, "float32"),
        ((512, 768), 1, "float32"),
        ((100,), 0, "float32"),
    ]:
        yield f"var, {shape} {dtype}, axis {axis}", partial(var, shape, axis, dtype)
