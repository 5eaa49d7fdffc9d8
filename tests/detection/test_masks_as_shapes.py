"""Masks in the functions that take shapes, against counts of pixels and plain loops."""

import numpy as np
import pytest

import npuops
from masks import random_masks
from npuops import Masks, Objects
from support import linux_only, not_emulated, run_code

every_mode = pytest.mark.parametrize("mode", ["iou", "iof", "ios"])


def counted(a, b, mode):
    rows, columns = (x.reshape(len(x), -1).astype(float) for x in (a, b))
    shared, first, second = rows @ columns.T, rows.sum(axis=1)[:, None], columns.sum(axis=1)
    divisors = {"iou": first + second - shared, "iof": first, "ios": np.minimum(first, second)}
    return shared / np.maximum(divisors.get(mode, 1), 1)


@pytest.mark.parametrize("size", [(1, 1), (40, 17), (31, 200), (4, 33_000), (33_000, 5)], ids=str)
def test_overlap_is_a_count_of_pixels(simd_target, rng, size):
    a, b = random_masks(rng, 30, size), random_masks(rng, 23, size)
    first, second = Masks(a), Masks(b)
    np.testing.assert_array_equal(npuops.box_intersection(first, second), counted(a, b, None))
    for mode in ("iou", "iof", "ios"):
        np.testing.assert_array_equal(npuops.box_iou(first, second, mode=mode), counted(a, b, mode))
    aligned = npuops.box_iou(first[7:], second, aligned=True)
    np.testing.assert_array_equal(aligned, counted(a[7:], b, "iou").diagonal())


@every_mode
def test_pairs(simd_target, rng, mode):
    a, b = random_masks(rng, 90, (40, 60)), random_masks(rng, 70, (40, 60))
    overlaps = counted(a, b, mode)
    for threshold in (0, 0.3):
        i, j, values = npuops.box_pairs(Masks(a), Masks(b), threshold=threshold, mode=mode)
        np.testing.assert_array_equal([i, j], np.nonzero(overlaps > threshold))
        np.testing.assert_array_equal(values, overlaps[i, j])


@every_mode
def test_suppression_is_a_greedy_loop(simd_target, rng, mode):
    pixels = random_masks(rng, 200, (40, 60))
    masks, scores, labels = Masks(pixels), rng.random(200), rng.integers(0, 3, 200)
    drops = (counted(pixels, pixels, mode) > 0.4) & (labels[:, None] == labels)
    keep, owners = [], np.empty(200, int)
    for row in np.argsort(-scores):
        owners[row] = next((kept for kept in keep if drops[row, kept]), row)
        if owners[row] == row:
            keep.append(row)
    options = {"labels": labels, "mode": mode}
    assert npuops.nms(masks, scores, 0.4, **options).tolist() == keep
    np.testing.assert_array_equal(npuops.nms_groups(masks, scores, 0.4, **options)[1], owners)
    merged = npuops.merge_boxes(masks, scores, 0.4, method="union", **options)
    united = [pixels[owners == kept].any(axis=0) for kept in keep]
    np.testing.assert_array_equal(merged.boxes.to_dense(), united)


def test_soft_nms(simd_target, rng):
    pixels, scores = random_masks(rng, 60, (30, 30)), rng.random(60)
    decay = np.exp(-(counted(pixels, pixels, "iou") ** 2) / 0.5)
    left, expected = dict(enumerate(scores)), {}
    while left and max(left.values()) >= 0.05:
        best = max(left, key=left.get)
        expected[best] = left.pop(best)
        left = {row: score * decay[row, best] for row, score in left.items()}
    keep, rescored = npuops.soft_nms(Masks(pixels), scores, score_threshold=0.05)
    assert keep.tolist() == list(expected)
    np.testing.assert_allclose(rescored, list(expected.values()), rtol=1e-12)


@pytest.mark.parametrize("size", [(20, 30), (3, 33_000)], ids=str)
def test_a_point_is_inside_on_the_border_of_any_pixel(simd_target, rng, size):
    pixels = random_masks(rng, 12, size)[::-1]
    points = rng.integers(-2, 2 * np.array(size[::-1]) + 3, (3000, 2)) / 2
    padded = np.pad(pixels, [(0, 0), (2, 2), (2, 2)])
    cells = [
        np.floor(np.add(points, [dx, dy])).astype(int) + 2
        for dx in (-0.1, 0.1)
        for dy in (-0.1, 0.1)
    ]
    inside = np.any([padded[:, y, x] for x, y in map(np.transpose, cells)], axis=0)
    np.testing.assert_array_equal(npuops.box_contains(Masks(pixels), points), inside)
    first = np.where(inside.any(axis=0), inside.argmax(axis=0), -1)
    np.testing.assert_array_equal(npuops.points_in_boxes(points, Masks(pixels)), first)


def test_measures(simd_target, rng):
    pixels = random_masks(rng, 30, (40, 60))
    masks = Masks(pixels)
    np.testing.assert_array_equal(npuops.box_area(masks), pixels.sum(axis=(1, 2)))
    bounds, rectangles = npuops.box_bounds(masks), npuops.box_from_corners(masks, degrees=True)
    for mask, box, rectangle in zip(pixels, bounds, rectangles, strict=True):
        cells = np.argwhere(mask)[:, None, ::-1]
        corners = np.reshape(np.add(cells, [[0, 0], [1, 0], [0, 1], [1, 1]]), (-1, 2))
        if not mask.any():
            assert box.tolist() + rectangle.tolist() == [0] * 9
            continue
        assert box.tolist() == [*corners.min(axis=0), *corners.max(axis=0)]
        assert rectangle[2:4].prod() == pytest.approx(npuops.box_from_corners(corners)[2:4].prod())
        assert abs(rectangle[4]) <= 45 + 1e-9
        grown = np.add(rectangle, [0, 0, 1e-6, 1e-6, 0])
        assert npuops.box_contains([grown], corners, degrees=True).all()


