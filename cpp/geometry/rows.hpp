// Reading the caller's rows, and writing results.
#pragma once

#include <cstring>

#include "geometry/kernels/table.hpp"
#include "geometry/plane.hpp"
#include "npuops/nms.hpp"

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
    const Index place = row * columns_of(boxes.format) + column;
    std::memcpy(&value, static_cast<const char*>(boxes.data) + place * sizeof value, sizeof value);
    return value;
  };
  return boxes.wide ? read(0.0) : read(0.0F);
}

// The two columns from `column` on.
inline Point point_at(const Boxes& boxes, Index row, int column) {
  return {value_at(boxes, row, column), value_at(boxes, row, column + 1)};
}

// Calls visit(pointer to the scores, in their own type).
template <class Visit>
void with_scores(const Detections& detections, Visit visit) {
  switch (detections.score_type) {
    case DType::Float32:
      return visit(static_cast<const float*>(detections.scores));
    case DType::Float64:
      return visit(static_cast<const double*>(detections.scores));
    case DType::Int64:
      return visit(static_cast<const std::int64_t*>(detections.scores));
    default:
      return visit(static_cast<const std::uint64_t*>(detections.scores));
  }
}

inline double score_at(const Detections& detections, Row row) {
  double score = 0;
  with_scores(detections, [&](const auto* scores) { score = static_cast<double>(scores[row]); });
  return score;
}

// Sets element `place` of `out`.
inline void put(FloatOutput out, Index place, double value) {
  if (out.wide) {
    static_cast<double*>(out.data)[place] = value;
  } else {
    static_cast<float*>(out.data)[place] = static_cast<float>(value);
  }
}

}  // namespace npuops
