#include "npuops/nms.hpp"

#include <algorithm>
#include <utility>

#include "ops/arithmetic.hpp"
#include "ops/ranking.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

// One thread's greedy pass over groups, which share its memory.
class Suppressor {
 public:
  Suppressor(const Detections& detections, Criterion criterion, const BoxKernels& kernels)
      : detections_(detections),
        criterion_(criterion),
        kernels_(kernels),
        index_(common_kind(detections.boxes, detections.boxes), kernels) {}

  // Returns the front of the group, which now holds the best `limit` survivors, best first.
  std::span<Keyed> run(std::span<Keyed> group, Index limit) {
    if (group.size() == 1) return group;
    rank_and_index(detections_, group, index_, kernels_);
    dropped_.assign(group.size(), 0);
    Index kept = 0;
    for (const Keyed item : group) {
      if (dropped_[item.tag] != 0) continue;
      group[kept++] = item;
      if (kept == limit) break;
      index_.remove(item.tag);
      const auto drop = [&](Row slot, double /*overlap*/) {
        dropped_[slot] = 1;
        index_.remove(slot);
      };
      budget_.spend(
          neighbours_.for_each(
              index_, index_.set(), item.tag, criterion_, [](Row /*slot*/) { return true; }, drop) +
          kFanOut);
    }
    return group.first(kept);
  }

 private:
  const Detections& detections_;
  Criterion criterion_;
  const BoxKernels& kernels_;
  ShapeIndex index_;
  Neighbours neighbours_;
  std::vector<std::uint8_t> dropped_;
  InterruptBudget budget_;
};

std::vector<Row> rows_of(std::span<const Keyed> items) {
  std::vector<Row> rows(items.size());
  std::transform(items.begin(), items.end(), rows.begin(), [](Keyed item) { return item.row; });
  return rows;
}

std::vector<Row> suppress(const Detections& detections, RowRange rows, Criterion criterion,
                          Index limit) {
  const BoxKernels& table = kernels().boxes;
  const LabelGroups groups(rows, detections.labels);
  if (groups.size() == 1)
    return rows_of(Suppressor(detections, criterion, table).run(groups[0], limit));

  std::vector<std::uint8_t> is_kept(detections.boxes.count);
  parallel_for(groups.size(), nanoseconds_for(rows.count, 80), [&](Index begin, Index end) {
    Suppressor suppressor(detections, criterion, table);
    for (Index group = begin; group < end; ++group) {
      for (const Keyed& item : suppressor.run(groups[group], limit)) is_kept[item.row] = 1;
    }
  });
  const Buffer<Keyed> items(rows.count + 1);
  Index count = 0;
  for (Index place = 0; place < rows.count; ++place) {
    items[count].row = row_at(rows, place);
    count += is_kept[items[count].row];
  }
  const std::span<Keyed> kept(items.data(), count);
  set_score_keys(detections, kept);
  sort_by_key(kept, Buffer<Keyed>(count).data());
  return rows_of(kept.first(std::min(count, limit)));
}

// About `wanted` rows, rising, each of which ranks above all the rest.
std::vector<Row> best_rows(const Detections& detections, RowRange rows, Index wanted) {
  constexpr Index kBlock = 1024;
  const auto ranks_above = [](Keyed a, Keyed b) {
    return std::pair(a.key, a.row) < std::pair(b.key, b.row);
  };
  // A sample in which the cut falls at the 16th best.
  constexpr Index kCut = 16;
  std::vector<Keyed> items(std::min(rows.count / wanted * kCut, rows.count));
  for (Index k = 0; k < std::ssize(items); ++k) {
    items[k].row = row_at(rows, k * rows.count / std::ssize(items));
  }
  set_score_keys(detections, items);
  std::nth_element(items.begin(), items.begin() + kCut, items.end(), ranks_above);
  const Keyed cut = items[kCut];

  std::vector<Row> best;
  for (Index first = 0; first < rows.count; first += kBlock) {
    items.resize(std::min(kBlock, rows.count - first));
    for (Index k = 0; k < std::ssize(items); ++k) items[k].row = row_at(rows, first + k);
    set_score_keys(detections, items);
    for (const Keyed& item : items) {
      if (ranks_above(item, cut)) best.push_back(item.row);
    }
  }
  return best;
}

}  // namespace

std::vector<Row> nms(const Detections& detections, Criterion criterion, Index max_output) {
  const IeeeMode mode;
  const Entrants entrants(detections);
  const RowRange rows = entrants.rows();
  const Index limit = std::min(max_output, rows.count);
  if (limit == 0) return {};
  // What the best boxes keep does not depend on the rest, so a few of them may be enough.
  for (Index wanted = 4 * limit + 256; 4 * wanted < rows.count; wanted *= 8) {
    const std::vector<Row> best = best_rows(detections, rows, wanted);
    std::vector<Row> kept =
        suppress(detections, {best.data(), 0, std::ssize(best)}, criterion, limit);
    if (std::ssize(kept) == limit) return kept;
  }
  return suppress(detections, rows, criterion, limit);
}

}  // namespace npuops
