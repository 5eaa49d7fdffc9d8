// What the geometry kernels take and give.
#pragma once

#include <cstdint>

#include "npuops/boxes.hpp"
#include "runtime/targets.hpp"

namespace npuops {

using Row = std::uint32_t;

// Lists that kernels read or write have room for this many entries past their end.
inline constexpr Index kListSlack = 16;
inline constexpr Index kMaxTileSide = 1024;
// Bounds are tested this many at a time: a vector of floats on the widest target.
inline constexpr int kFanOut = 16;

inline constexpr int kShapeFields[] = {4, 6, 6, 11, 6, 8};  // by ShapeKind; shapes.hpp checks them
static_assert(sizeof kShapeFields / sizeof(int) == kShapeKindCount);

// Prepared shapes as a structure of arrays: field f of shape i is data[f * pitch + i].
struct Shapes {
  double* data;
  Index pitch;
  const ShapeStore* store = nullptr;  // of indirect shapes
};

// Rows list[0 .. count) of some boxes; without a list, `count` rows from `first`.
struct RowRange {
  const Row* list;
  Index first;
  Index count;
};

// What the intersection of a first and a second shape is divided by.
enum class Measure : std::uint8_t { Intersection, OverUnion, OverFirst, OverSecond, OverSmaller };

// At most kMaxTileSide shapes of one set, against at most as many of another. Its cell (i, j) is
// element first_cell + i * row_stride + j * column_stride of a matrix.
struct MatrixTile {
  Index first_a, rows;
  Index first_b, columns;
  Index first_cell, row_stride, column_stride;
};

// The derivatives by a shape's x0, y0, ..., x3, y3, and by a cuboid's z and depth.
inline constexpr int kGradientFields = 10;

// Points as a structure of arrays, with room for whole vectors. Only cuboids read z.
struct PointColumns {
  const double *x, *y, *z;
  Index count;
};

struct ShapeKernels {
  // Writes whole vectors. Returns the place in `rows` of the first bad row, or -1.
  Index (*prepare)(const Boxes&, RowRange rows, Shapes out);
  // Areas or volumes. Writes whole vectors.
  void (*sizes)(Shapes, Index count, double* out);
  // The column stride must be 1.
  void (*overlap_tile)(Shapes a, Shapes b, const MatrixTile&, Measure, FloatOutput);
  void (*overlap_aligned)(Shapes a, Shapes b, Index count, Measure, FloatOutput, Index first_out);
  // Shape `one` of a with the listed shapes of b. Pads the list.
  void (*overlap_listed)(Shapes a, Index one, Shapes b, Row* list, Index count, Measure,
                         double* out);
  // Pair by pair from two lists, which it pads.
  void (*overlap_gathered)(Shapes a, Row* list_a, Shapes b, Row* list_b, Index count, Measure,
                           double* out);
  // Whether each shape holds each point: a row for each shape, and the rows start `pitch` apart.
  void (*contains)(Shapes, Index count, PointColumns, bool* out, Index pitch);
  // Lowers each point's entry of `lowest` to rows[s] for every listed shape s that holds it.
  void (*lowest_holders)(Shapes, const Row* list, Index count, const Row* rows, PointColumns,
                         double* lowest);
  // Indirect shapes have none of the rest.
  // Adds to entry i of `sums` the weighted gradients by a of the tile's row i.
  void (*gradient_tile)(Shapes a, Shapes b, const MatrixTile&, Measure, FloatInput weights,
                        Shapes sums);
  // Reads and writes whole vectors.
  void (*gradient_aligned)(Shapes a, Shapes b, Index count, Measure, const double* weights,
                           Shapes out);
};

struct EdgeTree;

struct GeometryKernels {
  ShapeKernels of[kShapeKindCount];
  Index (*first_bad_row)(const Boxes&, RowRange rows);  // as `prepare`
  // The same, and writes each row's area or volume, in whole vectors.
  Index (*row_sizes)(const Boxes&, RowRange rows, double* out);
  // These answer `ShapeStore`'s questions for polygons.
  double (*polygon_intersection)(const EdgeTree&, const EdgeTree&);
  std::uint64_t (*polygon_contains)(const EdgeTree&, const double* x, const double* y,
                                    std::uint64_t asked, double border);
  // These read points as x, y, x, y, ..., and up to kListSlack more.
  // Lists those that are not strictly inside the polygon of the extremes in eight directions, and
  // so may be corners of the hull. The points past the end must repeat the first.
  Index (*outer_points)(const double* xy, Index count, Row* list);
  // By x, then y. This and the next take quadratic time.
  void (*sort_points)(const double* xy, Index count, double* sorted);
  // The edge of a convex ring, closed by a repeat, along which its rectangle is least.
  Index (*tightest_edge)(const double* xy, Index count);
};

NPUOPS_KERNEL_TABLE(GeometryKernels)

#ifdef NPUOPS_TARGET
// Each kernel source fills in its own entries.
namespace NPUOPS_TARGET {
void add_prepare(GeometryKernels& table);
void add_overlap(GeometryKernels& table);
void add_contains(GeometryKernels& table);
void add_gradient(GeometryKernels& table);
void add_polygons(GeometryKernels& table);
void add_hull(GeometryKernels& table);
}  // namespace NPUOPS_TARGET
#endif

}  // namespace npuops
