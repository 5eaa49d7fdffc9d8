// Non-maximum suppression: exact, greedy, and linear in memory.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "npuops/boxes.hpp"

namespace npuops {

// Boxes go by falling score, and equal scores by rising row. A NaN score is an error.
struct Detections {
  Boxes boxes;
  const void* scores;   // contiguous and aligned, one a box
  DType score_type;     // Float32, Float64, Int64 or UInt64
  const Index* labels;  // only boxes of one label meet; null gives all the same label
  std::optional<std::span<const Index>> rows;  // rising; the other rows are never read
};

// The first shape of `measure` is the one that is kept.
struct Criterion {
  Measure measure;
  double threshold;
};

// The best `max_output` rows that no kept box overlaps by more than the threshold, best first.
std::vector<Row> nms(const Detections& detections, Criterion criterion, Index max_output);

}  // namespace npuops
