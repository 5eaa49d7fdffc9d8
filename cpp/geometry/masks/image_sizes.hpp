// Masks of different image sizes may share a set, but not be compared. These throw if a call would
// compare two such, wherever their pixels lie. For other shapes they do nothing.
#pragma once

#include "geometry/shapes/broadcast.hpp"
#include "geometry/shapes/rows.hpp"

namespace npuops {

// Some rows of a set, of which those of one label meet. Without labels all do.
struct LabelledRows {
  const Boxes& shapes;
  RowRange rows;
  std::span<const Index> labels;
};

void check_same_image_size(const Boxes& a, Index row_a, const Boxes& b, Index row_b);
// For the pairs of a dense result.
void check_image_sizes(const Boxes& a, const Boxes& b, bool aligned);
// For each row of a, with the rows of b that have its label. The two may be the same.
void check_image_sizes(const LabelledRows& a, const LabelledRows& b);

}  // namespace npuops
