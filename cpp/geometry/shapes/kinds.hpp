// Which sets of shapes can be compared, and as what.
#pragma once

#include "npuops/boxes.hpp"

namespace npuops {

// The kind of shape in which both sets can be compared. Throws if there is none.
ShapeKind common_kind(const Boxes& a, const Boxes& b);

// As messages write it: the name of the format, or of what the store holds.
const char* format_name(const Boxes& boxes);

// Roughly how many times longer than a pair of rectangles a pair of these shapes takes.
Index pair_cost(const Boxes& a, const Boxes& b);

}  // namespace npuops
