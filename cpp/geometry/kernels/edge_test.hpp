// Where a point lies against one edge, for quads and polygons alike.
#pragma once

#include "geometry/kernels/shapes.hpp"

namespace npuops::NPUOPS_TARGET {

NPUOPS_INLINE Mask64 is_within(Point p, Bounds bounds) {
  return (p.x >= bounds.low.x) & (p.x <= bounds.high.x) & (p.y >= bounds.low.y) &
         (p.y <= bounds.high.y);
}

// A point is inside if it is on an edge, or an odd number of edges lie below it.
struct EdgeTest {
  Mask64 is_below, is_on;
};

NPUOPS_INLINE EdgeTest test_edge(Point p, Point from, Point to, F64 border) {
  const Point edge = to - from;
  const F64 side = flip_sign(cross(edge, p - from), bit_cast<U64>(edge.x));
  const Bounds near{{min(from.x, to.x) - border, min(from.y, to.y) - border},
                    {max(from.x, to.x) + border, max(from.y, to.y) + border}};
  return {((from.x <= p.x) ^ (to.x <= p.x)) & (side > 0),
          is_within(p, near) & (abs(side) <= border * (abs(edge.x) + abs(edge.y)))};
}

}  // namespace npuops::NPUOPS_TARGET
