#include "detection/lookahead.hpp"

#include <algorithm>

#include "index/neighbours.hpp"
#include "runtime/arithmetic.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

constexpr Index kLeastBoxes = 8192;  // a smaller pass ends before threads would pay
constexpr Index kLeastWindow = 64;
constexpr Index kMostWindow = 1024;
constexpr Index kPrefetchDistance = 2;
constexpr double kSearchNanoseconds = 400;  // a kept box, by bench_nms

}  // namespace

Lookahead::Lookahead(const ShapeIndex& index, Criterion criterion, std::span<const Keyed> ranked,
                     const std::vector<std::uint8_t>& settled)
    : index_(index),
      criterion_(criterion),
      ranked_(ranked),
      settled_(settled),
      pause_(index.size() >= kLeastBoxes ? kLeastWindow : kMaxBoxes) {}

std::optional<std::span<const Row>> Lookahead::look_up(Index place) {
  while (next_ < size_ && window_[next_].place < place) ++next_;
  if (next_ == size_) {
    if (2 * used_ < size_) {  // duplicates are next to each other in rank, or the scene is crowded
      pause_ = last_pause_ = 4 * last_pause_ + kLeastWindow;
      size_ = next_ = used_ = 0;
      return std::nullopt;
    }
    if (!has_free_threads()) {
      pause_ = kMostWindow;
      size_ = next_ = used_ = 0;
      return std::nullopt;
    }
    search_from(place);
  }
  const Found& found = window_[next_];
  if (found.count > kMostNeighbours) return std::nullopt;
  ++used_;
  return std::span(found.slots, found.count);
}

void Lookahead::search_from(Index place) {
  const Index wanted =
      std::clamp(10 * used_ >= 9 * size_ ? 2 * size_ : size_ / 2, kLeastWindow, kMostWindow);
  window_.reserve(kMostWindow);
  window_[0].place = static_cast<Row>(place);
  for (size_ = 1, ++place; place < std::ssize(ranked_) && size_ < wanted; ++place) {
    window_[size_].place = static_cast<Row>(place);
    size_ += settled_[ranked_[place].tag] == 0 ? 1 : 0;
  }
  next_ = used_ = 0;
  check_interrupt();

  const Neighbours neighbours(index_, index_.set(), criterion_);
  const auto slot_of = [&](Index k) { return ranked_[window_[k].place].tag; };
  parallel_for(size_, nanoseconds_for(size_, kSearchNanoseconds), [&](Index begin, Index end) {
    for (Index k = begin; k < end; ++k) {
      if (k + kPrefetchDistance < end) index_.prefetch(slot_of(k + kPrefetchDistance));
      Found& found = window_[k];
      const Row own = slot_of(k);
      found.count = 0;
      const auto add = [&](Row slot, double /*overlap*/) {
        if (found.count < kMostNeighbours) found.slots[found.count] = slot;
        ++found.count;
      };
      if (!neighbours.for_each_if_few(own, [own](Row slot) { return slot != own; }, add)) {
        found.count = kMostNeighbours + 1;
      }
    }
  });
}

}  // namespace npuops
