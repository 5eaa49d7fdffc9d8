// From derivatives by a shape's corners to derivatives by the columns that the caller wrote.
#pragma once

#include "geometry/shapes/shape_set.hpp"

namespace npuops {

// Entry k of `by_corners`, which has kGradientFields, belongs to row first + k. Writes those rows.
void write_gradients(const Boxes& boxes, Index first, Index count, Shapes by_corners,
                     FloatOutput out);

}  // namespace npuops
