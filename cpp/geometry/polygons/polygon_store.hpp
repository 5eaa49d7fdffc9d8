// Polygons as a store of shapes: a tree of edges for each.
#pragma once

#include <list>

#include "geometry/polygons/edge_trees.hpp"
#include "geometry/shapes/shape_set.hpp"
#include "npuops/polygons.hpp"

namespace npuops {

class PolygonStore final : public ShapeStore {
 public:
  static constexpr const char* kName = "polygons";

  explicit PolygonStore(const Rings& rings);
  // The first `count` of a set of quads, so that they can meet polygons.
  PolygonStore(const ShapeSet& quads, Index count);

  double intersection(Row own, const ShapeStore& others, Row other) const override;
  std::uint64_t contains(Row own, const double* x, const double* y, std::uint64_t asked,
                         double border) const override;
  [[noreturn]] void refuse(Row own, const std::string& label) const override;

  // As the caller wrote them. A store of quads has none.
  const Rings& rings() const { return rings_; }
  // Null for a polygon without area.
  const EdgeTree* tree(Row row) const { return rows[row].size > 0 ? &trees_[row] : nullptr; }

 private:
  Rings rings_;
  std::vector<EdgeTree> trees_;
  std::list<EdgeTrees> memory_;  // of the trees; each task that builds some has its own
};

// For the work that needs corners or edges. Throws if the store holds anything but polygons.
const PolygonStore& as_polygons(const ShapeStore& store);

}  // namespace npuops
