#include "geometry/shapes/corners.hpp"

namespace npuops {
namespace {

bool holds_corners(Format format) {
  return format == Format::Xyxy || format == Format::Quad || format == Format::Indirect;
}

}  // namespace

Corners::Corners(const Boxes& boxes, RowRange rows) : boxes_(boxes), rows_(rows) {
  if (!holds_corners(boxes.format)) quads_.assign(boxes, rows);
}

std::array<Point, 4> Corners::operator[](Index place) const {
  const auto given = [&](int k) { return point_at(boxes_, row_at(rows_, place), 2 * k); };
  if (boxes_.format == Format::Quad) return {given(0), given(1), given(2), given(3)};
  if (holds_corners(boxes_.format)) {
    const auto [low, high] = bounds_of(std::array{given(0), given(1)});
    return {low, {high.x, low.y}, high, {low.x, high.y}};
  }
  const auto corner = [&](int k) { return quads_.origin(place) + quads_.corner(place, k); };
  return {corner(0), corner(1), corner(2), corner(3)};
}

}  // namespace npuops
