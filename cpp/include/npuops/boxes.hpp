// Sets of rotated boxes, and their overlaps. Arithmetic is float64, and the same to the bit on
// every instruction set.
#pragma once

#include <cstdint>
#include <span>

#include "npuops/array.hpp"

namespace npuops {

using Row = std::uint32_t;
inline constexpr Index kMaxBoxes = INT32_MAX;

// Within these bounds, which hold all of float32, no product in the geometry leaves float64.
inline constexpr double kMaxCoordinate = 1e60;
inline constexpr double kMinSide = 1e-60;

// An overlap exceeds a threshold when it is larger by more than this.
inline constexpr double kTieMargin = 1e-12;

enum class BoxFormat : std::uint8_t {
  Rectangle,  // cx, cy, w, h, angle
  Corners,    // x1, y1, ..., x4, y4
  Cuboid,     // cx, cy, cz, dx, dy, dz, yaw
  Footprint,  // a cuboid's columns, seen from above
};

constexpr int columns_of(BoxFormat format) {
  return format == BoxFormat::Rectangle ? 5 : (format == BoxFormat::Corners ? 8 : 7);
}

// Of a format other than Corners. The other sides follow it, and the angle is last.
constexpr int width_column_of(BoxFormat format) { return format == BoxFormat::Rectangle ? 2 : 3; }

struct Angles {
  bool degrees;
  bool clockwise;
};

// Contiguous rows. A row that is not finite, has a negative side or is out of bounds makes a call
// throw std::invalid_argument before it writes anything, or with `padded` overlaps nothing.
struct Boxes {
  const void* data;
  bool wide;  // doubles, else floats
  Index count;
  BoxFormat format;
  Angles angles;
  bool padded;
  const char* name;              // for error messages
  std::span<const Index> shape;  // for error messages: the axes that `count` flattens, if several
};

// What the intersection is divided by.
enum class Measure : std::uint8_t { Intersection, OverUnion, OverFirst, OverSecond, OverSmaller };

struct Criterion {
  Measure measure;
  double threshold;
};

// Output k pairs item a[k] with item b[k]; without the lists, item k with item k.
struct Pairing {
  Index count;
  const Row* a;
  const Row* b;
};

// One (rows, columns) matrix for each pair of batches; a batch is `rows` of a, or `columns` of b.
void overlap_matrices(const Boxes& a, const Boxes& b, Pairing batches, Index rows, Index columns,
                      Measure measure, FloatOutput out);

// One overlap for each pair of rows.
void overlap_aligned(const Boxes& a, const Boxes& b, Pairing rows, Measure measure,
                     FloatOutput out);

// The derivatives of `overlap_aligned` by the columns of a and of b, a row for each pair. They are
// 0 where nothing is shared, and where edges coincide they are the mean of the two one-sided ones.
void overlap_gradients(const Boxes& a, const Boxes& b, Pairing rows, Measure measure, double* by_a,
                       double* by_b);

// Throws for the first invalid row, as any other call would.
void validate(const Boxes& boxes);

}  // namespace npuops
