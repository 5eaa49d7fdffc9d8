// Boxes, prepared for the kernels.
#pragma once

#include "geometry/rows.hpp"
#include "kernels/table.hpp"
#include "runtime/buffer.hpp"

namespace npuops {

// The kind of shape in which both sets can be compared.
ShapeKind common_kind(const Boxes& a, const Boxes& b);

class ShapeSet {
 public:
  ShapeSet(ShapeKind kind, const BoxKernels& kernels)
      : kind_(kind), kernels_(kernels.of[static_cast<int>(kind)]) {}

  // Shape k becomes the box at place k of `rows`. Invalid boxes get size 0, and make this false.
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
  const ShapeKernels& kernels() const { return kernels_; }

 private:
  Point point(int field, Index shape) const {
    return {fields_[field * pitch_ + shape], fields_[(field + 1) * pitch_ + shape]};
  }

  ShapeKind kind_;
  const ShapeKernels& kernels_;
  Buffer<double> fields_;
  Index pitch_ = 0;
};

}  // namespace npuops
