"""Pools several sets of DOTA results and runs NMS scene by scene on a local Dask cluster.

    python examples/dask_nms.py FOLDER

FOLDER holds one .zip of Task 1 files for each set. Needs dask and distributed.
"""

import argparse
from pathlib import Path

import numpy as np
from distributed import Client, Future, LocalCluster, progress
from numpy.typing import NDArray

import npuops


def suppress(quads: NDArray, scores: NDArray, labels: NDArray) -> NDArray:
    return npuops.nms(quads, scores, 0.1, labels=labels)


def start_cluster(workers: int) -> LocalCluster:
    """One task a worker at a time, with an equal share of the cores."""
    threads = max(npuops.get_num_threads() // workers, 1)
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        preload=[f"import npuops\nnpuops.set_num_threads({threads})"],
    )


def submit_scenes(client: Client, folder: Path) -> list[Future]:
    """Each task carries its own rows, so Dask can run it again if its worker is lost."""
    sets = [npuops.files.read(path) for path in sorted(folder.glob("*.zip"))]
    if not sets:
        raise SystemExit(f"error: {folder} has no .zip files")
    table = npuops.Objects.concatenate(sets)
    labels = np.unique(table.labels, return_inverse=True)[1]
    order = np.argsort(table.images, kind="stable")
    by_scene = np.split(order, np.unique(table.images[order], return_index=True)[1][1:])
    columns = table.shapes, table.scores, labels
    return [client.submit(suppress, *(column[rows] for column in columns)) for rows in by_scene]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    if args.workers < 1:
        parser.error("--workers must be 1 or more")
    with start_cluster(args.workers) as cluster, Client(cluster) as client:
        futures = submit_scenes(client, args.folder)
        progress(futures)
        kept = client.gather(futures)
    print(f"\nkept {sum(map(len, kept))} detections in {len(kept)} scenes")


if __name__ == "__main__":
    main()
