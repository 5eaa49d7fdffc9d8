// Boxes, prepared for the kernels.
#pragma once

#include <bit>

#include "geometry/polygons/edge_trees.hpp"
#include "geometry/shapes/rows.hpp"
#include "runtime/buffer.hpp"
#include "runtime/dispatch.hpp"

namespace npuops {

// The kind of shape in which both sets can be compared. Throws if there is none.
ShapeKind common_kind(const Boxes& a, const Boxes& b);

// Roughly how many times longer than a pair of rectangles a pair of these shapes takes.
Index pair_cost(const Boxes& a, const Boxes& b);

Measure measure_of(Mode mode);
// The same measure, with the shapes exchanged.
Measure exchanged(Measure measure);

class ShapeSet {
 public:
  explicit ShapeSet(ShapeKind kind)
      : kind_(kind), kernels_(npuops::kernels<GeometryKernels>().of[static_cast<int>(kind)]) {}

  // Shape k becomes the box at place k of `rows`. Bad rows get size 0, and make this false.
  bool assign(const Boxes& boxes, RowRange rows);

  Shapes shapes() const { return {fields_.data(), pitch_}; }
  void prefetch(Index shape) const {
    for (int field = 0; field < kShapeFields[static_cast<int>(kind_)]; ++field) {
      __builtin_prefetch(&fields_[field * pitch_ + shape]);
    }
  }
  // Of a set of quads: where a corner lies, from the shape's origin.
  Point origin(Index shape) const { return point(0, shape); }
  Point corner(Index shape, int k) const { return point(2 + 2 * k, shape); }
  // Of a set of rectangles or cuboids.
  Point half_sides(Index shape) const { return point(2, shape); }
  Point width_axis(Index shape) const { return point(4, shape); }
  Point z_and_depth(Index shape) const { return point(6, shape); }  // of cuboids
  // Of any set but one of polygons: the corners from above, as seen from `viewpoint`.
  std::array<Point, 4> corners_from(Point viewpoint, Index shape) const;
  // Of a set of polygons. One without area has no tree.
  double polygon_area(Index shape) const { return point(4, shape).x; }
  const EdgeTree* tree(Index shape) const {
    return polygon_area(shape) > 0 ? std::bit_cast<const EdgeTree*>(point(4, shape).y) : nullptr;
  }
  ShapeKind kind() const { return kind_; }
  const ShapeKernels& kernels() const { return kernels_; }

 private:
  bool prepare(const Boxes& boxes, RowRange rows);
  bool prepare_as_polygons(const Boxes& boxes, RowRange rows);
  Point point(int field, Index shape) const {
    return {fields_[field * pitch_ + shape], fields_[(field + 1) * pitch_ + shape]};
  }

  ShapeKind kind_;
  const ShapeKernels& kernels_;
  Buffer<double> fields_;
  Index pitch_ = 0;
  std::unique_ptr<EdgeTrees> trees_;  // of boxes that meet polygons
};

}  // namespace npuops
