#include "geometry/shape_set.hpp"

#include <algorithm>
#include <atomic>

#include "runtime/arithmetic.hpp"
#include "runtime/parallel.hpp"

namespace npuops {

ShapeKind common_kind(const Boxes& a, const Boxes& b) {
  if (a.format == BoxFormat::Cuboid && b.format == BoxFormat::Cuboid) return ShapeKind::Cuboid;
  const bool has_corners = a.format == BoxFormat::Corners || b.format == BoxFormat::Corners;
  return has_corners ? ShapeKind::Quad : ShapeKind::Rectangle;
}

bool ShapeSet::assign(const Boxes& boxes, RowRange rows) {
  // Room for a vector that starts at the last shape; an odd number of cache lines keeps the fields
  // in different cache sets.
  constexpr Index kLine = 8;
  constexpr Index kRowsATask = 512;
  const int fields = kShapeFields[static_cast<int>(kind_)];
  pitch_ = (divide_up(rows.count + kLine, kLine) | 1) * kLine;
  fields_.reserve(fields * pitch_);
  for (int field = 0; field < fields; ++field) {
    std::fill_n(&fields_[field * pitch_ + rows.count], kLine, 0.0);
  }
  std::atomic<bool> valid{true};
  parallel_blocks(rows.count, kRowsATask, 6, [&](Index begin, Index end) {
    if (kernels_.prepare(boxes, slice(rows, begin, end), {&fields_[begin], pitch_}) >= 0)
      valid = false;
  });
  return valid;
}

}  // namespace npuops
