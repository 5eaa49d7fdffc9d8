// The second stage: which object each detection of one class takes.
#pragma once

#include <span>
#include <vector>

#include "evaluation/similarities.hpp"

namespace npuops {

inline Thresholds first_thresholds(Index count) {
  return ~Thresholds{0} >> (kThresholdsAPass - count);
}

class Matching {
 public:
  // Takes at most kThresholdsAPass thresholds.
  Matching(const MatchingTask& task, const Similarities& similarities,
           std::span<const double> thresholds);

  // Gives a verdict for each detection, and returns how many objects there are to find.
  // `matches`, unless null, gets the match of each at the first threshold.
  Index decide(Subset subset, std::span<Verdict> verdicts, Index* matches);
  // After that, under Matcher::BestFreeObject: the thresholds at which each pair is a match.
  std::span<const Thresholds> matched_pairs() const { return matched_; }

 private:
  using Detection = Similarities::Detection;

  struct ObjectState {
    Thresholds taken;
    bool must_be_found;  // it is in the subset, and not ignored
  };

  Verdict take_best_free(const Detection& detection, Subset subset, Index& match);
  Verdict take_best(const Detection& detection, Index& match);

  const MatchingTask& task_;
  const Similarities& similarities_;
  Thresholds all_;
  std::vector<Thresholds> met_, matched_;  // by pair
  std::vector<ObjectState> states_;
  std::vector<Row> with_pairs_;  // the places of the detections that could match
};

}  // namespace npuops
