import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import npuops
from reference import slow, workloads
from support import optional, random_quads

BOX = [0.0, 0.0, 4.0, 2.0, 0.3]


def assert_pairs(pairs, matrix, chosen):
    assert_array_equal(pairs[:2], np.nonzero(chosen), strict=True)
    assert_allclose(pairs.overlap, matrix[chosen], 0, 1e-10)


@pytest.mark.parametrize("mode", ["iou", "iof", "ios"])
@pytest.mark.parametrize(("n", "k"), [(30, 50), (2500, 900)])
def test_agrees_with_shapely(simd_target, mode, n, k, rng):
    a, b = workloads.scene(n, 50 * n**0.5).astype(float), random_quads(rng, k, 50 * n**0.5)
    a[::9, 2:4] *= 10 ** rng.uniform(-2, 0.7, (len(a[::9]), 1))
    across, within = slow.overlap_matrix(a, b, mode), slow.overlap_matrix(a, a, mode)
    labels_a, labels_b = rng.integers(-2, 3, n), rng.choice([-3, -1, 1, 2], k)
    for threshold in (0, 0.2):
        options = {"mode": mode, "threshold": threshold}
        beyond, upper = across > threshold + 1e-12, np.triu(within > threshold + 1e-12, 1)
        if mode == "iof":
            upper = (within > threshold + 1e-12) & ~np.eye(n, dtype=bool)
        assert_pairs(npuops.box_pairs(a, b, **options), across, beyond)
        assert_pairs(npuops.box_pairs(a, **options), within, upper)
        labelled = npuops.box_pairs(a, b, labels_a=labels_a, labels_b=labels_b, **options)
        assert_pairs(labelled, across, beyond & (labels_a[:, None] == labels_b))
        labelled = npuops.box_pairs(a, labels_a=labels_a, **options)
        assert_pairs(labelled, within, upper & (labels_a[:, None] == labels_a))


def test_string_labels_meet_only_strings():
    assert npuops.box_pairs([BOX], [BOX] * 2, labels_a=["b"], labels_b=["a", "b"]).j == [1]
    with pytest.raises(TypeError, match="strings and the other integers"):
        npuops.box_pairs([BOX], [BOX], labels_a=["1"], labels_b=[1])


def test_feeds_a_sparse_array():
    sparse = optional("scipy.sparse")
    a, b = workloads.scene(300, 500), workloads.scene(200, 500, 1)
    i, j, overlap = npuops.box_pairs(a, b)
    dense = sparse.coo_array((overlap, (i, j)), shape=(300, 200)).toarray()
    assert_array_equal(dense, npuops.box_iou(a, b), strict=True)


@pytest.mark.parametrize("sets", [([],), ([], [BOX]), ([BOX], []), ([BOX],)])
def test_no_pairs(sets):
    assert [column.shape for column in npuops.box_pairs(*sets)] == [(0,)] * 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"b": [BOX, [np.nan] * 5]}, r"b\[1\] .* NaN"),
        ({"b": [BOX], "labels_a": [1]}, "both or neither"),
        ({"labels_b": [1]}, "labels_b came without b"),
        ({"labels_a": [1, 2]}, r"labels_a has shape \(2,\); expected \(1,\)"),
        ({"threshold": -0.1}, "threshold is -0.1"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        npuops.box_pairs([BOX], **options)
