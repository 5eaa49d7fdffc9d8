// The second stage: which object each detection of one class takes.
#pragma once

#include <span>
#include <vector>

#include "evaluation/similarities.hpp"

namespace npuops {

// Bit t stands for threshold t, so that one pass decides many.
using Thresholds = std::uint64_t;
inline constexpr Index kThresholdsAPass = 64;

inline Thresholds first_thresholds(Index count) {
  return ~Thresholds{0} >> (kThresholdsAPass - count);
}

struct Verdict {
  Thresholds true_positive;
  Thresholds counted;  // as a true or a false positive; elsewhere it is ignored
  Index rank;          // among the detections of its image
};

class Matching {
 public:
  // Takes at most kThresholdsAPass thresholds.
  Matching(const Task& task, const Similarities& similarities, std::span<const double> thresholds);

  // Gives a verdict for each detection, and returns how many objects there are to find.
  // `matches`, unless null, gets the match of each at the first threshold.
  Index decide(Subset subset, std::span<Verdict> verdicts, Index* matches);

 private:
  using Detection = Similarities::Detection;

  struct ObjectState {
    Thresholds taken;
    bool must_be_found;  // it is in the subset, and not ignored
  };

  Verdict take_best_free(const Detection& detection, Subset subset, Index& match);
  Verdict take_best(const Detection& detection, Index& match);

  const Task& task_;
  const Similarities& similarities_;
  Thresholds all_;
  std::vector<Thresholds> met_;  // by each pair
  std::vector<ObjectState> states_;
};

}  // namespace npuops
