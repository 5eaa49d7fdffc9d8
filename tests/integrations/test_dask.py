import os

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import npuops
from formats import Scene
from reference import workloads
from reference.hard_pairs import corners
from support import ROOT, optional, run

distributed = optional("distributed")
da = optional("dask.array")
example = optional("dask_nms")
lazy = npuops.dask


@pytest.fixture(scope="module")
def client():
    with (
        example.start_cluster(2) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def unevenly(x, rng):
    """In chunks of random sizes, some of them empty."""
    cuts = [np.sort([0, *rng.integers(0, n + 1, 3), n]) for n in x.shape]
    return da.from_array(x, tuple(tuple(np.diff(edges).tolist()) for edges in cuts))


def computed(client, array):
    result = array.compute(scheduler=client)
    assert (result.shape, result.dtype) == (array.shape, array.dtype)
    return result


@pytest.mark.parametrize("dtype", ["f4", "u8", ml_dtypes.bfloat16])
@pytest.mark.parametrize("axis", [None, 0, -1])
def test_ties_and_nans_across_chunks(client, dtype, axis, rng):
    x = rng.integers(0, 3, (23, 31)).astype(dtype)
    if dtype == "f4":
        x[rng.random(x.shape) < 0.02] = np.nan
    for name, last in [("argmax", False), ("argmin", True)]:
        options = {"last": last, "keepdims": last}
        result = computed(client, getattr(lazy, name)(unevenly(x, rng), axis, **options))
        assert_array_equal(result, getattr(npuops, name)(x, axis, **options), strict=True)


@pytest.mark.parametrize("axis", [None, 0, (0, 2), ()])
def test_variance_meets_its_bound_at_1e9(client, axis, rng):
    x = 1e9 + rng.standard_normal((90, 4, 50))
    noise = x - 1e9  # exact
    var, mean = lazy.var_mean(unevenly(x, rng), axis, keepdims=True)
    assert_allclose(computed(client, var), noise.var(axis, keepdims=True), 1e-11)
    assert_allclose(computed(client, mean), 1e9 + noise.mean(axis, keepdims=True), 2e-16)


def test_special_columns_follow_the_in_memory_rules(client, rng):
    x = rng.standard_normal((100, 7))
    x[:, 0], x[:, 1], x[0, 2], x[40, 3], x[70, 4] = 0.1, -1e9 / 3, 1e12, np.nan, np.inf
    x[:, 5] *= 1e200
    x[:, 6] = rng.choice([1.7e308, -1.7e308], 100, p=[0.8, 0.2])
    for chunked in (unevenly(x, rng), da.from_array(x, (1, 7))):
        assert_allclose(
            computed(client, lazy.std(chunked, 0, ddof=1)), npuops.std(x, 0, ddof=1), 1e-11
        )
        for ours, expected in zip(lazy.var_mean(chunked, 0), npuops.var_mean(x, 0), strict=True):
            assert_allclose(computed(client, ours), expected, 1e-11)
    assert computed(client, lazy.var(np.float16([1, 2]), correction=2)) == np.inf


def test_empty_scalar_and_unknown_shapes(client):
    assert lazy.argmax(da.zeros((0, 3)), 1).compute().shape == (0,)
    assert lazy.argmax(da.asarray(3.0)).compute() == lazy.var(da.asarray(3.0)).compute() == 0
    assert np.isnan(lazy.var(da.zeros((0, 3)), 0).compute()).all()
    assert lazy.var(da.zeros((0, 3)), 1).compute().shape == (0,)
    x = da.arange(100, chunks=9)
    assert_allclose(lazy.var(x[x > 50]).compute(), np.arange(51, 100).var())
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        lazy.argmax(x[x > 50])
    with pytest.raises(ValueError, match="empty sequence"):
        lazy.argmin(da.zeros((0, 3)), 0)


@pytest.mark.parametrize("aligned", [False, True])
def test_box_iou(client, aligned, rng):
    a, b = (
        workloads.scene(60, 150).reshape(2, 1, 30, 5),
        corners(workloads.scene(90, 150, 1)).reshape(3, 30, 4, 2),
    )
    options = {"aligned": aligned, "mode": "iof", "clockwise": False}
    result = lazy.box_iou(
        da.from_array(a, (1, 1, 7, 2)), da.from_array(b, (2, 11, 3, 1)), **options
    )
    assert_array_equal(computed(client, result), npuops.box_iou(a, b, **options), strict=True)
    result = lazy.box_iou(unevenly(a[0, 0], rng), a[1, 0], aligned=aligned)
    assert_array_equal(
        computed(client, result), npuops.box_iou(a[0, 0], a[1, 0], aligned=aligned), strict=True
    )


@pytest.mark.parametrize("aligned", [False, True])
def test_box_iou_on_short_axes_with_empty_chunks(aligned, rng):
    for _ in range(40):
        extents = rng.integers(0, 3, 2)
        shapes = (np.where(rng.random(2) < 0.3, 1, extents) for _ in "ab")
        a, b = (rng.uniform(1, 3, (*shape, 5)) for shape in shapes)
        result = lazy.box_iou(
            unevenly(a, rng),
            unevenly(corners(b.reshape(-1, 5)).reshape(*b.shape[:2], 4, 2), rng),
            aligned=aligned,
        )
        assert_allclose(
            computed("synchronous", result), npuops.box_iou(a, b, aligned=aligned), 0, 1e-12
        )
        assert result.shape == npuops.box_iou(a, b, aligned=aligned).shape


def test_a_bfloat16_tensor():
    torch = optional("torch")
    assert lazy.var(torch.arange(2).bfloat16()).compute() == ml_dtypes.bfloat16(0.25)


def test_a_bad_row_is_named_within_the_whole():
    boxes = np.ones((30, 5))
    boxes[23, 2] = -1
    with pytest.raises(ValueError, match=r"b\[20:30\]\[3\] = .* negative side"):
        lazy.box_iou(boxes[:5], da.from_array(boxes, 10)).compute()


def test_tasks_do_not_start_threads_of_their_own(client, monkeypatch):
    assert sum(client.run(npuops.get_num_threads).values()) <= max(os.cpu_count(), 2)
    seen, variance = [], npuops._core.summarize
    monkeypatch.setattr(
        npuops._core,
        "summarize",
        lambda *given: seen.append(npuops.get_num_threads()) or variance(*given),
    )
    before = npuops.get_num_threads()
    lazy.var(da.ones(100, chunks=50)).compute(scheduler="synchronous")
    assert (seen, npuops.get_num_threads()) == ([1, 1], before)


def test_the_example(dota):
    assert (
        "kept 75261 detections" in run(ROOT / "examples/dask_nms.py", dota / "checkpoints").stdout
    )


def test_the_example_survives_losing_a_worker(dota):
    with example.start_cluster(2) as cluster, distributed.Client(cluster) as client:
        futures = example.submit_scenes(client, dota / "checkpoints")
        distributed.wait(futures, return_when="FIRST_COMPLETED")
        holder = max(client.has_what().items(), key=lambda entry: len(entry[1]))[0]
        with pytest.raises(OSError):  # noqa: PT011 - the connection drops with the worker
            client.run(os._exit, 1, workers=[holder])
        assert sum(map(len, client.gather(futures))) == 75_261


def test_an_xarray_stays_lazy():
    reads = []
    x = da.arange(8, chunks=4).map_blocks(
        lambda x: reads.append(1) or x, dtype=int, meta=np.int64([])
    )
    var = lazy.var(optional("xarray").DataArray(x))
    assert not reads
    assert var.compute(scheduler="sync") == 5.25


def test_large_integers_keep_every_digit():
    x = da.from_array(1_700_000_000_000_000_000 + np.arange(100), 7)
    assert_allclose(lazy.var(x).compute(), 833.25, 1e-14)


@pytest.mark.parametrize(("first", "second"), [("xywh", "rings"), ("rings", "quads"), ("3d", "3d")])
@pytest.mark.parametrize("aligned", [False, True])
def test_box_iou_takes_every_array_format(first, second, aligned):
    a, b = Scene(first, 40), Scene(second, 40)
    lazy = (da.from_array(scene.shapes, chunks=(15, 3, 1)[: scene.shapes.ndim]) for scene in (a, b))
    result = npuops.dask.box_iou(*lazy, format=(a.format, b.format), aligned=aligned).compute()
    assert_allclose(result, a.overlaps(b).diagonal() if aligned else a.overlaps(b), 0, 1e-12)
