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

// In all of these the first shape of the criterion's measure is the one that is kept.

// The best `max_output` rows that no kept box overlaps by more than the threshold, best first.
std::vector<Row> nms(const Detections& detections, Criterion criterion, Index max_output);

// As `nms`, and gives each row its owner: itself if kept, the best kept box that dropped it, or -1
// if it took no part or `max_output` left its owner out.
std::vector<Row> nms_groups(const Detections& detections, Criterion criterion, Index max_output,
                            Index* owners);

// The rest take scores as weights, which must be finite and not negative.

struct Merged {
  std::vector<Row> kept;
  std::vector<double> boxes;  // a row for each kept box, in the form of that box
};

// The weighted mean of each group of `nms_groups`. Takes rectangles or corners.
Merged merge_boxes(const Detections& detections, Criterion criterion, Index max_output);

// An overlap beyond the criterion multiplies the score by exp(-overlap^2 / sigma), or with `linear`
// by 1 - overlap. A box whose score falls below `least_score` is dropped.
struct Decay {
  bool linear;
  double sigma;
  double least_score;
};

struct Rescored {
  std::vector<Row> kept;  // best first
  std::vector<double> scores;
};

Rescored soft_nms(const Detections& detections, Criterion criterion, Decay decay, Index max_output);

}  // namespace npuops
