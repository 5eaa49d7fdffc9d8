// A polygon as the kernels read it: edges in leaves of eight, under a tree of bounds.
//
// At any point, the signs of the edges at lower y add up to 1 inside the polygon and to 0 outside.
#pragma once

#include "geometry/kernels/table.hpp"

namespace npuops {

inline constexpr int kLeafEdges = 8;
inline constexpr int kNodeChildren = 4;
inline constexpr int kMostPending = 16 * kNodeChildren;  // in a walk down the tallest tree

// Each edge has x0 <= x1. Those past the last have no length.
struct EdgeLeaf {
  double x0[kLeafEdges], y0[kLeafEdges], x1[kLeafEdges], y1[kLeafEdges], sign[kLeafEdges];
};

// From x on, the signs of a node's edges add up to `level`. Along a chain of edges they cancel
// except at its ends, so a node has few steps, and they are all that matters of it from afar.
struct Step {
  double x, level;
};

struct EdgeNode {
  double low_x, low_y, high_x, high_y;
  Row first_child, children;  // a leaf's children are its edges
  Row first_step, steps;      // by rising x
};

// Coordinates are offsets from the origin. The first nodes are those of the leaves.
struct EdgeTree {
  double origin_x, origin_y;
  const EdgeLeaf* leaves;
  const EdgeNode* nodes;
  const Step* steps;
  Row leaf_count, root;
  double area, bounds_area;
};

}  // namespace npuops
