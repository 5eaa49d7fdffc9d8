// Validated boxes, prepared for the kernels.
#pragma once

#include "kernels/table.hpp"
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

// Column `column` of a row, as a double.
double value_at(const Boxes& boxes, Index row, int column);

// Throws std::invalid_argument for the first of these rows that is invalid, unless they are padded.
void validate(const Boxes& boxes, RowRange rows);

class ShapeSet {
 public:
  ShapeSet(ShapeKind kind, const BoxKernels& kernels)
      : kind_(kind), kernels_(kernels.of[static_cast<int>(kind)]) {}

  // Shape k becomes the box at place k of `rows`. Invalid boxes get size 0, and make this false.
  bool assign(const Boxes& boxes, RowRange rows);

  Shapes shapes() const { return {fields_.data(), pitch_}; }
  const ShapeKernels& kernels() const { return kernels_; }

 private:
  ShapeKind kind_;
  const ShapeKernels& kernels_;
  Buffer<double> fields_;
  Index pitch_ = 0;
};

}  // namespace npuops