def test_image_sizes_must_agree_only_where_masks_are_compared():
    """Their pixels lie apart, and that changes nothing."""
    masks = Masks([[[1, 0, 0]], [[1, 0, 0]], [[0, 0, 0, 1]]])
    scores, apart, together = [0.9, 0.8, 0.1], [0, 0, 1], [0, 1, 1]
    assert npuops.nms(masks, scores, 0.5, labels=apart).tolist() == [0, 2]
    assert npuops.nms(masks, scores, 0.5, score_threshold=0.5).tolist() == [0]
    assert npuops.box_iou(masks, masks, aligned=True).tolist() == [1, 1, 1]
    assert npuops.box_pairs(masks, labels_a=apart)[0].tolist() == [0]
    assert npuops.box_pairs(masks, masks[:1], labels_a=apart, labels_b=[0])[0].tolist() == [0, 1]
    for call in (
        lambda: npuops.box_iou(masks[:2], masks[2:]),
        lambda: npuops.box_iou(masks, masks[::-1], aligned=True),
        lambda: npuops.box_pairs(masks, masks[:1]),
        lambda: npuops.box_pairs(masks, labels_a=together),
        lambda: npuops.nms(masks, scores, 0.5, labels=together),
        lambda: npuops.soft_nms(masks, scores),
        lambda: npuops.merge_boxes(masks, scores, 0.5, method="union"),
    ):
        with pytest.raises(ValueError, match=r"\] is a mask of 1 x \d pixels, and .* of 1 x \d;"):
            call()


def test_what_masks_cannot_do():
    masks = Masks([np.eye(3)])
    for call, message in (
        (lambda: npuops.box_iou(masks, [[0, 0, 1, 1]]), '"masks" and "xyxy"'),
        (lambda: npuops.box_pairs(masks.to_polygons(), masks), '"polygons" and "masks"'),
        (lambda: npuops.box_area(masks, format="xyxy"), "holds masks"),
        (lambda: npuops.box_corners(masks), "holds masks"),
        (lambda: npuops.merge_boxes(masks, [1], 0.5), 'method="union" to unite'),
        (lambda: Objects.concatenate([Objects(x, 0, 0) for x in (masks, [[0] * 4])]), "'masks'"),
    ):
        with pytest.raises(ValueError, match=message):
            call()


def test_tiles_are_put_together_again(rng):
    scene = random_masks(rng, 8, (50, 70))[1:]
    places = [(x, y) for x in (0, 20, 40) for y in (0, 20)]
    tables = [
        Objects(Masks(scene[:, y : y + 30, x : x + 30]), f"a__32__{x}___{y}", np.arange(7))
        for x, y in places
    ]
    tiles = Objects.concatenate(tables)
    assert repr(tiles) == "<Objects: 42 objects in 6 images, masks>"
    for sizes, expected in ((None, scene), ({"a.png": (45, 60)}, scene[:, :45, :60])):
        merged = npuops.merge_tiles(tiles, 0, method="union", scene_sizes=sizes)
        assert set(merged.images) == {"a"}
        assert len(merged) < len(tiles)
        united = [merged.shapes[merged.labels == k].to_dense().any(axis=0) for k in range(7)]
        np.testing.assert_array_equal(united, expected)
    with pytest.raises(ValueError, match="scene_sizes has None for the scene 'a'"):
        npuops.merge_tiles(tiles, scene_sizes={"b": (9, 9)})


@pytest.mark.parametrize(("rate", "x", "y"), [(0.5, 6, 2), (1.5, 7, 0), (1, -4, -3)])
def test_a_scenes_pixel_is_that_of_the_tile_under_its_centre(rng, rate, x, y):
    tile = random_masks(rng, 6, (20, 30))
    table = Objects(Masks(tile), f"a__{rate}__{x}___{y}", np.arange(6))
    merged = npuops.merge_tiles(table, scene_sizes=(50, 80))
    rows, columns = (np.floor((np.arange(n) + 0.5) * rate).astype(int) for n in (50, 80))
    padded = np.pad(tile, [(0, 0), (10, 200), (10, 200)])
    expected = padded[:, rows[:, None] - y + 10, columns - x + 10]
    np.testing.assert_array_equal(merged.shapes.to_dense(), expected[merged.labels])


@linux_only
@not_emulated
def test_a_large_scene_needs_memory_only_for_the_runs():
    run_code(
        """
        import resource, numpy as np, npuops
        corners = [(x, y) for x in range(0, 19_001, 1000) for y in range(0, 19_001, 1000)]
        tiles = [f"a__1000__{x}___{y}" for x, y in corners]
        masks = npuops.Masks.from_polygons([[0, 0, 900, 50, 300, 1000]] * 400, (1000, 1000))
        peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        before = peak()
        merged = npuops.merge_tiles(npuops.Objects(masks, tiles, 0), method="union")
        assert merged.shapes.image_sizes.tolist() == [[20_000, 20_000]] * 400
        assert (npuops.box_area(merged.shapes) == npuops.box_area(masks)).all()
        assert peak() - before < 30_000  # KB; one mask's pixels would take 400,000
        """
    )
