#include "evaluation/accumulation.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "runtime/buffer.hpp"

namespace npuops {
namespace {

// Calls visit(t) for each threshold t in the set.
template <class Visit>
void for_each_threshold(Thresholds set, Visit visit) {
  for (; set != 0; set &= set - 1) visit(std::countr_zero(set));
}

// The fewest true positives whose recall, as a double, reaches the level.
Index true_positives_for(double level, Index objects) {
  const auto total = static_cast<double>(objects);
  Index count = std::max<Index>(static_cast<Index>(level * total) - 1, 1);
  while (static_cast<double>(count) / total < level) ++count;
  return count;
}

// `precisions` has the precision at each true positive; only there can it be the best from then on.
double average_precision(std::span<double> precisions, Index objects, std::optional<int> steps) {
  for (Index k = std::ssize(precisions) - 1; k > 0; --k)
    precisions[k - 1] = std::max(precisions[k - 1], precisions[k]);
  if (!steps)
    return std::accumulate(precisions.begin(), precisions.end(), 0.0) /
           static_cast<double>(objects);
  double sum = 0;
  for (int step = 0; step <= *steps; ++step) {
    // The levels round as NumPy's do in those tools: 3 * 0.1 is a little more than 3 of 10 objects.
    const Index count = true_positives_for(step * (1.0 / *steps), objects);
    if (count <= std::ssize(precisions)) sum += precisions[count - 1];
  }
  return sum / (*steps + 1);
}

std::string name_of(const SummaryRow& row, std::optional<Index> cap) {
  if (row.name != nullptr) return row.name;
  const bool is_new_name = cap && cap != 1 && cap != 10;
  return is_new_name ? "AR" + std::to_string(*cap) : "AR_all";
}

}  // namespace

void accumulate(std::span<const Verdict> verdicts, Index objects, const Rules& rules,
                std::span<ClassScore> scores) {
  struct Tally {
    Index true_positives, among_best_1, among_best_10, ignored;
  };
  Tally tallies[kThresholdsAPass] = {};
  const Thresholds all = first_thresholds(std::ssize(scores));
  const Index room = std::min(objects, std::ssize(verdicts));
  const Buffer<double> precisions(std::ssize(scores) * room + 1);
  Index seen = 0;
  for (const Verdict& verdict : verdicts) {
    if (verdict.counted == 0) continue;
    ++seen;
    for_each_threshold(all & ~verdict.counted, [&](int t) { ++tallies[t].ignored; });
    for_each_threshold(verdict.true_positive, [&](int t) {
      Tally& tally = tallies[t];
      precisions[t * room + tally.true_positives] =
          static_cast<double>(tally.true_positives + 1) / static_cast<double>(seen - tally.ignored);
      ++tally.true_positives;
      tally.among_best_1 += verdict.rank < 1 ? 1 : 0;
      tally.among_best_10 += verdict.rank < 10 ? 1 : 0;
    });
  }
  const auto recall = [&](Index found) {
    return static_cast<double>(found) / static_cast<double>(objects);
  };
  for (Index t = 0; t < std::ssize(scores); ++t) {
    const Tally& tally = tallies[t];
    const std::span own(&precisions[t * room], static_cast<std::size_t>(tally.true_positives));
    scores[t] = {average_precision(own, objects, rules.recall_steps), recall(tally.true_positives),
                 recall(tally.among_best_1), recall(tally.among_best_10)};
  }
}

void summarize(const Rules& rules, std::optional<Index> cap, Evaluation& result) {
  constexpr double kSameThreshold = 1e-6;
  const Index thresholds = std::ssize(result.thresholds);
  for (const SummaryRow& row : rules.summary) {
    double sum = 0;
    Index count = 0;
    for (Index first = row.subset * thresholds; first < std::ssize(result.scores);
         first += kSizeRanges * thresholds) {
      for (Index t = 0; t < thresholds; ++t) {
        const double value = result.scores[first + t].*row.field;
        const double distance = row.threshold ? result.thresholds[t] - *row.threshold : 0;
        if (std::isnan(value) || std::abs(distance) > kSameThreshold) continue;
        sum += value;
        ++count;
      }
    }
    result.summary.emplace_back(name_of(row, cap),
                                count > 0 ? sum / static_cast<double>(count) : -1);
  }
}

}  // namespace npuops
