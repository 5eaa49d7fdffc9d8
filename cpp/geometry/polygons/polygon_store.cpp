#include "geometry/polygons/polygon_store.hpp"

#include <mutex>

#include "geometry/polygons/cutter.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

IndirectRow row_of(const Bounds& bounds, double area, Index row) {
  return {bounds.low.x, bounds.low.y, bounds.high.x, bounds.high.y, area, static_cast<double>(row)};
}

}  // namespace

Polygons::Polygons(const Rings& given)
    : IndirectShapes(std::make_unique<PolygonStore>(given)), rings(given) {}

PolygonStore::PolygonStore(const Rings& rings) : rings_(rings) {
  check_corner_counts(rings);
  name = kName;
  mean_parts = rings.points.size / (2 * rings.count + 1);
  came_wide = rings.points.wide;
  rows.resize(rings.count);
  trees_.resize(rings.count);
  std::mutex mutex;
  parallel_for(rings.count, cutting_nanoseconds(rings), [&](Index begin, Index end) {
    std::list<EdgeTrees> own(1);
    PolygonCutter cutter(rings);
    for (Index row = begin; row < end; ++row) {
      const auto [bounds, area, origin, edges] = cutter.cut(row);
      rows[row] = row_of(bounds, area, row);
      if (area > 0) trees_[row] = own.front().add(origin, edges, area, bounds);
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
  refuse_polygon(rings_, own, label);
}

const PolygonStore& as_polygons(const ShapeStore& store) {
  if (const auto* polygons = dynamic_cast<const PolygonStore*>(&store)) return *polygons;
  fail(std::string("the shapes are ") + store.name + "; expected boxes or polygons.");
}

}  // namespace npuops
