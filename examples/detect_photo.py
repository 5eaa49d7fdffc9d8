"""Takes a photo through a DETR from the Hugging Face hub, and draws what it finds.

    python examples/detect_photo.py PICTURE [--photo FILE]

Without a photo it takes one that comes with matplotlib. The first run downloads the model, 170 MB.
Needs transformers, torch, torchvision, timm and matplotlib.
"""

import argparse
import os
from pathlib import Path
from typing import Any

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

from matplotlib.cbook import get_sample_data
from PIL import Image

import npuops
from drawing import draw_detections, open_photo

MODEL = "facebook/detr-resnet-50"


def run_model(photo: Image.Image) -> tuple[Any, dict[int, str]]:
    """The model's outputs, and the names of its classes."""
    import torch
    from transformers import AutoImageProcessor, AutoModelForObjectDetection

    model = AutoModelForObjectDetection.from_pretrained(MODEL)
    inputs = AutoImageProcessor.from_pretrained(MODEL)(images=photo, return_tensors="pt")
    with torch.no_grad():
        return model(**inputs), model.config.id2label


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("picture", type=Path)
    parser.add_argument("--photo", default=get_sample_data("grace_hopper.jpg", asfileobj=False))
    args = parser.parse_args()
    photo = open_photo(args.photo)
    outputs, names = run_model(photo)

    head = npuops.Head("detr", names=names)
    size = (photo.height, photo.width)
    [found] = npuops.decode(outputs, head, image_size=size, score_threshold=0.7)

    draw_detections(photo, found, head.names, args.picture)
    print(", ".join(head.names[label] for label in found.labels) or "nothing found")


if __name__ == "__main__":
    main()
