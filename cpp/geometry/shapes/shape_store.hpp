// Shapes that no fixed number of columns can hold, such as polygons, are kept in a store. The
// kernels and the index see only each one's bounds, size and row, and ask the store for the rest.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "geometry/kernels/table.hpp"

namespace npuops {

// A row of Format::Indirect.
struct IndirectRow {
  double left, top, right, bottom;
  double size;  // NaN for a bad shape
  double row;   // its own number, which follows it through any reordering
};
static_assert(sizeof(IndirectRow) == info_of(Format::Indirect).columns * sizeof(double));

// It never changes once it is made, so any number of threads may ask it at once.
class ShapeStore {
 public:
  virtual ~ShapeStore();

  // These two are asked only about shapes whose size is above 0. They throw only if the call is
  // interrupted.
  // The size that two shapes share, which is at most that of either. Their bounds meet, and
  // `others` has the same name as this store.
  virtual double intersection(Row own, const ShapeStore& others, Row other) const = 0;
  // Bit k of `asked` asks whether the shape holds point k, which is within its bounds; bit k of the
  // result says so. A point within `border` of a slanted edge is inside.
  virtual std::uint64_t contains(Row own, const double* x, const double* y, std::uint64_t asked,
                                 double border) const = 0;

  // Throws a message that calls this bad shape `label`, and says what is wrong with it.
  [[noreturn]] virtual void refuse(Row own, const std::string& label) const = 0;

  // What it holds, in the plural, as messages write it.
  const char* name = nullptr;
  std::vector<IndirectRow> rows;
  // How many parts, such as corners, a shape has on average. Estimates of work grow with it.
  Index mean_parts = 0;
  // Whether the caller's coordinates were doubles, which the results then are.
  bool came_wide = false;
};

}  // namespace npuops
