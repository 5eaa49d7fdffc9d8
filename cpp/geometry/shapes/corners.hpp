#pragma once

#include <array>

#include "geometry/shapes/shape_set.hpp"

namespace npuops {

// The corners of some rows, seen from above; of an indirect shape, those of its bounds. Corners
// that the caller wrote come back as they are.
class Corners {
 public:
  Corners(const Boxes& boxes, RowRange rows);

  std::array<Point, 4> operator[](Index place) const;

 private:
  const Boxes& boxes_;
  RowRange rows_;
  ShapeSet quads_{ShapeKind::Quad};
};

}  // namespace npuops
