// The third stage: from verdicts to precision and recall, and from those to the headline numbers.
#pragma once

#include "evaluation/matching.hpp"
#include "runtime/buffer.hpp"

namespace npuops {

// The precision at each true positive, for each threshold. Only there can it be the best from then
// on, so each has been raised to that.
class Curves {
 public:
  // Only the verdicts whose rank is below `cap` count.
  Curves(const Verdicts& verdicts, Index cap);

  std::span<const double> precisions(Index threshold) const {
    return {&precisions_[threshold * room_], static_cast<std::size_t>(counts_[threshold])};
  }
  // Of those true positives, among the verdicts.
  std::span<const Row> places(Index threshold) const {
    return {&places_[threshold * room_], static_cast<std::size_t>(counts_[threshold])};
  }
  // The first true positive at which the recall reaches this level. It may lie past the last.
  Index first_at(double recall) const;
  // The true positives among each image's best detection, and among its best ten.
  Index of_best_1(Index threshold) const { return of_best_1_[threshold]; }
  Index of_best_10(Index threshold) const { return of_best_10_[threshold]; }

 private:
  Index objects_, room_;
  Index counts_[kThresholdsAPass] = {};
  Index of_best_1_[kThresholdsAPass] = {}, of_best_10_[kThresholdsAPass] = {};
  Buffer<double> precisions_;
  Buffer<Row> places_;
};

// One score for each threshold of the verdicts. There must be objects.
void accumulate(const Verdicts& verdicts, const Rules& rules, ClassScore* scores);

// Fills in the summary from the scores.
void summarize(const Rules& rules, std::optional<Index> cap, Evaluation& result);

}  // namespace npuops
