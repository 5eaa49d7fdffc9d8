// Searches for several shapes at once. One search alone is a chain of short loops whose ends are
// mispredicted; a batch makes each of them long, and fills every lane of the overlap kernel.
#pragma once

#include <algorithm>
#include <span>

#include "index/shape_index.hpp"

namespace npuops {

class NeighbourBatch {
 public:
  NeighbourBatch(const ShapeIndex& index, const ShapeSet& queries, Criterion criterion)
      : index_(index), queries_(queries), criterion_(criterion) {}

  // For each k below `count`, which is 1 to kMaxBatch, finds the remaining shapes that
  // `admits(query(k), slot)` and that overlap shape query(k) beyond the criterion. Returns false in
  // a crowd, or if the index takes no batches.
  template <class Query, class Admits>
  bool find(Index count, Query query, Admits admits) {
    if (index_.tree().shared_frame == nullptr || index_.size() > kBatchSlotMask) return false;
    Row ones[kMaxBatch + kListSlack];
    for (Index k = 0; k < count; ++k) ones[k] = query(k);
    Row list[kRoom + kListSlack];
    const Index found = index_.kernels().search_batch(index_.tree(), queries_.shapes(), ones, count,
                                                      criterion_, slots_, list, kRoom);
    if (found < 0) return false;

    std::uint8_t places[kRoom];
    Index pairs = 0;
    for (Index k = 0; k < found; ++k) {
      const Row place = slots_[k] >> kBatchSlotBits;
      const Row slot = slots_[k] & kBatchSlotMask;
      places[pairs] = static_cast<std::uint8_t>(place);
      list[pairs] = ones[place];
      slots_[pairs] = slot;
      pairs += admits(ones[place], slot) ? 1 : 0;
    }
    if (pairs > 0)
      queries_.kernels().overlap_gathered(queries_.shapes(), list, index_.set().shapes(), slots_,
                                          pairs, criterion_.measure, overlaps_);
    keep_beyond_criterion(places, pairs, count);
    return true;
  }

  // What was found for query k.
  std::span<const Row> slots(Index k) const {
    return {slots_ + starts_[k], slots_ + starts_[k + 1]};
  }
  const double* overlaps(Index k) const { return overlaps_ + starts_[k]; }

 private:
  static constexpr Index kRoom = 1024;

  void keep_beyond_criterion(const std::uint8_t* places, Index pairs, Index count) {
    const Criterion criterion = criterion_;  // which no store can alias
    std::fill_n(starts_, kMaxBatch + 1, 0);
    Row kept = 0;
    for (Index k = 0; k < pairs; ++k) {
      const double overlap = overlaps_[k];
      slots_[kept] = slots_[k];
      overlaps_[kept] = overlap;
      kept += is_beyond(overlap, criterion) ? 1 : 0;
      starts_[places[k] + 1] = kept;
    }
    for (Index k = 0; k < count; ++k) starts_[k + 1] = std::max(starts_[k], starts_[k + 1]);
  }

  const ShapeIndex& index_;
  const ShapeSet& queries_;
  Criterion criterion_;
  Row starts_[kMaxBatch + 1];
  Row slots_[kRoom + kListSlack];
  double overlaps_[kRoom + kListSlack];
};

}  // namespace npuops
