#include "geometry/masks/builder.hpp"

#include <cstdlib>
#include <numeric>

#include "runtime/arithmetic.hpp"
#include "runtime/dispatch.hpp"

namespace npuops {
namespace {

constexpr Index kLeastBlock = 1 << 12;
constexpr Index kLargestBlock = 1 << 23;  // most of which can be huge pages

bool comes_before(const PixelRun& a, const PixelRun& b) {
  return a.x != b.x ? a.x < b.x : a.y < b.y;
}

}  // namespace

void MaskBuilder::start(PixelSize image) {
  image_ = image;
  last_ = kNoColumn;
  tops_.reserve(image.width);
  bottoms_.reserve(image.width);
  gaps_.clear();
}

void MaskBuilder::skip_to(Index column) {
  if (last_ == kNoColumn) {
    first_ = column;
    return;
  }
  std::fill(&tops_[last_ + 1], &tops_[column], 0);
  std::fill(&bottoms_[last_ + 1], &bottoms_[column], 0);
}

void* MaskBuilder::take(Index bytes) {
  bytes = round_up(bytes, sizeof(WidePixels::Key));
  if (block_used_ + bytes > block_size_) {
    const Index size = std::max(std::clamp(2 * block_size_, kLeastBlock, kLargestBlock), bytes);
    block_ = {allocate(size + kMaskSlack), [](void* block) { std::free(block); }};
    block_size_ = size;
    block_used_ = 0;
  }
  block_used_ += bytes;
  return static_cast<char*>(block_.get()) + block_used_ - bytes;
}

Mask MaskBuilder::finish() {
  Mask mask;
  mask.image = image_;
  if (last_ == kNoColumn) return mask;
  const auto columns = static_cast<std::int32_t>(last_ + 1 - first_);
  with_pixels(image_, [&]<class Pixels>(Pixels /*types*/) {
    using Coordinate = typename Pixels::Coordinate;
    using Key = typename Pixels::Key;
    auto* keys = static_cast<Key*>(
        take(2 * (std::ssize(gaps_) * sizeof(Key) + columns * sizeof(Coordinate))));
    mask.runs = {keys, std::ssize(gaps_), static_cast<std::int32_t>(first_), columns};
    for (const PixelRun& gap : gaps_) {
      *keys++ = MaskArrays<Pixels>::key_of(gap.x, gap.y);
      *keys++ = MaskArrays<Pixels>::key_of(gap.x, gap.end);
      mask.area -= gap.end - gap.y;
    }
    const auto& table = kernels<MaskKernels>();
    const auto pack = is_narrow(image_) ? table.pack_narrow_envelope : table.pack_wide_envelope;
    const EnvelopeExtent envelope = pack(&tops_[first_], &bottoms_[first_], columns, keys);
    mask.area += envelope.area;
    mask.top = envelope.top;
    mask.bottom = envelope.bottom;
  });
  mask.memory = block_;
  return mask;
}

void RunUnion::start(PixelSize image) {
  builder_.start(image);
  runs_.clear();
  flips_.clear();
}

// Counts by column. Within one, items are few, or come in order already.
void RunUnion::sort(std::vector<PixelRun>& items) {
  if (std::is_sorted(items.begin(), items.end(), comes_before)) return;
  std::int32_t first = items[0].x;
  std::int32_t last = first;
  for (const PixelRun& item : items) {
    first = std::min(first, item.x);
    last = std::max(last, item.x);
  }
  places_.assign(last - first + 2, 0);
  for (const PixelRun& item : items) ++places_[item.x - first + 1];
  std::partial_sum(places_.begin(), places_.end(), places_.begin());
  spare_.resize(items.size());
  for (const PixelRun& item : items) spare_[places_[item.x - first]++] = item;
  items.swap(spare_);
  const auto is_higher = [](const PixelRun& a, const PixelRun& b) { return a.y < b.y; };
  auto begin = items.begin();
  for (const Index place : places_) {
    const auto end = items.begin() + place;
    if (end - begin == 2) {
      if (is_higher(begin[1], begin[0])) std::swap(begin[0], begin[1]);
    } else if (!std::is_sorted(begin, end, is_higher)) {
      std::sort(begin, end, is_higher);
    }
    begin = end;
  }
}

void RunUnion::add_flipped() {
  sort(flips_);
  for (std::size_t k = 1; k < flips_.size(); k += 2) {
    if (flips_[k - 1].y < flips_[k].y) add({flips_[k].x, flips_[k - 1].y, flips_[k].y});
  }
  flips_.clear();
}

Mask RunUnion::finish() {
  add_flipped();
  sort(runs_);
  for (const PixelRun& run : runs_) builder_.add(run);
  return builder_.finish();
}

}  // namespace npuops
