// The nodes of the spatial index: how they are built and searched.
#include "geometry/kernels/shapes.hpp"
#include "index/kernels/table.hpp"

namespace npuops::NPUOPS_TARGET {
namespace {

struct ChildBounds {
  Bounds bounds;
  F64 least, most;
  F64 floor, ceiling;
};

// `children(k)` gives the bounds of children k to k + kDoubles; one of size 0 is left out.
template <class S, class Children>
NPUOPS_INLINE NodeBounds build_node(Children children, int count, Node& node) {
  const auto far = splat<F64>(kInfinity);
  ChildBounds parts[kFanOut / kDoubles];
  ChildBounds all{{{far, far}, {-far, -far}}, far, F64{}, far, -far};
  node.living = 0;
  for (int k = 0; k < kFanOut; k += kDoubles) {
    const ChildBounds part = parts[k / kDoubles] = children(k);
    const Mask64 there = (lane_numbers() < static_cast<double>(count - k)) & (part.most > 0);
    const Point low = select(there, part.bounds.low, {far, far});
    const Point high = select(there, part.bounds.high, {-far, -far});
    all = {{{min(all.bounds.low.x, low.x), min(all.bounds.low.y, low.y)},
            {max(all.bounds.high.x, high.x), max(all.bounds.high.y, high.y)}},
           there ? min(all.least, part.least) : all.least,
           there ? max(all.most, part.most) : all.most,
           there ? min(all.floor, part.floor) : all.floor,
           there ? max(all.ceiling, part.ceiling) : all.ceiling};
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
  if constexpr (IsSolid<S>) {
    node.origin_z = node.living != 0 ? parts[child / kDoubles].floor[child % kDoubles] : 0;
    for (int k = 0; k < kFanOut; k += kDoubles) {
      store_as(node.floor + k, (parts[k / kDoubles].floor - node.origin_z) * node.scale);
      store_as(node.ceiling + k, (parts[k / kDoubles].ceiling - node.origin_z) * node.scale);
    }
  }
  return {min_lane(all.bounds.low.x),
          min_lane(all.bounds.low.y),
          max_lane(all.bounds.high.x),
          max_lane(all.bounds.high.y),
          min_lane(all.least),
          max_lane(all.most),
          IsSolid<S> ? min_lane(all.floor) : 0,
          IsSolid<S> ? max_lane(all.ceiling) : 0};
}

template <class S>
NodeBounds build_leaf(Shapes shapes, Index first, int count, Node& node) {
  const auto children = [&](int k) {
    const S shape = load_shapes<S>(shapes, first + (k < count ? k : 0));
    // Wide enough for every point that counts as on the border.
    const Point margin{4 * border_width(shape), 4 * border_width(shape)};
    const Bounds bounds = bounds_of(shape);
    ChildBounds child{
        {bounds.low - margin, bounds.high + margin}, shape.size(), shape.size(), F64{}, F64{}};
    if constexpr (IsSolid<S>) {
      const F64 reach = z_reach(shape) * (1 + 0x1p-50);
      child.floor = shape.z - reach;
      child.ceiling = shape.z + reach;
    }
    return child;
  };
  return build_node<S>(children, count, node);
}

template <class S>
NodeBounds build_branch(const NodeBounds* below, int count, Node& node) {
  const auto children = [&](int k) {
    const auto field = [&](double NodeBounds::* member) {
      return from_lanes<F64>([&](int lane) { return below[min(k + lane, count - 1)].*member; });
    };
    return ChildBounds{{{field(&NodeBounds::left), field(&NodeBounds::top)},
                        {field(&NodeBounds::right), field(&NodeBounds::bottom)}},
                       field(&NodeBounds::least),
                       field(&NodeBounds::most),
                       field(&NodeBounds::floor),
                       field(&NodeBounds::ceiling)};
  };
  return build_node<S>(children, count, node);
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
  NodeBounds window{shape.origin.x[0] + (offsets.low.x[0] + inset_x),
                    shape.origin.y[0] + (offsets.low.y[0] + inset_y),
                    shape.origin.x[0] + (offsets.high.x[0] - inset_x),
                    shape.origin.y[0] + (offsets.high.y[0] - inset_y),
                    size * share,
                    gives_share && threshold > 0 ? size / threshold : kInfinity,
                    0,
                    0};
  if constexpr (IsSolid<S>) {
    window.floor = shape.z[0] - 0.5 * shape.depth[0];
    window.ceiling = shape.z[0] + 0.5 * shape.depth[0];
  }
  return window;
}

// Goes down level by level, so that no branch depends on a single node.
template <class S>
NPUOPS_INLINE Index search_window(const Tree& tree, const NodeBounds window, Row* found,
                                  Row* scratch, Index room) {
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
      unsigned bits = fan_bits([&](int lane) {
        return bounds.meet(lane, left, top, right, bottom) &
               (load<F32>(node.most + lane) >= least) & (load<F32>(node.least + lane) <= most);
      });
      if constexpr (IsSolid<S>) {
        const F32 floor = narrow((window.floor - node.origin_z) * node.scale);
        const F32 ceiling = narrow((window.ceiling - node.origin_z) * node.scale);
        bits &= fan_bits([&](int lane) {
          return (load<F32>(node.floor + lane) <= ceiling) &
                 (load<F32>(node.ceiling + lane) >= floor);
        });
      }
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

template <class S>
Index search(const Tree& tree, Shapes a, Index one, Criterion criterion, Row* found, Row* scratch,
             Index room) {
  const S shape = splat_shape<S>(a, one);
  if (shape.size()[0] == 0) return 0;
  return search_window<S>(tree, window_of(shape, criterion.measure, criterion.threshold), found,
                          scratch, room);
}

template <class S>
Index search_points(const Tree& tree, PointColumns points, Row* found, Row* scratch, Index room) {
  const auto range_of = [&](const double* values, double& low, double& high) {
    F64 least = splat<F64>(values[0]);
    F64 most = least;
    for (Index k = 0; k < points.count; k += kDoubles) {
      const F64 some =
          lane_numbers() < static_cast<double>(points.count - k) ? load<F64>(values + k) : least;
      least = min(least, some);
      most = max(most, some);
    }
    low = min_lane(least);
    high = max_lane(most);
  };
  NodeBounds window{};
  window.most = kInfinity;
  range_of(points.x, window.left, window.right);
  range_of(points.y, window.top, window.bottom);
  if constexpr (IsSolid<S>) range_of(points.z, window.floor, window.ceiling);
  return search_window<S>(tree, window, found, scratch, room);
}

}  // namespace

void fill_table(const Tag* /*target*/, IndexKernels& table) {
  for_each_shape(table, []<class S>(TreeKernels& kernels) {
    kernels.build_leaf = build_leaf<S>;
    kernels.build_branch = build_branch<S>;
    kernels.search = search<S>;
    kernels.search_points = search_points<S>;
  });
  add_keys(table);
}

}  // namespace npuops::NPUOPS_TARGET
