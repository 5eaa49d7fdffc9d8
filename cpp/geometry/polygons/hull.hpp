// Convex hulls, and the least rectangles around them.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "geometry/kernels/table.hpp"
#include "geometry/shapes/plane.hpp"
#include "runtime/buffer.hpp"
#include "runtime/dispatch.hpp"

namespace npuops {

using RotatedRow = std::array<double, 5>;

// Its memory serves one set of points after another.
class Hull {
 public:
  void assign(std::span<const Point> points);

  // With positive area, and no three on a line.
  std::span<const Point> corners() const { return {corners_.data(), size_}; }
  // Its width is the side nearest in direction to `wanted`. No points give zeros.
  RotatedRow least_rectangle(Point wanted, Angles angles) const;

 private:
  Index sort_outer(std::span<const Point> points);
  Point best_axis() const;

  const GeometryKernels& kernels_ = kernels<GeometryKernels>();
  Buffer<Row> outer_;
  std::vector<Point> sorted_, corners_;
  std::size_t size_ = 0;
};

}  // namespace npuops
