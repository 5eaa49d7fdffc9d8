// A grid is laid over the boxes and they are sorted along a Morton curve. A cell that holds many,
// because a far box has stretched the grid, gets a grid of its own.
#include "index/layout.hpp"

#include <algorithm>

#include "geometry/shape_set.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

constexpr Index kSample = 64;
constexpr Index kCrowdedCell = 2 * kFanOut;
constexpr double kKeyNanoseconds = 5;  // a row, by bench_nms

double median_positive(double (&values)[kSample]) {
  double* end = std::remove_if(values, values + kSample, [](double value) { return value <= 0; });
  double* middle = values + (end - values) / 2;
  std::nth_element(values, middle, end);
  return end == values ? 1 : std::max(*middle, kMinSide);
}

// The usual width and height of the upright bounds, from a sample.
Point typical_extent(const Boxes& boxes, std::span<const Keyed> items) {
  Row rows[kSample];
  for (Index k = 0; k < kSample; ++k) rows[k] = items[k * std::ssize(items) / kSample].row;
  ShapeSet sample(ShapeKind::Quad);
  sample.assign(boxes, {rows, 0, kSample});
  double widths[kSample];
  double heights[kSample];
  for (Index k = 0; k < kSample; ++k) {
    const Point first = sample.corner(k, 2) - sample.corner(k, 0);
    const Point second = sample.corner(k, 3) - sample.corner(k, 1);
    widths[k] = std::max(std::abs(first.x), std::abs(second.x));
    heights[k] = std::max(std::abs(first.y), std::abs(second.y));
  }
  return {median_positive(widths), median_positive(heights)};
}

// Its cells have the shape of a typical box.
Grid grid_over(const Boxes& boxes, std::span<const Keyed> items, Point typical) {
  Point low{kMaxCoordinate, kMaxCoordinate};
  Point high = -1 * low;
  for (const Keyed& item : items) {
    const Point anchor = point_at(boxes, item.row, 0);
    if (!(std::abs(anchor.x) + std::abs(anchor.y) <= 2 * kMaxCoordinate)) continue;  // padding
    low = {std::min(low.x, anchor.x), std::min(low.y, anchor.y)};
    high = {std::max(high.x, anchor.x), std::max(high.y, anchor.y)};
  }
  const double boxes_across =
      std::max({(high.x - low.x) / typical.x, (high.y - low.y) / typical.y, 1.0});
  const double cells_a_box = kGridCells / boxes_across;
  return {low.x, low.y, cells_a_box / typical.x, cells_a_box / typical.y,
          std::max(typical.x, typical.y)};
}

void sort_on_grid(const Boxes& boxes, std::span<Keyed> items, Point typical) {
  constexpr Index kBlock = 512;
  const Index count = std::ssize(items);
  const Grid grid = grid_over(boxes, items, typical);
  parallel_blocks(count, kBlock, kKeyNanoseconds, [&](Index begin, Index end) {
    Row rows[kBlock];
    std::uint64_t keys[kBlock];
    for (Index k = begin; k < end; ++k) rows[k - begin] = items[k].row;
    kernels<IndexKernels>().place_keys(boxes, {rows, 0, end - begin}, grid, keys);
    for (Index k = begin; k < end; ++k) items[k].key = keys[k - begin];
  });
  sort_by_key(items);
}

}  // namespace

void sort_by_place(const Boxes& boxes, std::span<Keyed> items) {
  if (std::ssize(items) <= kFewShapes) return;
  const Point typical = typical_extent(boxes, items);
  for (std::vector pending{items}; !pending.empty();) {
    const std::span<Keyed> part = pending.back();
    const Index count = std::ssize(part);
    pending.pop_back();
    sort_on_grid(boxes, part, typical);
    for (Index begin = 0, end = 1; end <= count; ++end) {
      if (end < count && part[end].key == part[begin].key) continue;
      if (end - begin > kCrowdedCell && end - begin < count)
        pending.push_back(part.subspan(begin, end - begin));
      begin = end;
    }
  }
}

}  // namespace npuops
