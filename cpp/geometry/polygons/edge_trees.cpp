#include "geometry/polygons/edge_trees.hpp"

#include <algorithm>

#include "runtime/arithmetic.hpp"

namespace npuops {

template <class T>
T* EdgeTrees::room_for(Index count) {
  constexpr Index kCacheLine = 64;
  constexpr Index kLeastBlock = 1 << 12;
  // Blocks double up to here, because only a few of each size are kept for the next call.
  constexpr Index kMostBlock = 1 << 21;
  const Index bytes = round_up(count * Index{sizeof(T)}, kCacheLine);
  if (block_used_ + bytes > block_size_) {
    block_size_ = std::max(bytes, std::clamp(2 * block_size_, kLeastBlock, kMostBlock));
    block_used_ = 0;
    blocks_.emplace_back(block_size_);
  }
  block_used_ += bytes;
  return reinterpret_cast<T*>(blocks_.back().data() + block_used_ - bytes);
}

EdgeTree EdgeTrees::add(Point origin, std::span<const Edge> edges, double area,
                        const Bounds& bounds) {
  nodes_.clear();
  steps_.clear();
  const auto leaf_count = static_cast<Row>(divide_up(std::ssize(edges), kLeafEdges));
  auto* leaves = room_for<EdgeLeaf>(leaf_count);
  for (std::size_t k = 0; k < edges.size(); k += kLeafEdges) {
    add_leaf(edges.subspan(k, std::min<std::size_t>(kLeafEdges, edges.size() - k)),
             leaves[k / kLeafEdges]);
  }
  for (Row first = 0, end = leaf_count; end - first > 1;
       first = end, end = static_cast<Row>(nodes_.size())) {
    for (Row k = first; k < end; k += kNodeChildren)
      add_branch(k, std::min<Row>(kNodeChildren, end - k));
  }
  auto* nodes = room_for<EdgeNode>(std::ssize(nodes_));
  auto* steps = room_for<Step>(std::ssize(steps_));
  std::copy(nodes_.begin(), nodes_.end(), nodes);
  std::copy(steps_.begin(), steps_.end(), steps);
  return {.origin_x = origin.x,
          .origin_y = origin.y,
          .leaves = leaves,
          .nodes = nodes,
          .steps = steps,
          .leaf_count = leaf_count,
          .root = static_cast<Row>(nodes_.size() - 1),
          .area = area,
          .bounds_area = bounds.extent().x * bounds.extent().y};
}

void EdgeTrees::add_leaf(std::span<const Edge> edges, EdgeLeaf& leaf) {
  Bounds bounds;
  for (std::size_t k = 0; k < kLeafEdges; ++k) {
    const auto [from, to] = k < edges.size() ? edges[k] : Edge{edges[0].from, edges[0].from};
    // An index, because a branch on the edge's direction is unpredictable.
    const Point ends[] = {from, to};
    const int left = from.x <= to.x ? 0 : 1;
    leaf.x0[k] = ends[left].x;
    leaf.y0[k] = ends[left].y;
    leaf.x1[k] = ends[1 - left].x;
    leaf.y1[k] = ends[1 - left].y;
    leaf.sign[k] = 1 - 2 * left;
    bounds.add(from);
    bounds.add(to);
  }
  changes_.assign(1, {edges.front().from.x, 1});
  for (std::size_t k = 1; k < edges.size(); ++k) {
    if (edges[k - 1].to.x == edges[k].from.x) continue;
    changes_.insert(changes_.end(), {{edges[k - 1].to.x, -1}, {edges[k].from.x, 1}});
  }
  changes_.push_back({edges.back().to.x, -1});
  add_node(bounds, 0, static_cast<Row>(edges.size()));
}

void EdgeTrees::add_branch(Row first_child, Row children) {
  Bounds bounds;
  changes_.clear();
  for (const EdgeNode& child : std::span(nodes_).subspan(first_child, children)) {
    bounds.add({child.low_x, child.low_y});
    bounds.add({child.high_x, child.high_y});
    double level = 0;
    for (const Step& step : std::span(steps_).subspan(child.first_step, child.steps)) {
      changes_.push_back({step.x, step.level - level});
      level = step.level;
    }
  }
  add_node(bounds, first_child, children);
}

void EdgeTrees::add_node(const Bounds& bounds, Row first_child, Row children) {
  std::sort(changes_.begin(), changes_.end(), [](Change a, Change b) { return a.x < b.x; });
  const auto first_step = static_cast<Row>(steps_.size());
  double level = 0;
  double written = 0;
  for (std::size_t k = 0; k < changes_.size(); ++k) {
    level += changes_[k].by;
    if (level == written || (k + 1 < changes_.size() && changes_[k + 1].x == changes_[k].x))
      continue;
    steps_.push_back({changes_[k].x, level});
    written = level;
  }
  nodes_.push_back({bounds.low.x, bounds.low.y, bounds.high.x, bounds.high.y, first_child, children,
                    first_step, static_cast<Row>(steps_.size()) - first_step});
}

}  // namespace npuops
