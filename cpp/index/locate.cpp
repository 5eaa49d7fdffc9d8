// Points are sorted by place a batch at a time, so that a run of neighbours shares one search.
#include <algorithm>

#include "geometry/shapes/point_block.hpp"
#include "index/label_groups.hpp"
#include "index/shape_index.hpp"
#include "npuops/pairs.hpp"
#include "npuops/runtime.hpp"
#include "runtime/arithmetic.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

constexpr Index kLeastBatch = 1 << 15;  // it stays in the second-level cache
// A batch grows with the shapes, since with fewer points each run would span many of them.
constexpr Index kBatchPointsAShape = 4;
constexpr Index kBlock = 512;  // of points whose coordinates are read together
constexpr Index kRun = 16;
constexpr Index kFewCandidates = kFewShapes / kFanOut;  // which is room for the roots of any tree
constexpr Index kRoomACandidate = 4;  // of the last run, so that a somewhat wider run still fits

// The points from `first` on, one for each holder.
struct Batch {
  const Points& points;
  int dimensions;
  Index first;
  std::span<Index> holders;
};

// Keys the points by place, and returns those within the bounds of all shapes.
std::span<Keyed> keyed_by_place(const Batch& batch, const ShapeIndex& index, Keyed* items) {
  const bool is_solid = batch.dimensions == 3;
  const NodeBounds all = index.bounds();
  const double depth = is_solid ? all.ceiling - all.floor : 0;
  const double cells =
      kGridCells / std::max({all.right - all.left, all.bottom - all.top, depth, kMinSide});
  const auto is_between = [](double low, double x, double high) {
    return static_cast<int>(x >= low) & static_cast<int>(x <= high);
  };
  PointBlock block(batch.points, batch.dimensions, kBlock);
  std::uint64_t keys[kBlock + kListSlack];
  std::size_t count = 0;
  for (Index begin = 0; begin < std::ssize(batch.holders); begin += kBlock) {
    const PointColumns points =
        block.columns(0, std::min<Index>(kBlock, std::ssize(batch.holders) - begin));
    block.assign(points.count, [&](Index k) { return batch.first + begin + k; });
    index.kernels().point_keys(points, {all.left, all.top, cells, cells, 0, all.floor, cells},
                               keys);
    for (Index k = 0; k < points.count; ++k) {
      items[count] = {keys[k], static_cast<Row>(begin + k), 0};
      count += is_between(all.left, points.x[k], all.right) &
               is_between(all.top, points.y[k], all.bottom) &
               (is_solid ? is_between(all.floor, points.z[k], all.ceiling) : 1);
    }
  }
  return {items, count};
}

// One thread's work on a batch.
class Locator {
 public:
  Locator(const Batch& batch, const ShapeIndex& index)
      : batch_(batch), index_(index), block_(batch.points, batch.dimensions, kBlock) {}

  // At most kBlock points that are sorted by place.
  void locate(std::span<const Keyed> items) {
    const Index count = std::ssize(items);
    block_.assign(count, [&](Index k) { return batch_.first + items[k].row; });
    for (Index k = 0; k < count; k += kRun) locate_run(k, std::min(kRun, count - k));
    for (Index k = 0; k < count; ++k) {
      const auto row = static_cast<Index>(lowest_[k]);
      // Turns kNone into -1 without a branch, which would be unpredictable.
      batch_.holders[items[k].row] = row | -Index{row == kNone};
    }
  }

 private:
  // A run that spans many more shapes than one point does is halved.
  void locate_run(Index first, Index count) {  // NOLINT(misc-no-recursion)
    const Index room = count > 1 ? room_ : std::max(index_.size(), kFewCandidates);
    lists_.reserve(2 * (room + kListSlack));
    const PointColumns run = block_.columns(first, count);
    const Index found = index_.kernels().search_points(index_.tree(), run, lists_.data(),
                                                       &lists_[room + kListSlack], room);
    if (found < 0) {
      locate_run(first, count / 2);
      return locate_run(first + count / 2, count - count / 2);
    }
    // The next run lies nearby, under about as many shapes. Only a single point can widen the room.
    room_ = std::clamp(kRoomACandidate * found, kFewCandidates, room);
    std::fill_n(lowest_ + first, kRun, kNone);
    try_candidates(run, found, lowest_ + first);
    budget_.spend(found * count);
  }

  // Once every point has a holder, only shapes of lower rows are still worth trying.
  void try_candidates(PointColumns run, Index left, double* lowest) const {
    Row* const slots = lists_.data();
    for (Index at_once = kRun; left > 0; at_once *= 2) {
      const Index count = std::min(at_once, left);
      left -= count;
      index_.set().kernels().lowest_holders(index_.set().shapes(), slots + left, count,
                                            index_.rows(), run, lowest);
      if (left == 0) return;
      const auto highest = static_cast<Index>(*std::max_element(lowest, lowest + run.count));
      Index kept = 0;
      for (const Row slot : std::span(slots, left)) {
        slots[kept] = slot;
        kept += index_.row(slot) < highest ? 1 : 0;
      }
      left = kept;
    }
  }

  static constexpr Index kNone = kMaxBoxes + 1;

  const Batch& batch_;
  const ShapeIndex& index_;
  PointBlock block_;
  double lowest_[kBlock + kRun];  // each point's first holder
  Index room_ = kFewCandidates;   // for the candidates of a run
  Buffer<Row> lists_;
  InterruptBudget budget_;
};

void locate_batch(const Batch& batch, const ShapeIndex& index) {
  std::ranges::fill(batch.holders, -1);
  const Buffer<Keyed> items(std::ssize(batch.holders) + 1);
  const std::span<Keyed> near = keyed_by_place(batch, index, items.data());
  sort_roughly(near);
  const Index count = std::ssize(near);
  parallel_for(divide_up(count, kBlock), nanoseconds_for(count, work::kGeometry / 2),
               [&](Index begin, Index end) {
                 Locator locator(batch, index);
                 for (Index k = begin * kBlock; k < end * kBlock; k += kBlock)
                   locator.locate(near.subspan(k, std::min(kBlock, count - k)));
               });
}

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
  const Index size = std::clamp(kBatchPointsAShape * shapes.count, kLeastBatch, kMaxBoxes);
  // Threads take whole batches if there are plenty, and otherwise share the work on each.
  const bool are_plenty = count / size >= 2 * Index{get_num_threads()};
  parallel_blocks(count, size, are_plenty ? work::kGeometry : 0, [&](Index begin, Index end) {
    locate_batch({points, dimensions, begin, holders.subspan(begin, end - begin)}, index);
  });
}

}  // namespace npuops
