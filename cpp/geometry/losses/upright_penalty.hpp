// What a loss adds to 1 - IoU for a pair of upright boxes, and its derivatives by their edges.
#pragma once

#include <span>

#include "geometry/losses/penalty.hpp"
#include "geometry/shapes/shape_set.hpp"

namespace npuops {

// Both boxes of a pair have the same origin.
struct UprightLossBox {
  Bounds edges;
  double area;
  Point by_low{}, by_high{};  // the derivatives, which a penalty adds to
};

Penalty upright_penalty(Loss kind, double iou, UprightLossBox& a, UprightLossBox& b);

// Replaces each pair's IoU by its loss, where no derivative is wanted.
void upright_losses(Loss kind, const ShapeSet& a, const double* areas_a, const ShapeSet& b,
                    const double* areas_b, std::span<double> values);

}  // namespace npuops
