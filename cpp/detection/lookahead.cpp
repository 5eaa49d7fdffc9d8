#include "detection/lookahead.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <functional>

#include "index/neighbours.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

constexpr Index kLeastBoxesForThreads = 8192;  // a smaller pass ends before they would pay
// How many boxes are searched ahead. More keep threads busy, but waste more if they are dropped.
constexpr Index kLeastWindow = 16;
constexpr Index kMostWindow = 1024;
// After a window that was mostly wasted, so many kept boxes are searched one by one. The pause
// grows each time, so that a scene which never gains wastes only a few windows.
constexpr Index kLeastPause = 64;
constexpr Index kPauseGrowth = 4;
constexpr Index kPrefetchDistance = 2;

}  // namespace

Lookahead::Lookahead(const ShapeIndex& index, Criterion criterion, std::span<const Keyed> ranked,
                     const std::vector<std::uint8_t>& settled)
    : index_(index),
      criterion_(criterion),
      ranked_(ranked),
      settled_(settled),
      pause_(index.size() > kFewShapes ? 0 : kMaxBoxes) {}

std::optional<std::span<const Row>> Lookahead::look_up(Index place) {
  while (next_ < size_ && window_[next_].place < place) ++next_;
  if (next_ == size_) {
    if (2 * used_ < size_) {  // duplicates are next to each other in rank, or the scene is crowded
      pause_ = last_pause_ = kPauseGrowth * last_pause_ + kLeastPause;
      size_ = next_ = used_ = 0;
      return std::nullopt;
    }
    const bool has_threads = index_.size() >= kLeastBoxesForThreads && has_free_threads();
    // An overlap of indirect shapes costs too much to risk wasting one, unless threads are idle.
    if (!has_threads && index_.set().kind() == ShapeKind::Indirect) {
      pause_ = kMostWindow;
      size_ = next_ = used_ = 0;
      return std::nullopt;
    }
    search_from(place, has_threads);
  }
  const Found& found = window_[next_];
  if (found.count > kMostNeighbours) return std::nullopt;
  ++used_;
  return std::span(found.slots, found.count);
}

void Lookahead::search_from(Index place, bool has_threads) {
  const Index most = has_threads ? kMostWindow : kMaxBatch;
  const bool was_well_used = 10 * used_ >= 9 * size_;
  const Index wanted = std::clamp(was_well_used ? 2 * size_ : size_ / 2, kLeastWindow, most);
  window_.reserve(most);
  window_[0].place = static_cast<Row>(place);
  for (size_ = 1, ++place; place < std::ssize(ranked_) && size_ < wanted; ++place) {
    window_[size_].place = static_cast<Row>(place);
    size_ += settled_[ranked_[place].tag] == 0 ? 1 : 0;
  }
  next_ = used_ = 0;
  check_interrupt();

  std::atomic<bool> is_crowded{false};
  parallel_blocks(size_, kMaxBatch, work::kSearch, [&](Index begin, Index end) {
    const std::span<Found> part(&window_[begin], end - begin);
    if (!is_crowded && search_together(part)) return;
    is_crowded = true;
    for (Found& found : part) found.count = kUnknown;
    if (has_threads) search_each(part);
  });
}

bool Lookahead::search_together(std::span<Found> part) const {
  NeighbourBatch batch(index_, index_.set(), criterion_);
  const auto query = [&](Index k) { return slot_of(part[k]); };
  if (!batch.find(std::ssize(part), query, std::not_equal_to<>{})) return false;
  for (Index k = 0; k < std::ssize(part); ++k) {
    part[k].count = static_cast<Row>(batch.slots(k).size());
    // A copy of fixed length has no loop to mispredict.
    std::memcpy(part[k].slots, batch.slots(k).data(), sizeof part[k].slots);
  }
  return true;
}

void Lookahead::search_each(std::span<Found> part) const {
  const Neighbours neighbours(index_, index_.set(), criterion_);
  for (Index k = 0; k < std::ssize(part); ++k) {
    if (k + kPrefetchDistance < std::ssize(part))
      index_.prefetch(slot_of(part[k + kPrefetchDistance]));
    Found& found = part[k];
    const Row own = slot_of(found);
    Row count = 0;
    const auto add = [&](Row slot, double /*overlap*/) {
      if (count < kMostNeighbours) found.slots[count] = slot;
      ++count;
    };
    if (neighbours.for_each_if_few(own, [own](Row slot) { return slot != own; }, add))
      found.count = count;
  }
}

}  // namespace npuops
