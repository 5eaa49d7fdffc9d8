// A grid is laid over the boxes and they are sorted along a Morton curve. A cell that holds many,
// because a far box has stretched the grid, gets a grid of its own.
#include "index/layout.hpp"

#include <algorithm>

#include "geometry/shapes/corners.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

constexpr Index kSample = 64;
constexpr Index kCrowdedCell = 2 * kFanOut;

using Triple = std::array<double, 3>;  // x, y and z, which only cuboids have

double median_side(std::array<double, kSample>& values) {
  const auto end = std::remove_if(values.begin(), values.end(), [](double side) {
    return std::isnan(side) || side < kMinSide || side > kMaxCoordinate;
  });
  const auto middle = values.begin() + (end - values.begin()) / 2;
  std::nth_element(values.begin(), middle, end);
  return end == values.begin() ? 1 : *middle;
}

// The usual sides of the upright bounds, from a sample.
Triple typical_extent(const Boxes& boxes, std::span<const Keyed> items) {
  Row rows[kSample];
  for (Index k = 0; k < kSample; ++k) rows[k] = items[k * std::ssize(items) / kSample].row;
  const Corners corners(boxes, {rows, 0, kSample});
  std::array<double, kSample> sides[3] = {};
  for (Index k = 0; k < kSample; ++k) {
    const Point extent = bounds_of(corners[k]).extent();
    sides[0][k] = extent.x;
    sides[1][k] = extent.y;
    if (boxes.format == Format::Cuboid) sides[2][k] = side_at(boxes, rows[k], 2);
  }
  return {median_side(sides[0]), median_side(sides[1]), median_side(sides[2])};
}

// Its cells have the shape of a typical box.
Grid grid_over(const Boxes& boxes, RowRange rows, Triple typical) {
  const NodeBounds all = kernels<IndexKernels>().anchor_bounds(boxes, rows);
  const double depth = boxes.format == Format::Cuboid ? all.ceiling - all.floor : 0;
  const double boxes_across =
      std::max({(all.right - all.left) / typical[0], (all.bottom - all.top) / typical[1],
                depth / typical[2], 1.0});
  const double cells_a_box = kGridCells / boxes_across;
  return {all.left,
          all.top,
          cells_a_box / typical[0],
          cells_a_box / typical[1],
          std::max(typical[0], typical[1]),
          all.floor,
          cells_a_box / typical[2]};
}

void sort_on_grid(const Boxes& boxes, std::span<Keyed> items, Triple typical) {
  constexpr Index kBlock = 512;
  const std::vector<Row> list = rows_of(items);
  const RowRange rows{list.data(), 0, std::ssize(list)};
  const Grid grid = grid_over(boxes, rows, typical);
  parallel_blocks(rows.count, kBlock, work::kRow, [&](Index begin, Index end) {
    std::uint64_t keys[kBlock];
    kernels<IndexKernels>().place_keys(boxes, slice(rows, begin, end), grid, keys);
    for (Index k = begin; k < end; ++k) items[k].key = keys[k - begin];
  });
  sort_roughly(items);
}

}  // namespace

void sort_by_place(const Boxes& boxes, std::span<Keyed> items) {
  if (std::ssize(items) <= kFewShapes) return;
  const Triple typical = typical_extent(boxes, items);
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
