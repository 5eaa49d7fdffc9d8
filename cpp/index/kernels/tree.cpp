// The nodes of the spatial index: how they are built and searched.
#include "geometry/kernels/shapes.hpp"
#include "index/kernels/table.hpp"

namespace npuops::NPUOPS_TARGET {
namespace {

struct ChildBounds {
  Bounds bounds;
  F64 least, most;
};

// `children(k)` gives the bounds of children k to k + kDoubles; one of size 0 is left out.
template <class Children>
NPUOPS_INLINE NodeBounds build_node(Children children, int count, Node& node) {
  const auto far = splat<F64>(kInfinity);
  ChildBounds parts[kFanOut / kDoubles];
  ChildBounds all{{{far, far}, {-far, -far}}, far, F64{}};
  node.living = 0;
  for (int k = 0; k < kFanOut; k += kDoubles) {
    const ChildBounds part = parts[k / kDoubles] = children(k);
    const Mask64 there = (lane_numbers() < static_cast<double>(count - k)) & (part.most > 0);
    const Point low = select(there, part.bounds.low, {far, far});
    const Point high = select(there, part.bounds.high, {-far, -far});
    all = {{{min(all.bounds.low.x, low.x), min(all.bounds.low.y, low.y)},
            {max(all.bounds.high.x, high.x), max(all.bounds.high.y, high.y)}},
           there ? min(all.least, part.least) : all.least,
           there ? max(all.most, part.most) : all.most};
    node.living |= static_cast<std::uint32_t>(lane_bits(there)) << k;
  }
  // The middle and extent of one child: a far child does not drag the frame from the others.
  const int child = __builtin_ctz(node.living | 1U << kFanOut) % kFanOut;
  const Bounds& near = parts[child / kDoubles].bounds;
  node.origin_x = node.living != 0 ? (near.low.x + near.high.x)[child % kDoubles] / 2 : 0;
  node.origin_y = node.living != 0 ? (near.low.y + near.high.y)[child % kDoubles] / 2 : 0;
  const Point extent = near.high - near.low;
  node.scale = 1 / clamp((extent.x + extent.y)[child % kDoubles], kMinSide, kMaxCoordinate);
  for (int k = 0; k < kFanOut; k += kDoubles) {
    const ChildBounds& part = parts[k / kDoubles];
    store_as(node.left + k, (part.bounds.low.x - node.origin_x) * node.scale);
    store_as(node.top + k, (part.bounds.low.y - node.origin_y) * node.scale);
    store_as(node.right + k, (part.bounds.high.x - node.origin_x) * node.scale);
    store_as(node.bottom + k, (part.bounds.high.y - node.origin_y) * node.scale);
    store_as(node.least + k, part.least);
    store_as(node.most + k, part.most);
  }
  return {min_lane(all.bounds.low.x),  min_lane(all.bounds.low.y), max_lane(all.bounds.high.x),
          max_lane(all.bounds.high.y), min_lane(all.least),        max_lane(all.most)};
}

template <class S>
NodeBounds build_leaf(Shapes shapes, Index first, int count, Node& node) {
  const auto children = [&](int k) {
    const S shape = load_shapes<S>(shapes, first + (k < count ? k : 0));
    return ChildBounds{bounds_of(shape), shape.size(), shape.size()};
  };
  return build_node(children, count, node);
}

NodeBounds build_branch(const NodeBounds* below, int count, Node& node) {
  const auto children = [&](int k) {
    const auto field = [&](double NodeBounds::* member) {
      return from_lanes<F64>([&](int lane) { return below[min(k + lane, count - 1)].*member; });
    };
    return ChildBounds{{{field(&NodeBounds::left), field(&NodeBounds::top)},
                        {field(&NodeBounds::right), field(&NodeBounds::bottom)}},
                       field(&NodeBounds::least),
                       field(&NodeBounds::most)};
  };
  return build_node(children, count, node);
}

// What a shape must meet, in place and in size, to overlap this one by more than the threshold.
template <class S>
NPUOPS_INLINE NodeBounds window_of(const S& shape, Measure measure, double threshold) {
  const bool needs_share = measure == Measure::OverUnion || measure == Measure::OverFirst;
  const bool gives_share = measure == Measure::OverUnion || measure == Measure::OverSecond;
  const double share = needs_share ? threshold : 0;
  // A strip along the edge of the bounds cannot hold the share until it is deep enough.
  const Bounds offsets = shape.offset_bounds();
  const Point extent = offsets.high - offsets.low;
  const double needed = 0.999 * share * shape.area()[0];
  const double inset_x = needed / extent.y[0];
  const double inset_y = needed / extent.x[0];
  const double size = shape.size()[0];
  return {shape.origin.x[0] + (offsets.low.x[0] + inset_x),
          shape.origin.y[0] + (offsets.low.y[0] + inset_y),
          shape.origin.x[0] + (offsets.high.x[0] - inset_x),
          shape.origin.y[0] + (offsets.high.y[0] - inset_y),
          size * share,
          gives_share && threshold > 0 ? size / threshold : kInfinity};
}

// Goes down level by level, so that no branch depends on a single node.
template <class S>
Index search(const Tree& tree, Shapes a, Index one, Criterion criterion, Row* found, Row* scratch,
             Index room) {
  const S shape = splat_shape<S>(a, one);
  if (shape.size()[0] == 0) return 0;
  const NodeBounds window = window_of(shape, criterion.measure, criterion.threshold);
  const auto narrow = [](double value) { return splat<F32>(static_cast<float>(value)); };
  const F32 least = narrow(window.least);
  const F32 most = narrow(window.most);

  Row* nodes = tree.height % 2 == 0 ? found : scratch;
  Row* children = tree.height % 2 == 0 ? scratch : found;
  Index count = tree.roots - tree.first_root;
  for (Index k = 0; k < count; ++k) nodes[k] = static_cast<Row>(tree.first_root + k);
  for (int level = tree.height - 1; level >= 0; --level) {
    Row* end = children;
    for (Index k = 0; k < count; ++k) {
      const Node& node = tree.levels[level][nodes[k]];
      const FloatBounds bounds{node.left, node.top, node.right, node.bottom};
      const F32 left = narrow((window.left - node.origin_x) * node.scale);
      const F32 top = narrow((window.top - node.origin_y) * node.scale);
      const F32 right = narrow((window.right - node.origin_x) * node.scale);
      const F32 bottom = narrow((window.bottom - node.origin_y) * node.scale);
      const unsigned bits = fan_bits([&](int lane) {
        return bounds.meet(lane, left, top, right, bottom) &
               (load<F32>(node.most + lane) >= least) & (load<F32>(node.least + lane) <= most);
      });
      end = append_set_bits(end, nodes[k] * kFanOut, bits & node.living);
      if (end - children > room) return -1;
    }
    count = end - children;
    Row* spent = nodes;
    nodes = children;
    children = spent;
  }
  return count;
}

}  // namespace

void fill_table(const Tag* /*target*/, IndexKernels& table) {
  for_each_shape(table, []<class S>(TreeKernels& kernels) {
    kernels.build_leaf = build_leaf<S>;
    kernels.search = search<S>;
  });
  table.build_branch = build_branch;
  add_keys(table);
}

}  // namespace npuops::NPUOPS_TARGET
