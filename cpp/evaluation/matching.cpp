#include "evaluation/matching.hpp"

#include <algorithm>

#include "runtime/parallel.hpp"

namespace npuops {
namespace {

constexpr Index kFewPairs = 8;  // trying all of them costs less than a mispredicted early exit

Thresholds all_if(bool condition) { return -Thresholds{condition}; }

}  // namespace

Matching::Matching(const MatchingTask& task, const Similarities& similarities,
                   std::span<const double> thresholds)
    : task_(task),
      similarities_(similarities),
      all_(first_thresholds(std::ssize(thresholds))),
      met_(similarities.pairs.size()),
      matched_(met_.size()),
      states_(similarities.objects.size()),
      with_pairs_(similarities.detections.size()) {
  std::size_t count = 0;
  for (Row place = 0; place < similarities.detections.size(); ++place) {
    const Detection& detection = similarities.detections[place];
    with_pairs_[count] = place;
    count += detection.first_pair < detection.end_pair ? 1 : 0;
  }
  with_pairs_.resize(count);
  InterruptBudget budget;
  for (std::size_t t = 0; t < thresholds.size(); ++t) {
    const double least = task.rules.least_overlap(thresholds[t]);
    for (std::size_t k = 0; k < met_.size(); ++k)
      met_[k] |= Thresholds{similarities.pairs[k].similarity >= least} << t;
    budget.spend(std::ssize(met_));
  }
}

// One bit a threshold, because these branches are unpredictable.
Verdict Matching::take_best_free(const Detection& detection, Subset subset, Index& match) {
  Thresholds unmatched = all_;
  Thresholds true_positive = 0;
  const auto take = [&](Index pair, Thresholds allowed) {
    const Row place = similarities_.pairs[pair].object;
    const Similarities::Object& object = similarities_.objects[place];
    ObjectState& state = states_[place];
    const Thresholds taken = allowed & unmatched & met_[pair] & ~state.taken;
    state.taken |= taken & all_if(!object.is_crowd);
    matched_[pair] |= taken;
    unmatched &= ~taken;
    true_positive |= taken & all_if(state.must_be_found);
    const Index outcome = state.must_be_found ? Index{object.row} : kIgnored;
    match = (taken & 1) != 0 ? outcome : match;
  };
  if (detection.end_pair - detection.first_pair == 1) {
    take(detection.first_pair, all_);
  } else {
    const bool has_many = detection.end_pair - detection.first_pair > kFewPairs;
    for (const bool must_be_found : {true, false}) {  // those objects are taken before the others
      for (Index pair = detection.first_pair; pair < detection.end_pair; ++pair) {
        if (has_many && (met_[pair] & unmatched) == 0) break;  // later pairs are less similar still
        take(pair,
             all_if(states_[similarities_.pairs[pair].object].must_be_found == must_be_found));
      }
    }
  }
  const Thresholds false_positive = unmatched & all_if(subset.holds(detection.size));
  return {true_positive, true_positive | false_positive, detection.rank};
}

Verdict Matching::take_best(const Detection& detection, Index& match) {
  const Row place = similarities_.pairs[detection.first_pair].object;
  ObjectState& state = states_[place];
  const Thresholds met = met_[detection.first_pair];
  const Thresholds true_positive = state.must_be_found ? met & ~state.taken : 0;
  const Thresholds counted = state.must_be_found ? all_ : all_ & ~met;
  state.taken |= true_positive;
  if ((true_positive & 1) != 0) match = similarities_.objects[place].row;
  if ((counted & 1) == 0) match = kIgnored;
  return {true_positive, counted, detection.rank};
}

Index Matching::decide(Subset subset, std::span<Verdict> verdicts, Index* matches) {
  std::ranges::fill(matched_, 0);
  Index to_find = 0;
  for (std::size_t place = 0; place < states_.size(); ++place) {
    const Similarities::Object& object = similarities_.objects[place];
    states_[place] = {0, !object.is_ignored && subset.holds(object.size)};
    to_find += states_[place].must_be_found ? 1 : 0;
  }
  // Most detections resemble no object, and which they are is unpredictable.
  const bool goes_by_size = task_.rules.matcher == Matcher::BestFreeObject;
  for (std::size_t place = 0; place < verdicts.size(); ++place) {
    const Detection& detection = similarities_.detections[place];
    const bool counts =
        (detection.rank < task_.max_detections) & (!goes_by_size | subset.holds(detection.size));
    verdicts[place] = {0, all_ & all_if(counts), detection.rank};
    if (matches != nullptr)
      matches[place] = detection.rank < task_.max_detections ? kFalse : kIgnored;
  }
  InterruptBudget budget;
  for (const Row place : with_pairs_) {
    const Detection& detection = similarities_.detections[place];
    budget.spend(detection.end_pair - detection.first_pair);
    Index match = kFalse;
    verdicts[place] =
        goes_by_size ? take_best_free(detection, subset, match) : take_best(detection, match);
    if (matches != nullptr) matches[place] = match;
  }
  return to_find;
}

}  // namespace npuops
