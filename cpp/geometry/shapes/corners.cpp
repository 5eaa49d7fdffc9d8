#include "geometry/shapes/corners.hpp"

namespace npuops {

Corners::Corners(const Boxes& boxes, RowRange rows) : boxes_(boxes), rows_(rows) {
  if (!are_written()) quads_.assign(boxes, rows);
}

std::array<Point, 4> Corners::operator[](Index place) const {
  if (boxes_.format == Format::Quad)
    return {written(place, 0), written(place, 1), written(place, 2), written(place, 3)};
  return are_written() ? from_edges(place) : prepared(place);
}

}  // namespace npuops
