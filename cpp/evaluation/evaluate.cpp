#include "npuops/evaluate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "detection/candidates.hpp"
#include "evaluation/accumulation.hpp"
#include "geometry/shapes/kinds.hpp"
#include "runtime/buffer.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

// The rows of each class, rising.
class ClassGroups {
 public:
  ClassGroups(const Objects& objects, Index classes)
      : items_(objects.boxes.count + 1), starts_(classes + 1) {
    for (const Index label : objects.classes) {
      if (label >= classes)
        fail("a class is " + std::to_string(label) + "; expected one below " +
             std::to_string(classes) + ".");
      if (label >= 0) ++starts_[label + 1];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    std::vector<Index> next = starts_;
    for (Row row = 0; row < objects.classes.size(); ++row) {
      if (objects.classes[row] >= 0) items_[next[objects.classes[row]]++] = {0, row, 0};
    }
  }

  std::span<Keyed> operator[](Index label) const {
    return all().subspan(starts_[label], starts_[label + 1] - starts_[label]);
  }
  Index start(Index label) const { return starts_[label]; }
  std::span<Keyed> all() const { return {items_.data(), static_cast<std::size_t>(starts_.back())}; }

 private:
  Buffer<Keyed> items_;
  std::vector<Index> starts_;
};

std::vector<double> checked_thresholds(const Rules& rules, std::span<const double> given) {
  // If a threshold itself is a match, then at 0 shapes that lie apart would match.
  const double least = rules.ties.threshold_matches ? 1e-9 : 0;
  for (const double threshold : given) check_in_range("one of iou_thresholds", threshold, least, 1);
  const std::span<const double> thresholds = given.empty() ? rules.thresholds : given;
  return {thresholds.begin(), thresholds.end()};
}

void check(const Objects& objects) {
  check_size("images", std::ssize(objects.images), objects.boxes.count);
  check_size("classes", std::ssize(objects.classes), objects.boxes.count);
  if (!objects.areas.empty()) check_size("areas", std::ssize(objects.areas), objects.boxes.count);
  for (const double area : objects.areas) check_in_range("one of areas", area, 0, HUGE_VAL);
  validate(objects.boxes);
}

// The three stages, for one class. `scores` is by subset, then threshold.
void score_class(const Task& task, std::span<Keyed> found, std::span<Keyed> truth,
                 std::span<const Subset> subsets, std::span<const double> thresholds,
                 ClassScore* scores, Index* matches) {
  const Similarities similarities = similarities_of(task, found, truth);
  std::vector<Verdict> verdicts(found.size());
  for (Index first = 0; first < std::ssize(thresholds); first += kThresholdsAPass) {
    const Index count = std::min(kThresholdsAPass, std::ssize(thresholds) - first);
    Matching matching(task, similarities, thresholds.subspan(first, count));
    for (Index k = 0; k < std::ssize(subsets); ++k) {
      const Index objects =
          matching.decide(subsets[k], verdicts, k == 0 && first == 0 ? matches : nullptr);
      ClassScore* own = scores + k * std::ssize(thresholds) + first;
      if (objects > 0) accumulate(verdicts, objects, task.rules, {own, own + count});
    }
  }
}

}  // namespace

Evaluation evaluate(const Objects& found, Scores scores, const Objects& truth,
                    std::span<const bool> ignored, Index classes,
                    const EvaluationOptions& options) {
  const IeeeMode mode;
  const Rules& rules = rules_of(options.protocol);
  check_in_range("classes", static_cast<double>(classes), 0, kMaxBoxes);
  check_in_range("max_detections", static_cast<double>(options.max_detections.value_or(1)), 1,
                 HUGE_VAL);
  common_kind(found.boxes, truth.boxes);
  check(found);
  check(truth);
  check_size("scores", scores.size, found.boxes.count);
  check_ranks(scores);
  if (!ignored.empty()) check_size("ignored", std::ssize(ignored), truth.boxes.count);

  Evaluation result;
  result.thresholds = checked_thresholds(rules, options.thresholds);
  result.least_overlap = rules.least_overlap(result.thresholds[0]);
  const Index scores_a_class = kSizeRanges * std::ssize(result.thresholds);
  result.scores.assign(classes * scores_a_class, {NAN, NAN, NAN, NAN});
  const double lowest = *std::min_element(result.thresholds.begin(), result.thresholds.end());
  const Task task{
      .found = found,
      .scores = scores,
      .truth = truth,
      .ignored = ignored,
      .rules = rules,
      .max_detections = rules.has_cap ? options.max_detections.value_or(kMaxBoxes) : kMaxBoxes,
      .least_similarity = std::max(lowest - 2 * kTieMargin, 0.0)};
  const std::span<const Subset> subsets =
      options.in_pixels ? rules.subsets : rules.subsets.first(1);
  const ClassGroups found_rows(found, classes);
  const ClassGroups true_rows(truth, classes);
  // By class, since threads that wrote by row would share cache lines.
  const Buffer<Index> matches_in_order(found.boxes.count + 1);
  const double nanoseconds =
      nanoseconds_for(found.boxes.count * pair_cost(found.boxes, truth.boxes), work::kDetection);
  parallel_for(classes, nanoseconds, [&](Index begin, Index end) {
    for (Index label = begin; label < end; ++label) {
      score_class(task, found_rows[label], true_rows[label], subsets, result.thresholds,
                  &result.scores[label * scores_a_class],
                  &matches_in_order[found_rows.start(label)]);
    }
  });
  result.matches.assign(found.boxes.count, kIgnored);
  result.order = rows_of<Index>(found_rows.all());
  for (Index k = 0; k < std::ssize(result.order); ++k)
    result.matches[result.order[k]] = matches_in_order[k];
  summarize(rules, options.max_detections, result);
  return result;
}

}  // namespace npuops
