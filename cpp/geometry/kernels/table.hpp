// What the box kernels take and give. Plain data only, for the reason in reduction_kernels.hpp.
#pragma once

#include <cstdint>

#include "npuops/boxes.hpp"

namespace npuops {

// Lists that kernels read or write have room for this many entries past their end.
inline constexpr Index kListSlack = 16;
inline constexpr Index kMaxTileSide = 1024;

enum class ShapeKind : std::uint8_t { Rectangle, Cuboid, Quad };
inline constexpr int kShapeKindCount = 3;
inline constexpr int kShapeFields[kShapeKindCount] = {6, 8, 11};

// Prepared shapes as a structure of arrays: field f of shape i is data[f * pitch + i].
struct Shapes {
  double* data;
  Index pitch;
};

// Rows list[0 .. count) of some boxes; without a list, `count` rows from `first`.
struct RowRange {
  const Row* list;
  Index first;
  Index count;
};

// At most kMaxTileSide shapes of one set, against at most as many of another.
struct MatrixTile {
  Index first_a, rows;
  Index first_b, columns;
  Index first_out, out_pitch;
};

// The upright bounds and the range of sizes of a shape, or of all shapes below a node.
struct Envelope {
  double left, top, right, bottom, least, most;
};

inline constexpr int kFanOut = 16;

// The envelopes of a node's children, in float32 at the node's own origin and scale, so that they
// stay tight wherever the node lies. Rounding keeps order, so touching stays touching.
struct alignas(64) Node {
  float left[kFanOut], top[kFanOut], right[kFanOut], bottom[kFanOut];
  float least[kFanOut], most[kFanOut];
  double origin_x, origin_y, scale;
  std::uint32_t living;  // bit k: child k is there, and has not been removed
};

// Child k of node n is node 16 n + k of the level below; below level 0 are the shapes.
struct Tree {
  Node* levels[8];
  int height;
  Row first_root, roots;  // the nodes of the top level that a search starts from
};

inline constexpr double kGridCells = 1 << 28;

// kGridCells by kGridCells cells, from (left, top).
struct Grid {
  double left, top, cells_a_unit_x, cells_a_unit_y;
  double typical_side;
};

struct ShapeKernels {
  // Writes whole vectors. Returns the place in `rows` of the first invalid box, or -1.
  Index (*prepare)(const Boxes&, RowRange rows, Shapes out);
  void (*overlap_tile)(Shapes a, Shapes b, const MatrixTile&, Measure, FloatOutput);
  void (*overlap_aligned)(Shapes a, Shapes b, Index count, Measure, FloatOutput, Index first_out);
  // Shape `one` of a with the listed shapes of b. Pads the list.
  void (*overlap_listed)(Shapes a, Index one, Shapes b, Row* list, Index count, Measure,
                         double* out);
  // Builds the node over shapes first .. first + count, and returns its envelope.
  Envelope (*build_leaf)(Shapes, Index first, int count, Node&);
  // Lists the living shapes that might overlap shape `one` of a beyond the criterion.
  // Both lists have room for `room` entries, and no fewer than the roots; past that it gives -1.
  Index (*search)(const Tree&, Shapes a, Index one, Criterion, Row* found, Row* scratch,
                  Index room);
};

struct BoxKernels {
  ShapeKernels of[kShapeKindCount];
  Index (*first_invalid)(const Boxes&, RowRange rows);  // as `prepare`
  // Keys whose order keeps boxes of like size and place together. Writes whole vectors.
  void (*place_keys)(const Boxes&, RowRange rows, const Grid&, std::uint64_t* keys);
  Envelope (*build_branch)(const Envelope* children, int count, Node&);
  // For quads, the derivatives of each intersection by x0, y0, ..., y3 of a. Whole vectors.
  void (*corner_gradients)(Shapes a, Shapes b, Index count, Shapes out);
};

}  // namespace npuops
