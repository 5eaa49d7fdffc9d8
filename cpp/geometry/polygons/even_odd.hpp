// From any rings to edges that have the inside on their left.
#pragma once

#include <span>
#include <vector>

#include "geometry/shapes/plane.hpp"

namespace npuops {

struct Edge {
  Point from, to;
};

// Appends the rings' edges, cut where they cross and turned so that they wind once around what the
// even-odd rule fills. Returns false, and gives up, past kMaxCrossings.
bool append_even_odd_edges(std::span<std::span<const Point>> rings, std::vector<Edge>& edges);

}  // namespace npuops
