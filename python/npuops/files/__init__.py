"""Reading and writing DOTA labels, DOTA results, YOLO labels and COCO JSON."""

from npuops.files._tables import read, write

__all__ = ["read", "write"]
