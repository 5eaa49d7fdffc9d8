// Losses for training: 1 less a measure of how well two shapes agree, row by row.
#pragma once

#include "npuops/overlap.hpp"

namespace npuops {

enum class Loss : std::uint8_t {
  Iou,
  // Less the share of the enclosure that neither covers. That is an upright box around upright
  // boxes, and otherwise the convex hull; for cuboids the hull from above, over both their heights.
  Giou,
  // Less the squared distance of the centres, each the mean of its corners, over the squared
  // diagonal of both shapes' upright bounds.
  Diou,
  Ciou,  // Diou, less a term for unlike proportions; for upright boxes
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
