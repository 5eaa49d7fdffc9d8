// Shapes around masks: their outlines along the pixels' borders, and their least rectangles.
#include <cstdlib>

#include "geometry/masks/mask_store.hpp"
#include "geometry/polygons/hull.hpp"
#include "geometry/shapes/rows.hpp"
#include "runtime/buffer.hpp"
#include "runtime/checks.hpp"

namespace npuops {
namespace {

struct GridPoint {
  std::int32_t x, y;
};

// A mask's rings, in a quarter of the memory that they take as doubles. Horizontal and vertical
// edges take turns, so it is enough to keep the corner at which each horizontal one ends.
struct Outline {
  std::vector<GridPoint> edge_ends;
  std::vector<Index> ring_sizes;  // in horizontal edges

  void write(double* xy) const {
    std::span<const GridPoint> rest = edge_ends;
    for (const Index size : ring_sizes) {
      std::int32_t x = rest[size - 1].x;
      for (const GridPoint end : rest.first(size)) {
        for (const std::int32_t value : {x, end.y, end.x, end.y}) *xy++ = value;
        x = end.x;
      }
      rest = rest.subspan(size);
    }
  }
};

// Finds the corners from left to right, on the line between each two columns, where the ends of
// their runs differ. Corners 2k and 2k + 1 share a vertical edge.
class Tracer {
 public:
  Outline trace(const Mask& mask) {
    find_corners(mask);
    Outline outline;
    outline.edge_ends.resize(count_ / 2);
    GridPoint* next = outline.edge_ends.data();
    for (Index first = 0; first < count_; ++first) {
      if (corners_[first].across == kVisited) continue;
      outline.ring_sizes.push_back(follow_ring(first, next));
      next += outline.ring_sizes.back();
    }
    return outline;
  }

 private:
  static constexpr Index kVisited = -1;
  static constexpr std::int32_t kPastAll = INT32_MAX;

  struct Corner {
    GridPoint place;
    Index across;  // the corner at the other end of its horizontal edge
  };

  // The top or the bottom of a run. A column's list of them ends with one of rank kPastAll.
  struct Border {
    // 2y + 1 for a top and 2y for a bottom, so that pixels which touch diagonally stay apart.
    std::int32_t rank;
    Index origin;  // the corner at which this horizontal edge began
  };

  void find_corners(const Mask& mask) {
    spare_corner_ = 4 * most_runs(mask);
    corners_.reserve(spare_corner_ + 1);
    const Index most_borders = 2 * (std::min(mask.runs.gaps, mask.image.height) + 1) + 1;
    borders_.reserve(2 * most_borders);
    left_ = borders_.data();
    right_ = right_end_ = left_ + most_borders;
    *left_ = {kPastAll, spare_corner_};
    count_ = 0;
    x_ = mask.runs.left;
    for_each_run(mask, [&](PixelRun run) {
      while (x_ < run.x) next_line();
      right_end_++->rank = 2 * run.y + 1;
      right_end_++->rank = 2 * run.end;
    });
    next_line();
    next_line();
  }

  // A border of the left column alone ends a horizontal edge, one of the right column alone begins
  // one, and one of both carries it on. Which it is cannot be predicted, so each step writes for
  // all three, and a later step overwrites what did not apply.
  void next_line() {
    right_end_->rank = kPastAll;
    Index count = count_;
    const Border* left = left_;
    for (Border* right = right_; left->rank != kPastAll || right->rank != kPastAll;) {
      const auto is_left = static_cast<Index>(left->rank <= right->rank);
      const auto is_right = static_cast<Index>(right->rank <= left->rank);
      const Index origin = left->origin;
      corners_[count] = {{x_, std::min(left->rank, right->rank) / 2}, origin};
      corners_[origin].across = count;
      right->origin = is_left != 0 ? origin : count;
      count += is_left ^ is_right;
      left += is_left;
      right += is_right;
    }
    count_ = count;
    right_end_->origin = spare_corner_;
    std::swap(left_, right_);
    right_end_ = right_;
    ++x_;
  }

  // Returns how many it wrote.
  Index follow_ring(Index first, GridPoint* edge_ends) {
    Index size = 0;
    Index next = first;
    do {
      const Index across = corners_[next].across;
      edge_ends[size++] = corners_[across].place;
      corners_[next].across = corners_[across].across = kVisited;
      next = across ^ 1;
    } while (next != first);
    return size;
  }

  std::int32_t x_ = 0;  // of the line between the left and the right column
  Buffer<Border> borders_;
  Border *left_ = nullptr, *right_ = nullptr, *right_end_ = nullptr;
  Buffer<Corner> corners_;
  Index count_ = 0;
  Index spare_corner_ = 0;  // past all that the mask can have, for writes that do not apply
};

}  // namespace

MaskOutlines Masks::to_polygons() const {
  const MaskStore& store = store_of(*this);
  const Index count = size();
  std::vector<Outline> outlines(count);
  parallel_for(count, nanoseconds_for(store.total_runs, work::kGeometry),
               [&](Index begin, Index end) {
                 Tracer tracer;
                 for (Index row = begin; row < end; ++row)
                   outlines[row] = tracer.trace(store.masks[row]);
               });
  MaskOutlines all;
  for (const Outline& outline : outlines) {
    for (const Index edges : outline.ring_sizes)
      all.ring_starts.push_back(all.ring_starts.back() + 2 * edges);
    all.polygon_starts.push_back(std::ssize(all.ring_starts) - 1);
  }
  const Index values = 2 * all.ring_starts.back();
  auto* xy = static_cast<double*>(allocate(std::max<Index>(values, 1) * sizeof(double)));
  all.memory = {xy, [](double* block) { std::free(block); }};
  all.points = {xy, xy + values};
  parallel_for(count, nanoseconds_for(values, work::kElement), [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row)
      outlines[row].write(xy + 2 * all.ring_starts[all.polygon_starts[row]]);
  });
  return all;
}

void to_rectangles(const Masks& masks, FloatOutput rectangles, Angles angles) {
  check_size("out", rectangles.size, 5 * masks.size());
  const MaskStore& store = store_of(masks);
  const double nanoseconds = nanoseconds_for(masks.size() + store.total_runs, work::kGeometry);
  parallel_for(masks.size(), nanoseconds, [&](Index begin, Index end) {
    std::vector<Point> corners;
    Hull hull;
    for (Index row = begin; row < end; ++row) {
      corners.clear();
      for_each_run(store.masks[row], [&](PixelRun run) {
        for (const double x : {run.x, run.x + 1}) {
          for (const double y : {run.y, run.end}) corners.push_back({x, y});
        }
      });
      hull.assign(corners);
      put_row(rectangles, row, hull.least_rectangle({1, 0}, angles));
    }
  });
}

}  // namespace npuops
