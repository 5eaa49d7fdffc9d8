"""Seeded pairs of polygons on which clipping tends to go wrong. Each polygon is a list of rings."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Pair = tuple[list[NDArray], list[NDArray]]


def star(rng: np.random.Generator, corners: int, dent: float = 0.7) -> NDArray:
    turn = (np.arange(corners) + rng.uniform(0, 0.9, corners)) * 2 * np.pi / corners
    radius = 10 * (1 - dent * rng.random((corners, 1)))
    return radius * np.stack([np.cos(turn), np.sin(turn)], axis=1)


def comb(teeth: int) -> NDArray:
    """The teeth lie along x, so every edge is above or below all others."""
    x = np.tile([10.0, 10, 1, 1], teeth)
    y = np.repeat(np.arange(2 * teeth + 1), 2)[1:-1] * 5 / teeth
    return np.vstack([[0, 0], np.stack([x, y], axis=1), [0, 10]])


def turned(ring: NDArray, angle: float) -> NDArray:
    return ring @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]


def families(rng: np.random.Generator) -> dict[str, Callable[[], Pair]]:
    def count() -> int:
        return int(rng.choice([3, 6, 8, 9, 17, 33, 70]))

    def blob() -> NDArray:
        return star(rng, count()) + rng.uniform(-4, 4, 2)

    def scribble() -> NDArray:
        return rng.uniform(-10, 10, (min(count(), 30), 2))

    def on_grid() -> NDArray:
        return rng.integers(0, 6, (min(count() + 3, 30), 2)).astype(float)

    def spiked() -> NDArray:
        ring = blob()
        spikes = np.stack([ring, ring + rng.normal(0, 9, ring.shape), ring], axis=1)
        return spikes.reshape(-1, 2)

    def retraced() -> NDArray:
        ring = blob()
        return np.vstack([ring * (1 + rng.normal(0, 2e-16, ring.shape)) for _ in range(3)])

    def nearly(ring: NDArray) -> Pair:
        return [ring], [ring[::-1] + rng.normal(0, 10 ** rng.uniform(-16, -6), ring.shape)]

    def slanted_grid() -> Pair:
        angle = rng.uniform(0, 7)
        return [turned(on_grid(), angle)], [turned(on_grid(), angle)]

    return {
        "ordinary": lambda: ([blob()], [blob()]),
        "near-identical": lambda: nearly(blob()),
        "near-identical, self-crossing": lambda: nearly(scribble()),
        "pixel grid": lambda: ([on_grid()], [on_grid()]),
        "turned grid": slanted_grid,
        "spiked": lambda: ([spiked()], [spiked()]),
        "three times around": lambda: ([retraced()], [blob()]),
        "self-crossing": lambda: ([scribble()], [scribble()]),
        "holes and parts": lambda: ([blob(), 0.2 * blob(), blob() + 15], [blob(), blob()]),
        "far from the origin": lambda: (
            [blob() + np.array([5e5, 4e6])],
            [scribble() + np.array([5e5, 4e6])],
        ),
        "tiny": lambda: ([1e-20 * blob()], [1e-20 * scribble()]),
        "huge against small": lambda: ([1e-4 * blob()], [blob()]),
        "thin": lambda: tuple([turned(blob() * [1, 1e-4], 1.0)] for _ in range(2)),
        "combs": lambda: ([comb(count())], [turned(comb(count()), rng.choice([0, 0.01, 1])) + 0.3]),
    }
