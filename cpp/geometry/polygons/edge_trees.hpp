#pragma once

#include <span>
#include <vector>

#include "geometry/kernels/edge_tree.hpp"
#include "geometry/polygons/even_odd.hpp"
#include "runtime/buffer.hpp"

namespace npuops {

// Builds edge trees, and keeps their parts for as long as it lives.
class EdgeTrees {
 public:
  // The edges, at least one, are offsets from the origin and have the inside on their left.
  EdgeTree add(Point origin, std::span<const Edge> edges, double area, const Bounds& bounds);

 private:
  struct Change {
    double x, by;
  };

  template <class T>
  T* room_for(Index count);
  void add_leaf(std::span<const Edge> edges, EdgeLeaf& leaf);
  void add_branch(Row first_child, Row children);
  void add_node(const Bounds& bounds, Row first_child, Row children);

  std::vector<Buffer<std::byte>> blocks_;
  Index block_size_ = 0, block_used_ = 0;
  // Of the tree being built, and of its next node.
  std::vector<EdgeNode> nodes_;
  std::vector<Step> steps_;
  std::vector<Change> changes_;
};

}  // namespace npuops
