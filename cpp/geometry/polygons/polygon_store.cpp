#include "geometry/polygons/polygon_store.hpp"

#include <limits>
#include <mutex>

#include "geometry/polygons/rings.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

struct PreparedPolygon {
  Bounds bounds{{0, 0}, {0, 0}};
  double area = 0;
  EdgeTree tree{};
};

constexpr PreparedPolygon kBadPolygon{.area = std::numeric_limits<double>::quiet_NaN()};

IndirectRow row_of(const Bounds& bounds, double area, Index row) {
  return {bounds.low.x, bounds.low.y, bounds.high.x, bounds.high.y, area, static_cast<double>(row)};
}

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

  PreparedPolygon prepare(Index polygon) {
    points_.clear();
    append_points(rings_, polygon, points_);
    if (points_.empty()) return {};
    if (!std::all_of(points_.begin(), points_.end(), is_coordinate)) return kBadPolygon;
    const Bounds bounds = bounds_of(points_);
    const auto [low, high] = bounds;
    const Point origin{origin_for(low.x, high.x), origin_for(low.y, high.y)};
    for (Point& p : points_) p = p - origin;
    find_edges(polygon);
    const double area = edges_.empty() ? 0 : area_within(edges_, high - low);
    if (area > 0 && area < kMinSide * kMinSide) return kBadPolygon;
    return {bounds, area, area > 0 ? trees_.add(origin, edges_, area, bounds) : EdgeTree{}};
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

Polygons::Polygons(const Rings& given)
    : IndirectShapes(std::make_unique<PolygonStore>(given)), rings(given) {}

PolygonStore::PolygonStore(const Rings& rings) : rings_(rings) {
  for (Index k = 0; k < rings.count; ++k) {
    const Index corners =
        rings.first_point(rings.first_ring(k + 1)) - rings.first_point(rings.first_ring(k));
    if (corners <= kMaxCorners) continue;
    fail("polygon " + std::to_string(k) + " has " + std::to_string(corners) +
         " corners; expected at most " + std::to_string(kMaxCorners) + ".");
  }
  name = kName;
  mean_parts = rings.points.size / (2 * rings.count + 1);
  came_wide = rings.points.wide;
  rows.resize(rings.count);
  trees_.resize(rings.count);
  std::mutex mutex;
  const double nanoseconds =
      nanoseconds_for(rings.count + rings.points.size / 2, work::kGeometry / 2);
  parallel_for(rings.count, nanoseconds, [&](Index begin, Index end) {
    std::list<EdgeTrees> own(1);
    Preparer preparer(rings, own.front());
    for (Index polygon = begin; polygon < end; ++polygon) {
      const PreparedPolygon prepared = preparer.prepare(polygon);
      rows[polygon] = row_of(prepared.bounds, prepared.area, polygon);
      trees_[polygon] = prepared.tree;
    }
    const std::scoped_lock lock(mutex);
    memory_.splice(memory_.end(), own);
  });
}

PolygonStore::PolygonStore(const ShapeSet& quads, Index count)
    : rings_(std::span<const double>{}, 0, 0), trees_(count), memory_(1) {
  name = kName;
  rows.resize(count);
  const Buffer<double> areas(count + kListSlack);
  quads.kernels().sizes(quads.shapes(), count, areas.data());
  for (Index k = 0; k < count; ++k) {
    Edge edges[4];
    Bounds bounds;
    for (int c = 0; c < 4; ++c) {
      edges[c] = {quads.corner(k, c), quads.corner(k, (c + 1) % 4)};
      bounds.add(quads.origin(k) + edges[c].from);
    }
    rows[k] = row_of(bounds, areas[k], k);
    trees_[k] = memory_.front().add(quads.origin(k), edges, areas[k], bounds);
  }
}

double PolygonStore::intersection(Row own, const ShapeStore& others, Row other) const {
  return kernels<GeometryKernels>().polygon_intersection(
      trees_[own], static_cast<const PolygonStore&>(others).trees_[other]);
}

std::uint64_t PolygonStore::contains(Row own, const double* x, const double* y, std::uint64_t asked,
                                     double border) const {
  return kernels<GeometryKernels>().polygon_contains(trees_[own], x, y, asked, border);
}

void PolygonStore::refuse(Row own, const std::string& label) const {
  std::vector<Point> points;
  append_points(rings_, own, points);
  check_points(points, label);
  fail(label + " is out of range; expected an area of 0 or at least " +
       text_of(kMinSide * kMinSide) + ".");
}

const PolygonStore& as_polygons(const ShapeStore& store) {
  if (const auto* polygons = dynamic_cast<const PolygonStore*>(&store)) return *polygons;
  fail(std::string("the shapes are ") + store.name + "; expected boxes or polygons.");
}

}  // namespace npuops
