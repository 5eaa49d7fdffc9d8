// Losses for training: 1 - IoU (or GIoU, DIoU, CIoU) for each pair of a prediction and its target.
#pragma once

#include "npuops/overlap.hpp"

namespace npuops {

enum class Loss : std::uint8_t {
  Iou,
  // IoU minus the share of the enclosure that neither shape covers. The enclosure is an upright box
  // for upright boxes, and else the convex hull; for cuboids the hull from above, over both
  // heights.
  Giou,
  // IoU minus the squared distance of the centres over the squared diagonal of both shapes' upright
  // bounds. A centre is the mean of the corners.
  Diou,
  Ciou,  // DIoU minus a term for different aspect ratios; for upright boxes
};
inline constexpr Named<Loss> kLossNames[] = {
    {"iou", Loss::Iou},
    {"giou", Loss::Giou},
    {"diou", Loss::Diou},
    {"ciou", Loss::Ciou},
};

// The sets have the same axes. `gradients` gets the derivatives of each row's own loss.
NPUOPS_API void box_loss(const Boxes& predicted, const Boxes& target, Loss kind, FloatOutput losses,
                         Gradients gradients = {});

}  // namespace npuops
