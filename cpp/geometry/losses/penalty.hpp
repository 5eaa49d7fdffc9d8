// What a loss adds to 1 - IoU for one pair that is not upright, and its derivatives.
#pragma once

#include <span>

#include "geometry/polygons/hull.hpp"
#include "npuops/loss.hpp"

namespace npuops {

// One shape of the pair, with the derivatives by it. The corners of both have the same origin.
struct LossShape {
  std::span<const Point> corners;
  std::span<Point> slopes;  // the derivatives by each corner, which a penalty adds to
  double size;
  Point axis{};                   // along the width, of a rectangle or a cuboid
  double floor = 0, ceiling = 0;  // of a cuboid
  // Of a box: where its width and its height point if they are 0, and else zeros. Corners that
  // such a side joins are told apart by the way they would move if it grew.
  Point collapsed_width{}, collapsed_height{};
  double by_size = 0, by_floor = 0, by_ceiling = 0;
};

// Fills in the collapsed sides of the box in this row, from its four corners.
void find_collapsed_sides(const Boxes& boxes, Index row, LossShape& box);

struct Penalty {
  double value, by_iou;
};

// Its memory serves one pair after another.
class Penalties {
 public:
  Penalties(Loss loss, ShapeKind kind) : loss_(loss), kind_(kind) {}

  Penalty of(double iou, LossShape& a, LossShape& b);

 private:
  Penalty generalized(double iou, LossShape& a, LossShape& b);
  double hull_area(const LossShape& a, const LossShape& b);

  Loss loss_;
  ShapeKind kind_;
  Hull hull_;
  std::vector<Point> points_;
  std::vector<Point> by_points_;  // the derivatives of the hull's area: by a's corners, then b's
  std::vector<std::size_t> tied_;
};

}  // namespace npuops
