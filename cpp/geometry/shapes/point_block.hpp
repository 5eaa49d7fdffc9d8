#pragma once

#include "geometry/shapes/rows.hpp"
#include "npuops/points.hpp"
#include "runtime/buffer.hpp"

namespace npuops {

// Throws unless the points have the columns that these shapes need. Returns how many those are.
int dimensions_for(const Boxes& shapes, const Points& points);

// Some points, as the kernels read them.
class PointBlock {
 public:
  PointBlock(const Points& points, int dimensions, Index room)
      : points_(points), dimensions_(dimensions), pitch_(room + kListSlack), values_(3 * pitch_) {}

  // Point k becomes row row_of(k).
  template <class RowOf>
  void assign(Index count, RowOf row_of) {
    for (int axis = 0; axis < dimensions_; ++axis) {
      double* column = &values_[axis * pitch_];
      for (Index k = 0; k < count; ++k)
        column[k] = get(points_.values, row_of(k) * points_.columns + axis);
      std::fill_n(column + count, kListSlack, NAN);
    }
  }

  PointColumns columns(Index first, Index count) const {
    return {&values_[first], &values_[pitch_ + first], &values_[2 * pitch_ + first], count};
  }

 private:
  const Points& points_;
  int dimensions_;
  Index pitch_;
  Buffer<double> values_;
};

}  // namespace npuops
