#include "index/shape_index.hpp"

#include "runtime/arithmetic.hpp"
#include "runtime/parallel.hpp"

namespace npuops {

void ShapeIndex::assign(const Boxes& boxes, std::span<const Keyed> layout) {
  constexpr double kLeafNanoseconds = 4;  // a shape, by bench_nms
  size_ = std::ssize(layout);
  rows_.reserve(size_);
  std::transform(layout.begin(), layout.end(), rows_.data(), [](Keyed item) { return item.row; });
  set_.assign(boxes, {rows_.data(), 0, size_});

  Index count = divide_up(size_, kFanOut);
  nodes_.reserve(count + count / (kFanOut - 1) + std::ssize(tree_.levels));
  bounds_.reserve(count);
  const auto children = [](Index node, Index below) {
    return static_cast<int>(std::min<Index>(kFanOut, below - node * kFanOut));
  };
  parallel_for(count, nanoseconds_for(size_, kLeafNanoseconds), [&](Index begin, Index end) {
    for (Index n = begin; n < end; ++n) {
      bounds_[n] = kernels().build_leaf(set_.shapes(), n * kFanOut, children(n, size_), nodes_[n]);
    }
  });
  tree_ = {{nodes_.data()}, 1, 0, 0};
  // Leaves that are not sorted by place would make branches that cover everything.
  while (size_ > kFewShapes && count > 2) {
    Node* level = tree_.levels[tree_.height - 1] + count;
    for (Index n = 0; n < divide_up(count, kFanOut); ++n) {
      bounds_[n] = kernels().build_branch(&bounds_[n * kFanOut], children(n, count), level[n]);
    }
    tree_.levels[tree_.height++] = level;
    count = divide_up(count, kFanOut);
  }
  tree_.roots = static_cast<Row>(count);
}

NodeBounds ShapeIndex::bounds() const {
  Node above;
  NodeBounds all = bounds_[0];
  for (Row root = 1; root < tree_.roots; ++root) {
    const NodeBounds both[] = {all, bounds_[root]};
    all = kernels().build_branch(both, 2, above);
  }
  return all;
}

}  // namespace npuops
