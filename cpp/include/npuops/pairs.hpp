// The sparse overlaps of two sets, in memory linear in boxes plus pairs.
#pragma once

#include <vector>

#include "npuops/boxes.hpp"

namespace npuops {

struct LabelledBoxes {
  Boxes boxes;
  const Index* labels;  // only boxes of one label meet; null in both sets or in neither
};

class OverlappingPairs {
 public:
  // Finds the pairs that exceed the criterion. With a null `b`, those within `a` that have i < j.
  OverlappingPairs(const LabelledBoxes& a, const LabelledBoxes* b, Criterion criterion);

  Index size() const { return starts_.back(); }
  // Sorted by i, then by j.
  void write(Index* i, Index* j, FloatOutput overlaps) const;

  struct Pair {
    Row i, j;
    double overlap;
  };

 private:
  std::vector<std::vector<Pair>> batches_;  // the pairs of one i stand together, in one batch
  std::vector<Index> starts_;               // of each i in the output
};

}  // namespace npuops
