// Validated boxes, prepared for the kernels.
#pragma once

#include <cstring>

#include "kernels/table.hpp"
#include "ops/plane.hpp"
#include "runtime/buffer.hpp"

namespace npuops {

// The kind of shape in which both sets can be compared.
ShapeKind common_kind(const Boxes& a, const Boxes& b);

inline RowRange all_rows(const Boxes& boxes) { return {nullptr, 0, boxes.count}; }

inline RowRange slice(RowRange rows, Index begin, Index end) {
  return {rows.list != nullptr ? rows.list + begin : nullptr, rows.first + begin, end - begin};
}

inline Row row_at(RowRange rows, Index place) {
  return rows.list != nullptr ? rows.list[place] : static_cast<Row>(rows.first + place);
}

inline double value_at(const Boxes& boxes, Index row, int column) {
  const auto read = [&](auto value) -> double {
    const Index place = row * columns_of(boxes.format) + column;
    std::memcpy(&value, static_cast<const char*>(boxes.data) + place * sizeof value, sizeof value);
    return value;
  };
  return boxes.wide ? read(0.0) : read(0.0F);
}

// The two columns from `column` on.
inline Point point_at(const Boxes& boxes, Index row, int column) {
  return {value_at(boxes, row, column), value_at(boxes, row, column + 1)};
}

// Sets element `place` of `out`.
inline void put(FloatOutput out, Index place, double value) {
  if (out.wide) {
    static_cast<double*>(out.data)[place] = value;
  } else {
    static_cast<float*>(out.data)[place] = static_cast<float>(value);
  }
}

// Throws std::invalid_argument for the first of these rows that is invalid, unless they are padded.
void validate(const Boxes& boxes, RowRange rows);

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
