// Lets one greedy pass search in batches, and on many threads.
//
// Which boxes overlap does not depend on what has been dropped, so the next boxes in rank can be
// searched at once, before it is known which of them are kept. That is wasted on those that are
// dropped meanwhile, so the window grows only while most of it gets used.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "index/neighbour_batch.hpp"

namespace npuops {

class Lookahead {
 public:
  // `ranked` is tagged with slots, and `settled` marks the slots that are kept or dropped so far.
  Lookahead(const ShapeIndex& index, Criterion criterion, std::span<const Keyed> ranked,
            const std::vector<std::uint8_t>& settled);

  // The slots that the box at this place overlaps beyond the criterion, if they are known; some may
  // be settled by now. Call it for each kept box, in order.
  std::optional<std::span<const Row>> neighbours_at(Index place) {
    if (--pause_ >= 0) return std::nullopt;
    return look_up(place);
  }

 private:
  static constexpr Row kMostNeighbours = NeighbourBatch::kReadable - 2;
  static constexpr Row kUnknown = kMostNeighbours + 1;

  struct Found {
    Row place;
    Row count;  // above kMostNeighbours when they are not known
    Row slots[kMostNeighbours];
  };

  std::optional<std::span<const Row>> look_up(Index place);
  void search_from(Index place, bool has_threads);
  bool search_together(std::span<Found> part) const;
  void search_each(std::span<Found> part) const;
  Row slot_of(const Found& found) const { return ranked_[found.place].tag; }

  const ShapeIndex& index_;
  Criterion criterion_;
  std::span<const Keyed> ranked_;
  const std::vector<std::uint8_t>& settled_;
  Buffer<Found> window_;
  Index size_ = 0, next_ = 0, used_ = 0;
  Index pause_;  // kept boxes to let by before searching again
  Index last_pause_ = 0;
};

}  // namespace npuops
