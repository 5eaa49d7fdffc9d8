"""Reading and writing the files of DOTA, YOLO, COCO, Pascal VOC, labelme and KITTI."""

from npuops.files._tables import read, write

__all__ = ["read", "write"]
