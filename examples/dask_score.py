"""Scores a made-up detector shard by shard on a Dask cluster, and merges the shards.

The images never meet on one machine. Only boxes, scores and labels do, and masks as runs.
"""

import functools

from distributed import Client, LocalCluster

import npuops
from made_up import detect, target_of

IMAGES, SHARDS = range(400), 8


def collect(images: range) -> npuops.Evaluator:
    metric = npuops.Evaluator()
    metric.update([*map(detect, images)], [*map(target_of, images)])
    return metric


def main() -> None:
    with LocalCluster(n_workers=2, dashboard_address=None) as cluster, Client(cluster) as client:
        shards = client.gather(client.map(collect, [IMAGES[k::SHARDS] for k in range(SHARDS)]))
    merged = functools.reduce(npuops.Evaluator.merge, shards)
    print(f"{SHARDS} shards: mAP {merged.compute().map:.12f}")
    print(f"all at once: mAP {collect(IMAGES).compute().map:.12f}")


if __name__ == "__main__":
    main()
