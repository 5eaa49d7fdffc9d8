"""Scores a made-up detector in two processes under torch.distributed, and then in one."""

import tempfile
from pathlib import Path

import torch.distributed
import torch.multiprocessing
from torch.utils.data import DistributedSampler

import npuops
from made_up import detect, target_of

IMAGES, PROCESSES = range(101), 2  # an odd count, so the sampler repeats an image


def validate(rank: int, meeting_place: str) -> None:
    torch.distributed.init_process_group("gloo", meeting_place, rank=rank, world_size=PROCESSES)
    metric = npuops.Evaluator()
    for image in DistributedSampler(IMAGES):
        metric.update([detect(image)], [target_of(image)])

    everyone = [None] * PROCESSES
    torch.distributed.all_gather_object(everyone, metric)
    total = npuops.Evaluator()
    for other in everyone:
        total.merge(other)
    print(f"process {rank} of {PROCESSES}: mAP {total.compute().map:.12f}\n", end="", flush=True)
    torch.distributed.destroy_process_group()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(validate, (Path(folder, "meeting").as_uri(),), PROCESSES)
    metric = npuops.Evaluator()
    metric.update([*map(detect, IMAGES)], [*map(target_of, IMAGES)])
    print(f"one process: mAP {metric.compute().map:.12f}")


if __name__ == "__main__":
    main()
