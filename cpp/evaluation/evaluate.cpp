#include "npuops/evaluate.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "detection/candidates.hpp"
#include "evaluation/matching.hpp"
#include "runtime/arithmetic.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

constexpr double kDetectionNanoseconds = 100;  // by bench_nms; parallel_for decides by it
constexpr SizeRange kRanges[kSizeRanges] = {
    {0, HUGE_VAL}, {0, 32 * 32}, {32 * 32, 96 * 96}, {96 * 96, HUGE_VAL}};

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

// `precisions` has the precision at each hit; nowhere else can it be the best from there on.
double average_precision(std::span<double> precisions, Index objects, Protocol protocol) {
  for (Index k = std::ssize(precisions) - 1; k > 0; --k)
    precisions[k - 1] = std::max(precisions[k - 1], precisions[k]);
  const auto total = static_cast<double>(objects);
  if (protocol == Protocol::Voc)
    return std::accumulate(precisions.begin(), precisions.end(), 0.0) / total;
  // The levels round as NumPy's do in those tools: 3 * 0.1 is a little more than 3 of 10 objects.
  const int steps = protocol == Protocol::Dota ? 10 : 100;
  double sum = 0;
  std::size_t hit = 0;
  for (int step = 0; step <= steps; ++step) {
    const double level = step * (1.0 / steps);
    hit = std::max(hit, static_cast<std::size_t>(std::max(level * total - 2, 0.0)));
    while (static_cast<double>(hit + 1) / total < level) ++hit;
    if (hit < precisions.size()) sum += precisions[hit];
  }
  return sum / (steps + 1);
}

// One score for each threshold of the verdicts.
void score(std::span<const Verdict> verdicts, Index objects, Protocol protocol,
           std::span<ClassScore> scores) {
  const Thresholds all = ~Thresholds{0} >> (kThresholdsAPass - scores.size());
  const Index room = std::min(objects, std::ssize(verdicts));
  const Buffer<double> precisions(std::ssize(scores) * room + 1);
  struct Tally {
    Index hits, of_1, of_10, left_out;
  } tallies[kThresholdsAPass] = {};
  Index seen = 0;
  for (const Verdict& verdict : verdicts) {
    if (verdict.counted == 0) continue;
    ++seen;
    for (Thresholds bits = all & ~verdict.counted; bits != 0; bits &= bits - 1)
      ++tallies[std::countr_zero(bits)].left_out;
    for (Thresholds bits = verdict.hits; bits != 0; bits &= bits - 1) {
      const int t = std::countr_zero(bits);
      Tally& tally = tallies[t];
      precisions[t * room + tally.hits] =
          static_cast<double>(tally.hits + 1) / static_cast<double>(seen - tally.left_out);
      ++tally.hits;
      tally.of_1 += verdict.rank < 1 ? 1 : 0;
      tally.of_10 += verdict.rank < 10 ? 1 : 0;
    }
  }
  const auto share = [&](Index hits) {
    return static_cast<double>(hits) / static_cast<double>(objects);
  };
  for (Index t = 0; t < std::ssize(scores); ++t) {
    const Tally& tally = tallies[t];
    scores[t] = {average_precision({&precisions[t * room], static_cast<std::size_t>(tally.hits)},
                                   objects, protocol),
                 share(tally.hits), share(tally.of_1), share(tally.of_10)};
  }
}

std::vector<double> checked_thresholds(const EvaluationOptions& options) {
  constexpr double kLeastForCoco = 1e-9;  // at 0, shapes that lie apart would match
  const bool is_coco = options.protocol == Protocol::Coco;
  for (const double threshold : options.thresholds)
    check_in_range("one of iou_thresholds", threshold, is_coco ? kLeastForCoco : 0, 1);
  if (!options.thresholds.empty()) return options.thresholds;
  if (!is_coco) return {0.5};
  return {0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95};
}

void check(const Objects& objects) {
  check_size("images", std::ssize(objects.images), objects.boxes.count);
  check_size("classes", std::ssize(objects.classes), objects.boxes.count);
  if (!objects.areas.empty()) check_size("areas", std::ssize(objects.areas), objects.boxes.count);
  for (const double area : objects.areas) check_in_range("one of areas", area, 0, HUGE_VAL);
  validate(objects.boxes);
}

}  // namespace

Evaluation evaluate(const Objects& found, Scores scores, const Objects& truth,
                    std::span<const bool> ignored, Index classes,
                    const EvaluationOptions& options) {
  const IeeeMode mode;
  check_choice("protocol", options.protocol, Protocol::Coco);
  check_in_range("classes", static_cast<double>(classes), 0, kMaxBoxes);
  check_in_range("max_detections", static_cast<double>(options.max_detections.value_or(1)), 1,
                 HUGE_VAL);
  common_kind(found.boxes, truth.boxes);
  check(found);
  check(truth);
  check_size("scores", scores.size, found.boxes.count);
  check_ranks(scores);
  if (!ignored.empty()) check_size("ignored", std::ssize(ignored), truth.boxes.count);

  Evaluation result{checked_thresholds(options), {}, std::vector(found.boxes.count, kIgnored), {}};
  const std::span<const double> thresholds = result.thresholds;
  const bool is_coco = options.protocol == Protocol::Coco;
  const Task task{
      found,
      scores,
      truth,
      ignored,
      is_coco,
      is_coco ? options.max_detections.value_or(kMaxBoxes) : kMaxBoxes,
      std::max(*std::min_element(thresholds.begin(), thresholds.end()) - 2 * kTieMargin, 0.0)};
  const ClassGroups found_rows(found, classes);
  const ClassGroups true_rows(truth, classes);
  result.scores.assign(classes * kSizeRanges * thresholds.size(), {NAN, NAN, NAN, NAN});

  const Buffer<Index> matches_in_order(found.boxes.count +
                                       1);  // or threads would share cache lines
  const auto score_class = [&](Index label) {
    Matching matching(task, found_rows[label], true_rows[label]);
    std::vector<Verdict> verdicts(found_rows[label].size());
    for (Index first = 0; first < std::ssize(thresholds); first += kThresholdsAPass) {
      const auto some =
          thresholds.subspan(first, std::min(kThresholdsAPass, std::ssize(thresholds) - first));
      matching.set_thresholds(some);
      for (int range = 0; range < (is_coco ? kSizeRanges : 1); ++range) {
        Index* matches =
            range == 0 && first == 0 ? &matches_in_order[found_rows.start(label)] : nullptr;
        const Index objects = matching.decide(kRanges[range], verdicts, matches);
        const Index place = (label * kSizeRanges + range) * std::ssize(thresholds) + first;
        if (objects > 0)
          score(verdicts, objects, options.protocol, {&result.scores[place], some.size()});
      }
    }
  };
  const double nanoseconds = nanoseconds_for(
      found.boxes.count * pair_cost(found.boxes, truth.boxes), kDetectionNanoseconds);
  parallel_for(classes, nanoseconds, [&](Index begin, Index end) {
    for (Index label = begin; label < end; ++label) score_class(label);
  });
  result.order = rows_of<Index>(found_rows.all());
  for (Index k = 0; k < std::ssize(result.order); ++k)
    result.matches[result.order[k]] = matches_in_order[k];
  return result;
}

}  // namespace npuops
