// Points are sorted by place a block at a time, so that a run of neighbours shares one search.
#include <algorithm>

#include "geometry/shapes/point_block.hpp"
#include "index/label_groups.hpp"
#include "index/shape_index.hpp"
#include "npuops/pairs.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

constexpr Index kBlock = 1 << 15;  // it stays in the second-level cache
constexpr Index kRun = 16;
constexpr Index kFewCandidates = kFewShapes / kFanOut;  // which is room for the roots of any tree

class Locator {
 public:
  Locator(const Points& points, int dimensions, const ShapeIndex& index, Index room)
      : index_(index),
        is_solid_(dimensions == 3),
        block_(points, dimensions, room),
        items_(room + 1),
        keys_(room + kListSlack) {}

  void locate(Index first, std::span<Index> holders) {
    std::fill(holders.begin(), holders.end(), -1);
    block_.assign(std::ssize(holders), [&](Index k) { return first + k; });
    const std::span<Keyed> near = keyed_by_place(block_.columns(0, std::ssize(holders)));
    sort_roughly(near);
    block_.assign(std::ssize(near), [&](Index k) { return first + near[k].row; });
    for (Index k = 0; k < std::ssize(near); k += kRun) {
      locate_run(k, std::min(kRun, std::ssize(near) - k), holders);
    }
  }

 private:
  // The points within the bounds of all shapes.
  std::span<Keyed> keyed_by_place(PointColumns points) {
    const NodeBounds all = index_.bounds();
    const double depth = is_solid_ ? all.ceiling - all.floor : 0;
    const double cells =
        kGridCells / std::max({all.right - all.left, all.bottom - all.top, depth, kMinSide});
    index_.kernels().point_keys(points, {all.left, all.top, cells, cells, 0, all.floor, cells},
                                keys_.data());
    const auto is_between = [](double low, double x, double high) {
      return static_cast<int>(x >= low) & static_cast<int>(x <= high);
    };
    std::size_t count = 0;
    for (Row k = 0; k < points.count; ++k) {
      items_[static_cast<Index>(count)] = {keys_[k], k, 0};
      count += is_between(all.left, points.x[k], all.right) &
               is_between(all.top, points.y[k], all.bottom) &
               (is_solid_ ? is_between(all.floor, points.z[k], all.ceiling) : 1);
    }
    return {items_.data(), count};
  }

  // A run that spans many shapes is halved.
  void locate_run(Index first, Index count,
                  std::span<Index> holders) {  // NOLINT(misc-no-recursion)
    const Index room = count > 1 ? kFewCandidates : std::max(index_.size(), kFewCandidates);
    lists_.reserve(2 * (room + kListSlack));
    const PointColumns run = block_.columns(first, count);
    const Index found = index_.kernels().search_points(index_.tree(), run, lists_.data(),
                                                       &lists_[room + kListSlack], room);
    if (found < 0) {
      locate_run(first, count / 2, holders);
      return locate_run(first + count / 2, count - count / 2, holders);
    }
    constexpr Index kNone = kMaxBoxes + 1;
    double lowest[kRun];
    std::fill_n(lowest, kRun, kNone);
    index_.set().kernels().lowest_holders(index_.set().shapes(), lists_.data(), found,
                                          index_.rows(), run, lowest);
    for (Index k = 0; k < count; ++k) {
      const auto row = static_cast<Index>(lowest[k]);
      // Turns kNone into -1 without a branch, which would be unpredictable.
      holders[items_[first + k].row] = row | -Index{row == kNone};
    }
    budget_.spend(found);
  }

  const ShapeIndex& index_;
  bool is_solid_;
  PointBlock block_;
  Buffer<Keyed> items_;
  Buffer<std::uint64_t> keys_;
  Buffer<Row> lists_;
  InterruptBudget budget_;
};

}  // namespace

void locate_points(const Points& points, const Boxes& shapes, std::span<Index> holders) {
  const IeeeMode mode;
  const int dimensions = dimensions_for(shapes, points);
  if (points.axes.size() > 1 || shapes.axes().size() > 1) {
    fail("there are " + text_of(points.axes) + " points and " + text_of(shapes.axes()) +
         " shapes; expected one axis of each. Make one call an image.");
  }
  const Index count = points.axes[0];
  check_size("holders", std::ssize(holders), count);
  validate(shapes);
  if (shapes.count == 0) return std::fill(holders.begin(), holders.end(), -1);
  const LabelGroups groups(all_rows(shapes), {});
  sort_by_place(shapes, groups[0]);
  ShapeIndex index(info_of(shapes.format).kind);
  index.assign(shapes, groups[0]);
  parallel_blocks(count, kBlock, work::kGeometry, [&](Index begin, Index end) {
    Locator(points, dimensions, index, end - begin)
        .locate(begin, holders.subspan(begin, end - begin));
  });
}

}  // namespace npuops
