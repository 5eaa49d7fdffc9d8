#include "npuops/nms.hpp"

#include <algorithm>
#include <utility>

#include "detection/lookahead.hpp"
#include "detection/ranking.hpp"
#include "detection/suppress.hpp"
#include "index/label_groups.hpp"
#include "index/neighbours.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

// So few boxes are sorted in one round, since picking out the best would cost more than it saves.
constexpr Index kFewToRank = 96;

// With `max_output`, NMS first tries only the best boxes. These numbers decide how many, and so
// change the time and never the result.
constexpr Index kTriedPerOutput = 4;  // a guess at how many boxes a detector gives an object
constexpr Index kTriedBesides = 256;  // so that a small `max_output` seldom needs a second try
constexpr Index kTryGrowth = 8;       // so that all the failed tries cost little beside the last
constexpr Index kLeastTrySaving = 4;  // a try must be this many times smaller than the whole

// Builds the index over a group, and tags each item with its slot.
void build_index(const Boxes& boxes, std::span<Keyed> group, ShapeIndex& index) {
  const Index count = std::ssize(group);
  for (Row place = 0; place < count; ++place) group[place].tag = place;
  if (count <= kFewShapes) return index.assign(boxes, group);
  const Buffer<Keyed> by_place(count);
  const std::span<Keyed> layout(by_place.data(), group.size());
  std::copy(group.begin(), group.end(), layout.begin());
  sort_by_place(boxes, layout);
  for (Row slot = 0; slot < count; ++slot) group[layout[slot].tag].tag = slot;
  index.assign(boxes, layout);
}

// The greedy pass over groups, which share its memory.
class Suppressor {
 public:
  // `owners`, unless null, gets the owner of each row that is dropped.
  Suppressor(const Detections& detections, Criterion criterion, Index* owners)
      : detections_(detections),
        criterion_(criterion),
        owners_(owners),
        index_(common_kind(detections.boxes, detections.boxes)),
        neighbours_(index_, index_.set(), criterion) {}

  // Returns the front of the group, which now holds the best `limit` survivors, best first.
  std::span<Keyed> run(std::span<Keyed> group, Index limit) {
    if (group.size() == 1) return group;
    build_index(detections_.boxes, group, index_);
    set_score_keys(detections_.scores, group);
    settled_.assign(group.size(), 0);
    kept_.clear();
    kept_.reserve(std::min<Index>(std::ssize(group), limit));
    // The best boxes drop most of the others, which then need no sorting. So the group is ranked in
    // rounds: an eighth, then a third of what is left, and then the rest.
    std::span<Keyed> rest = group;
    ranked_.reserve(std::ssize(group) + 1);
    for (const Index share : {8, 3, 1}) {
      if (std::ssize(kept_) < limit)
        pass_over(take_best(rest, std::ssize(rest) > kFewToRank ? share : 1), limit);
      Index left = 0;
      for (const Keyed& item : rest) {
        const Index is_open = 1 - settled_[item.tag];
        rest[left] = item;
        left += is_open;
      }
      rest = rest.first(left);
    }
    std::copy(kept_.begin(), kept_.end(), group.begin());
    return group.first(kept_.size());
  }

 private:
  // About one in `share` of the items, sorted, and none worse than one that is left out.
  std::span<const Keyed> take_best(std::span<const Keyed> items, Index share) {
    constexpr Index kSample = 24;
    std::uint64_t cut = UINT64_MAX;
    if (share > 1) {
      std::uint64_t sample[kSample];
      for (Index k = 0; k < kSample; ++k) sample[k] = items[k * std::ssize(items) / kSample].key;
      std::nth_element(sample, sample + kSample / share - 1, sample + kSample);
      cut = sample[kSample / share - 1];
    }
    Keyed* const best = ranked_.data();
    std::size_t count = 0;
    for (const Keyed& item : items) {
      best[count] = item;
      count += item.key <= cut ? 1 : 0;
    }
    sort_by_key({best, count});
    return {best, count};
  }

  void pass_over(std::span<const Keyed> ranked, Index limit) {
    Lookahead lookahead(index_, criterion_, ranked, settled_);
    for (Index place = 0; place < std::ssize(ranked) && std::ssize(kept_) < limit; ++place) {
      const Keyed item = ranked[place];
      if (settled_[item.tag] != 0) continue;
      settle(item.tag);
      if (const auto slots = lookahead.neighbours_at(place)) {
        for (const Row slot : *slots) drop(slot, item.row);
      } else {
        neighbours_.for_each(item.tag, kAdmitAll,
                             [&](Row slot, double /*overlap*/) { drop(slot, item.row); });
      }
      kept_.push_back(item);
    }
  }

