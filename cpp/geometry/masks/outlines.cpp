// Shapes around masks: their outlines along the pixels' borders, and their least rectangles.
#include "geometry/masks/mask_store.hpp"
#include "geometry/polygons/hull.hpp"
#include "geometry/shapes/rows.hpp"
#include "runtime/checks.hpp"

namespace npuops {
namespace {

// Finds the corners from left to right, on the line between each two columns, where the ends of
// their runs differ. Corners 2k and 2k + 1 share a vertical edge.
class Tracer {
 public:
  // Adds one polygon. Its starts count from the beginning of `out`.
  void trace(const Mask& mask, MaskOutlines& out) {
    corners_.clear();
    x_ = mask.runs.left;
    for_each_run(mask, [&](PixelRun run) {
      while (x_ < run.x) next_line();
      right_.push_back({run.y});
      right_.push_back({run.end});
    });
    next_line();
    next_line();
    for (Index first = 0; first < std::ssize(corners_); ++first) {
      if (corners_[first].across != kVisited) follow_ring(first, out);
    }
    out.polygon_starts.push_back(std::ssize(out.ring_starts) - 1);
  }

 private:
  static constexpr Index kVisited = -1;

  struct Corner {
    std::int32_t x, y;
    Index across;  // the corner at the other end of its horizontal edge
  };

  // The top or, at an odd place, the bottom of a run.
  struct Border {
    std::int32_t y;
    Index origin = 0;  // the corner at which this horizontal edge began
  };

  void next_line() {
    // Where two pixels touch diagonally, the bottom of one comes before the top of the other.
    const auto rank = [](const std::vector<Border>& column, std::size_t k) {
      return k < column.size() ? 2 * column[k].y + (k % 2 == 0 ? 1 : 0) : INT32_MAX;
    };
    for (std::size_t i = 0, j = 0; i < left_.size() || j < right_.size();) {
      const Index corner = std::ssize(corners_);
      if (rank(left_, i) == rank(right_, j)) {
        right_[j++].origin = left_[i++].origin;
      } else if (rank(left_, i) < rank(right_, j)) {
        corners_.push_back({x_, left_[i].y, left_[i].origin});
        corners_[left_[i++].origin].across = corner;
      } else {
        corners_.push_back({x_, right_[j].y, 0});
        right_[j++].origin = corner;
      }
    }
    left_.swap(right_);
    right_.clear();
    ++x_;
  }

  void follow_ring(Index first, MaskOutlines& out) {
    Index next = first;
    do {
      const Index across = corners_[next].across;
      for (const Index corner : {next, across}) {
        out.points.push_back(corners_[corner].x);
        out.points.push_back(corners_[corner].y);
        corners_[corner].across = kVisited;
      }
      next = across ^ 1;
    } while (next != first);
    out.ring_starts.push_back(std::ssize(out.points) / 2);
  }

  std::int32_t x_ = 0;  // of the line between left_ and right_
  std::vector<Border> left_, right_;
  std::vector<Corner> corners_;
};

void append_starts(const std::vector<Index>& more, std::vector<Index>& starts) {
  const Index base = starts.back();
  for (const Index start : std::span(more).subspan(1)) starts.push_back(base + start);
}

double nanoseconds_a_mask(const MaskStore& store) {
  return nanoseconds_for(store.total_runs / (std::ssize(store.masks) + 1) + 1, work::kGeometry);
}

}  // namespace

MaskOutlines Masks::to_polygons() const {
  constexpr Index kMasksAPart = 8;
  const MaskStore& store = store_of(*this);
  std::vector<MaskOutlines> parts(size() / kMasksAPart + 1);
  parallel_blocks(size(), kMasksAPart, nanoseconds_a_mask(store), [&](Index begin, Index end) {
    Tracer tracer;
    for (Index row = begin; row < end; ++row)
      tracer.trace(store.masks[row], parts[begin / kMasksAPart]);
  });
  std::size_t values = 0;
  for (const MaskOutlines& part : parts) values += part.points.size();
  MaskOutlines all;
  all.points.reserve(values);
  for (const MaskOutlines& part : parts) {
    all.points.insert(all.points.end(), part.points.begin(), part.points.end());
    append_starts(part.ring_starts, all.ring_starts);
    append_starts(part.polygon_starts, all.polygon_starts);
  }
  return all;
}

void to_rectangles(const Masks& masks, FloatOutput rectangles, Angles angles) {
  check_size("out", rectangles.size, 5 * masks.size());
  const MaskStore& store = store_of(masks);
  const double nanoseconds = nanoseconds_for(masks.size(), nanoseconds_a_mask(store));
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
