// What a loss adds to 1 - IoU for a pair of upright boxes, and its derivatives by their edges.
#pragma once

#include "geometry/losses/penalty.hpp"

namespace npuops {

// Both boxes of a pair have the same origin.
struct UprightLossBox {
  Bounds edges;
  double area;
  Point by_low{}, by_high{};  // the derivatives, which a penalty adds to
};

Penalty upright_penalty(Loss kind, double iou, UprightLossBox& a, UprightLossBox& b);

}  // namespace npuops