  void settle(Row slot) {
    settled_[slot] = 1;
    index_.remove(slot);
  }

  void drop(Row slot, Row owner) {
    if (settled_[slot] != 0) return;
    settle(slot);
    if (owners_ != nullptr) owners_[index_.row(slot)] = owner;
  }

  const Detections& detections_;
  Criterion criterion_;
  Index* owners_;

  ShapeIndex index_;
  Neighbours neighbours_;
  std::vector<std::uint8_t> settled_;  // by slot: kept or dropped
  Buffer<Keyed> ranked_;
  std::vector<Keyed> kept_;
};

std::vector<Index> suppress(const Detections& detections, RowRange rows, Criterion criterion,
                            Index limit, Index* owners) {
  const LabelGroups groups(rows, detections.labels);
  if (groups.size() == 1) {
    return rows_of<Index>(Suppressor(detections, criterion, owners).run(groups[0], limit));
  }
  std::vector<std::uint8_t> is_kept(detections.boxes.count);
  parallel_for(
      groups.size(),
      nanoseconds_for(rows.count * pair_cost(detections.boxes, detections.boxes), work::kDetection),
      [&](Index begin, Index end) {
        Suppressor suppressor(detections, criterion, owners);
        for (Index group = begin; group < end; ++group) {
          for (const Keyed& item : suppressor.run(groups[group], limit)) is_kept[item.row] = 1;
        }
      });
  return best_first(detections.scores, rows, is_kept, limit);
}

// About `wanted` rows, rising, each of which ranks above all the rest.
std::vector<Row> best_rows(Scores scores, RowRange rows, Index wanted) {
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
  set_score_keys(scores, items);
  std::nth_element(items.begin(), items.begin() + kCut, items.end(), ranks_above);
  const Keyed cut = items[kCut];

  std::vector<Row> best;
  for (Index first = 0; first < rows.count; first += kBlock) {
    items.resize(std::min(kBlock, rows.count - first));
    for (Index k = 0; k < std::ssize(items); ++k) items[k].row = row_at(rows, first + k);
    set_score_keys(scores, items);
    for (const Keyed& item : items) {
      if (ranks_above(item, cut)) best.push_back(item.row);
    }
  }
  return best;
}

}  // namespace

std::vector<Index> nms(const Detections& detections, const NmsOptions& options) {
  const IeeeMode mode;
  const Candidates candidates(detections, options, ScoresAre::Ranks);
  const RowRange rows = candidates.rows();
  const Index limit = candidates.limit();
  if (limit == 0) return {};
  // What the best boxes keep does not depend on the rest, so a few of them may be enough.
  for (Index wanted = kTriedPerOutput * limit + kTriedBesides;
       kLeastTrySaving * wanted < rows.count; wanted *= kTryGrowth) {
    const std::vector<Row> best = best_rows(detections.scores, rows, wanted);
    std::vector<Index> kept = suppress(detections, {best.data(), 0, std::ssize(best)},
                                       candidates.criterion(), limit, nullptr);
    if (std::ssize(kept) == limit) return kept;
  }
  return suppress(detections, rows, candidates.criterion(), limit, nullptr);
}

std::vector<Index> nms_groups(const Detections& detections, std::span<Index> owners,
                              const NmsOptions& options) {
  const IeeeMode mode;
  check_size("owners", std::ssize(owners), detections.boxes.count);
  return suppress_into_groups(detections, Candidates(detections, options, ScoresAre::Ranks),
                              owners.data());
}

std::vector<Index> suppress_into_groups(const Detections& detections, const Candidates& candidates,
                                        Index* owners) {
  const Index count = detections.boxes.count;
  std::fill_n(owners, count, -1);
  std::vector<Index> kept =
      suppress(detections, candidates.rows(), candidates.criterion(), count, owners);
  kept.resize(std::min<Index>(std::ssize(kept), candidates.limit()));
  for (const Index row : kept) owners[row] = row;
  for (Index row = 0; row < count; ++row) {
    if (owners[row] >= 0 && owners[owners[row]] < 0) owners[row] = -1;
  }
  return kept;
}

}  // namespace npuops
