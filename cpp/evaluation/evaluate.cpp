#include "npuops/evaluate.hpp"

#include <algorithm>

#include "evaluation/accumulation.hpp"
#include "evaluation/run.hpp"
#include "runtime/ieee_mode.hpp"

namespace npuops {
namespace {

// The last two stages. `scores` is by subset, then threshold.
void score_class(const ScoringRun& run, const Similarities& similarities,
                 std::span<const Subset> subsets, ClassScore* scores, Index* matches) {
  const std::span<const double> thresholds = run.thresholds;
  for (Index first = 0; first < std::ssize(thresholds); first += kThresholdsAPass) {
    const Index count = std::min<Index>(kThresholdsAPass, std::ssize(thresholds) - first);
    match_subsets(run.task, similarities, subsets, thresholds.subspan(first, count),
                  first == 0 ? matches : nullptr, [&](const MatchedSubset& subset) {
                    ClassScore* own = scores + subset.number * std::ssize(thresholds) + first;
                    if (subset.verdicts.objects > 0) accumulate(subset.verdicts, run.rules, own);
                  });
  }
}

void write_best_similarities(const OneClass& own, std::span<double> by_row) {
  for (std::size_t place = 0; place < own.found.size(); ++place) {
    const Similarities::Detection& detection = own.similarities.detections[place];
    if (detection.first_pair < detection.end_pair)
      by_row[own.found[place].row] = own.similarities.pairs[detection.first_pair].similarity;
  }
}

}  // namespace

Evaluation evaluate(const Objects& found, Scores scores, const Objects& truth,
                    std::span<const bool> ignored, Index classes,
                    const EvaluationOptions& options) {
  const IeeeMode mode;
  const ScoringRun run({found, scores, truth, ignored, classes, options});
  Evaluation result;
  result.thresholds = run.thresholds;
  result.least_overlap = run.rules.least_overlap(run.thresholds[0]);
  const Index scores_a_class = kSizeRanges * std::ssize(run.thresholds);
  result.scores.assign(classes * scores_a_class, {NAN, NAN, NAN, NAN});
  if (!options.sigmas.empty()) result.keypoint_similarities.resize(found.boxes.count);
  const auto subsets = options.in_pixels ? run.rules.subsets : run.rules.subsets.first(1);
  // By class, since threads that wrote by row would share cache lines.
  const Buffer<Index> matches_in_order(found.boxes.count + 1);
  run.for_each_class([&](const OneClass& own) {
    score_class(run, own.similarities, subsets, &result.scores[own.label * scores_a_class],
                &matches_in_order[own.first_place]);
    if (!options.sigmas.empty()) write_best_similarities(own, result.keypoint_similarities);
  });
  result.matches.assign(found.boxes.count, kIgnored);
  result.order = run.order();
  for (Index k = 0; k < std::ssize(result.order); ++k)
    result.matches[result.order[k]] = matches_in_order[k];
  summarize(run.rules, options.max_detections, result);
  return result;
}

}  // namespace npuops
