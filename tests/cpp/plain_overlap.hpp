// Overlap by clipping triangles in long double: another method than the library's.
#pragma once

#include <span>

#include "npuops/boxes.hpp"

namespace npuops::tests {

struct PlainOverlap {
  double value;
  bool is_promised;  // the pair is within the stated range of accuracy
};

// `a` and `b` are valid rows of their formats.
PlainOverlap plain_overlap(std::span<const double> a, Format format_a, std::span<const double> b,
                           Format format_b, Angles angles, Mode mode);

}  // namespace npuops::tests
