// What a loss adds to 1 - IoU for one pair, and its derivatives.
#pragma once

#include <span>

#include "geometry/hull.hpp"
#include "npuops/loss.hpp"

namespace npuops {

// One shape of the pair. Both are seen from the same place.
struct Body {
  std::span<const Point> corners;
  std::span<Point> slopes;  // by each corner; they are added to
  double size;
  Point axis{};                   // along the width, of a rectangle or a cuboid
  double floor = 0, ceiling = 0;  // of a cuboid
  double by_size = 0, by_floor = 0, by_ceiling = 0;
};

struct Penalty {
  double value, by_iou;
};

// Its memory serves one pair after another.
class Penalties {
 public:
  Penalties(Loss loss, ShapeKind kind) : loss_(loss), kind_(kind) {}

  Penalty of(double iou, Body& a, Body& b);

 private:
  Penalty generalized(double iou, Body& a, Body& b);
  double hull_area(const Body& a, const Body& b);

  Loss loss_;
  ShapeKind kind_;
  Hull hull_;
  std::vector<Point> points_;
  std::vector<Point> by_points_;  // the derivatives of the hull's area: by a's corners, then b's
};

}  // namespace npuops
