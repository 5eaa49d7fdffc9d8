#include "npuops/polygons.hpp"

#include <array>
#include <limits>
#include <list>
#include <mutex>

#include "geometry/polygons/edge_trees.hpp"
#include "geometry/polygons/rings.hpp"
#include "runtime/arithmetic.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

constexpr double kCornerNanoseconds = 10;  // by bench_overlap; parallel_for decides by it
constexpr int kColumns = info_of(Format::Polygon).columns;
constexpr double kBad = std::numeric_limits<double>::quiet_NaN();

using PolygonRow = std::array<double, kColumns>;

// Offsets from this are exact, by Sterbenz's lemma, and at most twice the range.
double origin_for(double low, double high) {
  if (low > 0 && high <= 2 * low) return low;
  return high < 0 && low >= 2 * high ? high : 0;
}

// Exactly 0 if it is only rounding, as for a ring that retraces its steps.
double area_within(std::span<const Edge> edges, Point extent) {
  const double base = edges[0].from.y;
  double twice = 0;
  for (const auto& [from, to] : edges) twice += (from.x - to.x) * ((from.y - base) + (to.y - base));
  const double rounding =
      0x1p-49 * extent.x * extent.y * std::sqrt(static_cast<double>(edges.size()));
  return twice > rounding ? 0.5 * twice : 0;
}

class Preparer {
 public:
  Preparer(const Rings& rings, EdgeTrees& trees) : rings_(rings), trees_(trees) {}

  PolygonRow row_of(Index polygon) {
    points_.clear();
    append_points(rings_, polygon, points_);
    if (points_.empty()) return {};
    if (!std::all_of(points_.begin(), points_.end(), is_coordinate)) return {0, 0, 0, 0, kBad, 0};
    const auto [low, high] = bounds_of(points_);
    const Point origin{origin_for(low.x, high.x), origin_for(low.y, high.y)};
    for (Point& p : points_) p = p - origin;
    find_edges(polygon);
    const double area = edges_.empty() ? 0 : area_within(edges_, high - low);
    if (area > 0 && area < kMinSide * kMinSide) return {0, 0, 0, 0, kBad, 0};
    return {low.x, low.y, high.x, high.y, area, area > 0 ? trees_.add(origin, edges_) : 0};
  }

 private:
  void find_edges(Index polygon) {
    edges_.clear();
    split_into_rings(rings_, polygon, points_, closed_);
    std::erase_if(closed_, [](auto ring) { return ring.size() < 3; });
    if (closed_.empty() || append_even_odd_edges(closed_, edges_)) return;
    fail("polygon " + std::to_string(polygon) + " crosses itself more than " +
         std::to_string(kMaxCrossings) +
         " times; expected points in their order along the outline.");
  }

  const Rings& rings_;
  EdgeTrees& trees_;
  std::vector<Point> points_;
  std::vector<std::span<const Point>> closed_;
  std::vector<Edge> edges_;
};

}  // namespace

struct Polygons::Trees : std::list<EdgeTrees> {};

Polygons::Polygons(const Rings& given)
    : rings(given), rows_(given.count * kColumns), trees_(std::make_unique<Trees>()) {
  for (Index k = 0; k < rings.count; ++k) {
    const Index corners =
        rings.first_point(rings.first_ring(k + 1)) - rings.first_point(rings.first_ring(k));
    if (corners <= kMaxCorners) continue;
    fail("polygon " + std::to_string(k) + " has " + std::to_string(corners) +
         " corners; expected at most " + std::to_string(kMaxCorners) + ".");
  }
  std::mutex mutex;
  const double nanoseconds =
      nanoseconds_for(rings.count + rings.points.size / 2, kCornerNanoseconds);
  parallel_for(rings.count, nanoseconds, [&](Index begin, Index end) {
    std::list<EdgeTrees> own(1);
    Preparer preparer(rings, own.front());
    for (Index polygon = begin; polygon < end; ++polygon) {
      const PolygonRow row = preparer.row_of(polygon);
      std::copy(row.begin(), row.end(), &rows_[polygon * kColumns]);
    }
    const std::scoped_lock lock(mutex);
    trees_->splice(trees_->end(), own);
  });
}

Polygons::~Polygons() = default;

}  // namespace npuops
