#include "ops/shape_set.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <string>

#include "ops/arithmetic.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

constexpr Index kRowsATask = 512;

std::string number(double value) {
  char text[32];
  std::snprintf(text, sizeof text, "%g", value);
  return std::isnan(value) ? "nan" : text;
}

std::string subscript(const Boxes& boxes, Index row) {
  std::string inner;
  for (std::size_t k = boxes.shape.size(); k > 1; --k) {
    inner.insert(0, ", " + std::to_string(row % boxes.shape[k - 1]));
    row /= boxes.shape[k - 1];
  }
  return "[" + std::to_string(row) + inner + "]";
}

// The kernels decide what is invalid; this only words it.
[[noreturn]] void reject(const Boxes& boxes, Index row) {
  const int columns = columns_of(boxes.format);
  const int first_side = columns == 5 ? 2 : 3;
  bool finite = true;
  bool negative = false;
  std::string values;
  for (int column = 0; column < columns; ++column) {
    const double value = value_at(boxes, row, column);
    const bool is_side =
        boxes.format != BoxFormat::Corners && column >= first_side && column < columns - 1;
    finite = finite && std::isfinite(value);
    negative = negative || (is_side && value < 0);
    values += (column == 0 ? "" : ", ") + number(value);
  }
  std::string problem = "is out of range; expected coordinates and sides up to " +
                        number(kMaxCoordinate) + ", and sides of 0 or at least " + number(kMinSide);
  if (negative) problem = "has a negative side; expected sides >= 0";
  if (!finite) problem = "holds a NaN or an infinity; expected finite numbers";
  throw std::invalid_argument(boxes.name + subscript(boxes, row) + " = [" + values + "] " +
                              problem + ".");
}

}  // namespace

ShapeKind common_kind(const Boxes& a, const Boxes& b) {
  if (a.format == BoxFormat::Cuboid && b.format == BoxFormat::Cuboid) return ShapeKind::Cuboid;
  const bool has_corners = a.format == BoxFormat::Corners || b.format == BoxFormat::Corners;
  return has_corners ? ShapeKind::Quad : ShapeKind::Rectangle;
}

void validate(const Boxes& boxes, RowRange rows) {
  if (boxes.padded) return;
  const BoxKernels& table = kernels().boxes;
  std::atomic<Index> first{rows.count};
  parallel_blocks(rows.count, kRowsATask, 3, [&](Index begin, Index end) {
    const Index place = table.first_invalid(boxes, slice(rows, begin, end));
    Index known = first;
    while (place >= 0 && begin + place < known &&
           !first.compare_exchange_weak(known, begin + place)) {
    }
  });
  if (first < rows.count) reject(boxes, row_at(rows, first));
}

void validate(const Boxes& boxes) { validate(boxes, all_rows(boxes)); }

bool ShapeSet::assign(const Boxes& boxes, RowRange rows) {
  // Room for a vector that starts at the last shape; an odd number of cache lines keeps the fields
  // in different cache sets.
  constexpr Index kLine = 8;
  const int fields = kShapeFields[static_cast<int>(kind_)];
  pitch_ = (divide_up(rows.count + kLine, kLine) | 1) * kLine;
  fields_.reserve(fields * pitch_);
  for (int field = 0; field < fields; ++field) {
    std::fill_n(&fields_[field * pitch_ + rows.count], kLine, 0.0);
  }
  std::atomic<bool> valid{true};
  parallel_blocks(rows.count, kRowsATask, 6, [&](Index begin, Index end) {
    if (kernels_.prepare(boxes, slice(rows, begin, end), {&fields_[begin], pitch_}) >= 0)
      valid = false;
  });
  return valid;
}

}  // namespace npuops
