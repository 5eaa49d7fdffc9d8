#include "pooling/batch.hpp"

#include <algorithm>

#include "runtime/arithmetic.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

// A slab takes or leaves pixels in tiles of this many: what the widest target transposes at once.
constexpr std::uint32_t kTilePixels = 16;

}  // namespace

template <class T>
void TapBatch<T>::take(std::span<const Region> regions, MapSize map, Index most_bytes) {
  pixels_ = map.height * map.width;
  bins_ = regions[0].rows.bins * regions[0].columns.bins;
  starts_.assign(1, 0);
  Index bytes = 0;
  for (const Region& region : regions) {
    const Index taps = most_taps(region, map);
    starts_.push_back(starts_.back() + taps);
    bytes += taps * Index{sizeof(Tap<T>)} + bins_ * Index{sizeof(Index)};
    if (bytes >= most_bytes) break;
  }
  regions_ = regions.first(starts_.size() - 1);
  taps_.reserve(starts_.back() + 1);
  ends_.reserve(size() * bins_);
  parallel_for(size(), 2 * nanoseconds(), [&](Index begin, Index end) {
    for (Index k = begin; k < end; ++k)
      write_taps(regions_[k], map, &taps_[starts_[k]], &ends_[k * bins_]);
  });
}

template <class T>
SlabLayout TapBatch<T>::point_to_slab() {
  std::vector<std::uint8_t> is_used(divide_up(pixels_, kTilePixels));
  std::uint8_t* const marks = is_used.data();
  for (Index k = 0; k < size(); ++k) {
    for (const Tap<T>& tap : written_taps(k)) marks[tap.pixel / kTilePixels] = 1;
  }
  SlabLayout layout;
  std::vector<std::uint32_t> left_out_before(is_used.size());
  for (Index tile = 0; tile < std::ssize(is_used); ++tile) {
    if (is_used[tile] == 0) continue;
    const Index pixel = tile * kTilePixels;
    const Index count = std::min<Index>(kTilePixels, pixels_ - pixel);
    if (tile == 0 || is_used[tile - 1] == 0) layout.runs.push_back({pixel, 0, layout.slots});
    left_out_before[tile] = static_cast<std::uint32_t>(pixel - layout.slots);
    layout.runs.back().count += count;
    layout.slots += count;
  }
  parallel_for(size(), nanoseconds(), [&](Index begin, Index end) {
    for (Index k = begin; k < end; ++k) {
      for (Tap<T>& tap : written_taps(k)) tap.pixel -= left_out_before[tap.pixel / kTilePixels];
    }
  });
  return layout;
}

template <class T>
double TapBatch<T>::nanoseconds() const {
  return nanoseconds_for(starts_.back(), work::kElement) +
         nanoseconds_for(size() * bins_, work::kCell);
}

template class TapBatch<float>;
template class TapBatch<double>;

}  // namespace npuops
