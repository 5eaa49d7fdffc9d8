// Which points lie in which shapes. A point on the border is inside, a NaN point is in nothing,
// and a shape of size 0 holds nothing.
#pragma once

#include <span>
#include <vector>

#include "npuops/boxes.hpp"

namespace npuops {

// Contiguous rows that start with x, y, and for Format::Cuboid z. Further columns are ignored.
class NPUOPS_API Points {
 public:
  // `extents` ends with the points and the columns. It is borrowed.
  Points(FloatInput rows, std::span<const Index> extents);

  const FloatInput values;
  const std::span<const Index> axes;  // without the columns
  const Index columns;
};

// `out` is (..., N, M) for shapes with the axes (..., N) and points with (..., M), which broadcast.
NPUOPS_API void contains(const Boxes& shapes, const Points& points, std::span<bool> out);

}  // namespace npuops
