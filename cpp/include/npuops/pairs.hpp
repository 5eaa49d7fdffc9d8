// Searches by place, in memory linear in their input and their answer.
#pragma once

#include <vector>

#include "npuops/points.hpp"

namespace npuops {

struct LabelledBoxes {
  Boxes boxes;
  std::span<const Index> labels{};  // only boxes of one label meet; empty in both sets or neither
};

struct PairOptions {
  double threshold = 0;
  Mode mode = Mode::Iou;
};

// The pairs whose overlap exceeds the threshold.
class NPUOPS_API OverlappingPairs {
 public:
  OverlappingPairs(const LabelledBoxes& a, const LabelledBoxes& b, PairOptions options = {});
  // Within one set: each pair once, with i < j. Under Mode::Iof, where order matters, all i != j.
  explicit OverlappingPairs(const LabelledBoxes& a, PairOptions options = {});

  Index size() const { return starts_.back(); }
  // Sorted by i, then by j.
  void write(std::span<Index> i, std::span<Index> j, FloatOutput overlaps) const;

  struct Pair {
    std::uint32_t i, j;
    double overlap;
  };

 private:
  void find(const LabelledBoxes& a, const LabelledBoxes* b, PairOptions options);

  std::vector<std::vector<Pair>> batches_;  // the pairs of one i stand together, in one batch
  std::vector<Index> starts_;               // of each i in the output
};

// For each point the lowest row that holds it, or -1. Neither set may have leading axes.
NPUOPS_API void locate_points(const Points& points, const Boxes& shapes, std::span<Index> holders);

}  // namespace npuops
