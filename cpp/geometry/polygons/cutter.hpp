// From a polygon's rings to its edges, bounds and area.
#pragma once

#include "geometry/polygons/rings.hpp"
#include "geometry/polygons/winding.hpp"

namespace npuops {

struct CutPolygon {
  Bounds bounds{{0, 0}, {0, 0}};
  double area = 0;  // NaN for a bad polygon
  // Offsets from the origin, with the inside on their left. They last until the next polygon.
  Point origin{};
  std::span<const Edge> edges{};
};

// Its memory serves one polygon after another.
class PolygonCutter {
 public:
  explicit PolygonCutter(const Rings& rings) : rings_(rings) {}

  // Throws past kMaxCrossings.
  CutPolygon cut(Index polygon);

 private:
  void find_edges(Index polygon);

  const Rings& rings_;
  WindingTest winding_test_;
  std::vector<Point> points_;
  std::vector<std::span<const Point>> closed_;
  std::vector<Edge> edges_;
};

// For `parallel_for`.
double cutting_nanoseconds(const Rings& rings);

// Throws for the first polygon with more than kMaxCorners.
void check_corner_counts(const Rings& rings);

// Throws a message that calls this bad polygon `label`, and says what is wrong with it.
[[noreturn]] void refuse_polygon(const Rings& rings, Index polygon, const std::string& label);

}  // namespace npuops
