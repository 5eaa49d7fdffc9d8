// The taps of as many regions of one image as fit a bounded amount of memory.
#pragma once

#include <span>
#include <vector>

#include "pooling/taps.hpp"
#include "runtime/buffer.hpp"

namespace npuops {

// Consecutive pixels of an image, and where a slab keeps them.
struct SlabRun {
  Index pixel, count, slot;
};

// The part of an image that a slab holds.
struct SlabLayout {
  std::vector<SlabRun> runs;
  Index slots = 0;
};

template <class T>
class TapBatch {
 public:
  // Takes the first of these regions, at least one, in place of those it had.
  void take(std::span<const Region> regions, MapSize map, Index most_bytes);

  // Lays out a slab that leaves out what no tap comes near, and points the taps to its slots.
  SlabLayout point_to_slab();

  Index size() const { return std::ssize(regions_); }
  Index row_of(Index k) const { return regions_[k].row; }
  // That of the next region, or of the last.
  Index row_after(Index k) const { return row_of(k + 1 < size() ? k + 1 : k); }
  RegionTaps<T> taps_of(Index k) const { return {&taps_[starts_[k]], &ends_[k * bins_], bins_}; }
  // For one channel or one block of them.
  double nanoseconds() const;

 private:
  std::span<Tap<T>> written_taps(Index k) const {
    return {&taps_[starts_[k]], static_cast<std::size_t>(ends_[(k + 1) * bins_ - 1])};
  }

  std::span<const Region> regions_;
  Index pixels_ = 0;
  Index bins_ = 0;
  std::vector<Index> starts_;  // of each region's taps, and their end
  Buffer<Tap<T>> taps_;
  Buffer<Index> ends_;
};

}  // namespace npuops
