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

  // Calls visit(place, corners) for each row, in a loop that is compiled for their format.
  template <class Visit>
  [[gnu::flatten]] void for_each(Visit visit) const {
    const auto loop = [&](auto corners_at) {
      for (Index place = 0; place < rows_.count; ++place) visit(place, corners_at(place));
    };
    if (boxes_.format == Format::Xyxy) return loop([&](Index k) { return from_edges(k); });
    if (!are_written()) return loop([&](Index k) { return prepared(k); });
    loop([&](Index k) { return (*this)[k]; });
  }

 private:
  bool are_written() const {
    const Format format = boxes_.format;
    return format == Format::Xyxy || format == Format::Quad || format == Format::Indirect;
  }
  Point written(Index place, int k) const { return point_at(boxes_, row_at(rows_, place), 2 * k); }
  std::array<Point, 4> from_edges(Index place) const {
    const auto [low, high] = bounds_of(std::array{written(place, 0), written(place, 1)});
    return {low, {high.x, low.y}, high, {low.x, high.y}};
  }
  std::array<Point, 4> prepared(Index place) const {
    const auto corner = [&](int k) { return quads_.origin(place) + quads_.corner(place, k); };
    return {corner(0), corner(1), corner(2), corner(3)};
  }

  const Boxes& boxes_;
  RowRange rows_;
  ShapeSet quads_{ShapeKind::Quad};
};

}  // namespace npuops
