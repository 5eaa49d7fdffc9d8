"""Arrays of every dtype that a search takes."""

import ml_dtypes
import numpy as np

DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", ml_dtypes.bfloat16, "f4", "f8"]


def tricky_values(rng, shape, dtype):
    """Few distinct values or many, with the dtype's own extremes among them."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < rng.choice([0.001, 0.5, 0.999])
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        special = np.array([limits.min, limits.max, 0, 1], dtype)
        x = rng.integers(limits.min, limits.max, shape, dtype)
    else:
        tiny = ml_dtypes.finfo(dtype).smallest_subnormal
        special = np.array([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, tiny, -tiny], dtype)
        x = (rng.standard_normal(shape) + rng.choice([-9, 0, 9])).astype(dtype)
    chosen = rng.choice(special, rng.integers(1, 4))
    return np.where(
        rng.random(shape) < rng.choice([0, 0.001, 0.1, 1]), rng.choice(chosen, shape), x
    )
