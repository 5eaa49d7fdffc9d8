// An image in the caller's memory, read by where it changes down each column.
#pragma once

#include <cstring>
#include <span>

#include "geometry/masks/mask.hpp"
#include "runtime/buffer.hpp"
#include "runtime/parallel.hpp"

namespace npuops {

// The last two axes of an array.
struct Plane {
  // At place `index` of a first axis, if it has three.
  explicit Plane(const ArrayView& array, Index index = 0);

  // An element as a number. Only `integer_at` keeps every digit of 64 bits.
  double value_at(const char* element) const;
  Index integer_at(const char* element) const;
  // For `parallel_for`: the time to find its changes.
  double nanoseconds() const;

  const char* data;
  PixelSize size;
  Index row_stride, column_stride;
  DType dtype;
  bool byte_swapped;
};

// Its memory serves one plane after another.
class ChangeFinder {
 public:
  // Calls visit(x, y, element) for each pixel whose bits differ from those of the pixel above,
  // which for the first row are 0. The pixels of each column come by rising y.
  template <class Visit>
  void find(const Plane& plane, const Visit& visit) {
    start(plane);
    for (Index line = 0; line < lines_; ++line) {
      for (const Index place : changes_in(line)) {
        visit(by_rows_ ? place : line, by_rows_ ? line : place, current_ + place * element_size_);
      }
    }
  }

 private:
  void start(const Plane& plane);
  const char* packed(Index line);
  std::span<const std::int32_t> changes_in(Index line);

  // A line is a row or a column, whichever is closer together in memory.
  bool by_rows_ = true;
  Index lines_ = 0, length_ = 0, line_stride_ = 0, step_ = 0;
  int element_size_ = 0;
  const char *data_ = nullptr, *current_ = nullptr;
  Buffer<char> copies_;  // two lines
  Buffer<std::int32_t> changes_;
  InterruptBudget budget_;
};

}  // namespace npuops
