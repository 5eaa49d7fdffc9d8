// Boxes, prepared for the kernels.
#pragma once

#include <memory>

#include "geometry/shapes/kinds.hpp"
#include "geometry/shapes/rows.hpp"
#include "geometry/shapes/shape_store.hpp"
#include "runtime/buffer.hpp"
#include "runtime/dispatch.hpp"

namespace npuops {

Measure measure_of(Mode mode);
// The same measure, with the shapes exchanged.
Measure exchanged(Measure measure);

class ShapeSet {
 public:
  explicit ShapeSet(ShapeKind kind)
      : kind_(kind), kernels_(npuops::kernels<GeometryKernels>().of[static_cast<int>(kind)]) {}

  // Shape k becomes the box at place k of `rows`. Bad rows get size 0, and make this false.
  bool assign(const Boxes& boxes, RowRange rows);

  Shapes shapes() const { return {fields_.data(), pitch_, store_}; }
  // Of a set of quads: where a corner lies, from the shape's origin.
  Point origin(Index shape) const { return point(0, shape); }
  Point corner(Index shape, int k) const { return point(2 + 2 * k, shape); }
  // Of a set of rectangles or cuboids.
  Point half_sides(Index shape) const { return point(2, shape); }
  Point width_axis(Index shape) const { return point(4, shape); }
  Point z_and_depth(Index shape) const { return point(6, shape); }  // of cuboids
  // Of a set of upright boxes: the edges, as seen from `viewpoint`.
  Bounds edges_from(Point viewpoint, Index shape) const {
    const Point base = origin(shape) - viewpoint;
    if (kind_ == ShapeKind::Upright) return {base + point(2, shape), base + point(4, shape)};
    return {base, point(2, shape) - viewpoint};
  }
  // Of any set but an indirect one: the corners from above, as seen from `viewpoint`.
  std::array<Point, 4> corners_from(Point viewpoint, Index shape) const;
  // Of an indirect set.
  const ShapeStore& store() const { return *store_; }
  double stored_size(Index shape) const { return point(4, shape).x; }
  Row row_in_store(Index shape) const { return static_cast<Row>(point(4, shape).y); }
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
  const ShapeStore* store_ = nullptr;
  std::unique_ptr<ShapeStore> boxes_as_polygons_;
};

}  // namespace npuops
