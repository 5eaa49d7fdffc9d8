"""In mmcv these need a compiled sort, so `install` must replace them."""

from mmcv._ext import diff_iou_rotated_sort_vertices_forward

diff_iou_rotated_2d = diff_iou_rotated_3d = diff_iou_rotated_sort_vertices_forward
