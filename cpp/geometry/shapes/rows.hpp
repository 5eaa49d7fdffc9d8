// Reading the caller's rows, and writing results.
#pragma once

#include <array>
#include <cstring>

#include "geometry/kernels/table.hpp"
#include "geometry/shapes/plane.hpp"

namespace npuops {

inline RowRange all_rows(const Boxes& boxes) { return {nullptr, 0, boxes.count}; }

inline RowRange slice(RowRange rows, Index begin, Index end) {
  return {rows.list != nullptr ? rows.list + begin : nullptr, rows.first + begin, end - begin};
}

inline Row row_at(RowRange rows, Index place) {
  return rows.list != nullptr ? rows.list[place] : static_cast<Row>(rows.first + place);
}

inline double value_at(const Boxes& boxes, Index row, int column) {
  const auto read = [&](auto value) -> double {
    const Index place = row * info_of(boxes.format).columns + column;
    std::memcpy(&value, static_cast<const char*>(boxes.data) + place * sizeof value, sizeof value);
    return value;
  };
  return boxes.wide ? read(0.0) : read(0.0F);
}

// Side k as it was written, which may be negative.
inline double side_at(const Boxes& boxes, Index row, int k) {
  const FormatInfo info = info_of(boxes.format);
  return value_at(boxes, row, info.first_side + k) -
         (info.by_far_corner ? value_at(boxes, row, k) : 0);
}

// The two columns from `column` on.
inline Point point_at(const Boxes& boxes, Index row, int column) {
  return {value_at(boxes, row, column), value_at(boxes, row, column + 1)};
}

// The lowest and highest z of a cuboid.
inline std::array<double, 2> z_range(const Boxes& boxes, Index row) {
  const double half = 0.5 * std::abs(side_at(boxes, row, 2));
  return {value_at(boxes, row, 2) - half, value_at(boxes, row, 2) + half};
}

inline double get(FloatInput values, Index place) {
  return values.wide ? static_cast<const double*>(values.data)[place]
                     : static_cast<const float*>(values.data)[place];
}

// Sets element `place` of `out`.
inline void put(FloatOutput out, Index place, double value) {
  if (out.wide) {
    static_cast<double*>(out.data)[place] = value;
  } else {
    static_cast<float*>(out.data)[place] = static_cast<float>(value);
  }
}

template <std::size_t kColumns>
void put_row(FloatOutput out, Index row, const std::array<double, kColumns>& values) {
  for (Index k = 0; k < std::ssize(values); ++k) put(out, row * std::ssize(values) + k, values[k]);
}

}  // namespace npuops
