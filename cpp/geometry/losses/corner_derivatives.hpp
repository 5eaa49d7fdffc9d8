// The derivatives by the corners of one shape that meets polygons. It takes time in proportion to
// its corners, times those of both shapes.
#pragma once

#include <vector>

#include "geometry/shapes/shape_set.hpp"

namespace npuops {

class CornerDerivatives {
 public:
  // The row's corners, as seen from `viewpoint`.
  CornerDerivatives(const Boxes& boxes, Index row, Point viewpoint);

  // Adds the derivatives of by_shared * (its area within that shape of `others`) + by_size * (its
  // own area).
  void add_slopes(const ShapeSet& others, Index shape, double by_shared, double by_size);
  // As derivatives by what the caller wrote.
  void write(FloatOutput out) const;

  std::vector<Point> corners;
  std::vector<Point> slopes;  // the derivatives by each corner

 private:
  // A part of the edge from one corner to the next, as shares of it.
  struct Piece {
    Index from, to;
    double begin, end;
    double sign;  // 1 if the inside is on its left
  };

  void cut_edges();

  const Boxes& boxes_;
  Index row_;
  Point viewpoint_;
  std::vector<Index> next_;  // of each corner, along its ring
  std::vector<Piece> pieces_;
};

}  // namespace npuops
