// Between the forms of a box. Each writes one row for each row of its input.
#pragma once

#include "npuops/boxes.hpp"

namespace npuops {

// Rectangles to corners. The first is at (-w/2, -h/2), and the first edge is the width.
NPUOPS_API void to_corners(const Boxes& rectangles, FloatOutput corners);

// The rectangle of least area around each set of corners, its width nearest to the first edge.
NPUOPS_API void to_rectangles(const Boxes& corners, FloatOutput rectangles);

enum class Convention : std::uint8_t {
  LongEdge90,     // w >= h, angle in [-90, 90)
  LongEdge135,    // w >= h, angle in [-45, 135)
  Acute,          // angle in (0, 90]
  NegativeAcute,  // angle in [-90, 0)
};

NPUOPS_API void normalize(const Boxes& rectangles, FloatOutput out, Convention convention);

}  // namespace npuops
