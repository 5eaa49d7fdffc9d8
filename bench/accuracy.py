"""Sets npuops beside its peers on the hard pairs, and rewrites the table of docs/accuracy.md."""

import contextlib
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

import npuops
import report
from npuops import _core
from peers import boxes as peers
from reference import exact, hard_pairs

PAIRS_A_FAMILY = 500
PACKAGES = ["torchvision", "opencv-python-headless", "powerboxes", "shapely"]


def opencv(a: NDArray, b: NDArray) -> float:
    import cv2

    points = cv2.rotatedRectangleIntersection(*peers.opencv_rects(np.concatenate([a, b])))[1]
    shared = 0 if points is None else cv2.contourArea(cv2.convexHull(points))
    return shared / (a[0, 2:4].prod() + b[0, 2:4].prod() - shared)


def shapely(a: NDArray, b: NDArray) -> float:
    from reference import slow

    return slow.overlap_matrix(a, b).item()


# Each gives the IoU of two sets of one box.
PEERS: dict[str, Callable[[NDArray, NDArray], float]] = {
    "torchvision": lambda a, b: peers.torchvision_iou(a, b)().item(),
    "OpenCV": opencv,
    "powerboxes": lambda a, b: 1 - peers.powerboxes_iou(a, b).call().item(),
    "shapely": shapely,
}


def peer_ious(peer: str, a: NDArray, b: NDArray) -> NDArray:
    """NaN where the peer fails outright."""
    ious = np.full(len(a), np.nan)
    for row in range(len(a)):
        try:
            ious[row] = PEERS[peer](a[row : row + 1], b[row : row + 1])
        except (ImportError, KeyboardInterrupt):
            raise
        except BaseException:  # a panic in Rust is no Exception
            continue
    return ious


def our_error(a: NDArray, b: NDArray, expected: NDArray) -> NDArray:
    """The worst over the SIMD targets."""
    errors = []
    for target in npuops.info()["supported"]:
        _core.use_target(target)
        errors.append(np.abs(npuops.box_iou(a, b, aligned=True) - expected))
    return np.max(errors, axis=0)


def hard_pairs_in(dtype: str) -> tuple[NDArray, NDArray]:
    families = hard_pairs.families(0, PAIRS_A_FAMILY, dtype).values()
    return tuple(np.concatenate(side) for side in zip(*families, strict=True))


def summary(name: str, errors: NDArray) -> list[str]:
    return [name, f"{np.sum(~(errors <= 1e-3)):,}", f"{np.nanmax(errors):.1e}"]


def main() -> None:
    rows = [["Library and input", "Pairs off by over 1e-3", "Worst error"]]
    for dtype in ("float64", "float32"):
        a, b = hard_pairs_in(dtype)
        quads = [hard_pairs.corners(side).astype(dtype) for side in hard_pairs_in(dtype)]
        rows.append(summary(f"npuops, {dtype} corners", our_error(*quads, exact.aligned(*quads))))
        expected = exact.aligned(a, b)
        rows.append(summary(f"npuops, {dtype}", our_error(a, b, expected)))
    # The peers take float32 degrees, so they are judged on angles that those hold exactly.
    a, b = (peers.in_degrees(x).astype(np.float32) / peers.in_degrees(np.ones(5)) for x in (a, b))
    expected = exact.aligned(a, b)
    for peer in PEERS:
        with contextlib.suppress(ImportError):
            rows.append(summary(f"{peer}, float32", np.abs(peer_ious(peer, a, b) - expected)))
    report.publish("peers", f"{report.setup(PACKAGES)}\n\n{report.table(rows)}", "docs/accuracy.md")


if __name__ == "__main__":
    main()
