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

// By the middle and extent of one child: a far child does not drag the frame from the others.
NPUOPS_INLINE Frame frame_near(const ChildBounds* parts, unsigned living) {
  if (living == 0) return {0, 0, 0, 1};
  const int child = __builtin_ctz(living);
  const ChildBounds& part = parts[child / kDoubles];
  const Point twice_middle = part.bounds.low + part.bounds.high;
  const Point extent = part.bounds.extent();
  const int lane = child % kDoubles;
  return {twice_middle.x[lane] / 2, twice_middle.y[lane] / 2, part.floor[lane],
          1 / clamp((extent.x + extent.y)[lane], kMinSide, kMaxCoordinate)};
}

// `children(k)` gives the bounds of children k to k + kDoubles; one of size 0 is left out.
template <class S, class Children>
NPUOPS_INLINE NodeBounds build_node(Children children, Level level, Index n, int count,
                                    const Frame* shared) {
  const auto far = splat<F64>(kInfinity);
  ChildBounds parts[kFanOut / kDoubles];
  ChildBounds all{{{far, far}, {-far, -far}}, far, F64{}, far, -far};
  unsigned living = 0;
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
    living |= static_cast<unsigned>(lane_bits(there)) << k;
  }
  level.living[n] = static_cast<Living>(living);
  Node& node = level.nodes[n];
  const Frame frame = node.frame = shared != nullptr ? *shared : frame_near(parts, living);
  for (int k = 0; k < kFanOut; k += kDoubles) {
    const ChildBounds& part = parts[k / kDoubles];
    store_as(node.left + k, within_float((part.bounds.low.x - frame.x) * frame.scale));
    store_as(node.top + k, within_float((part.bounds.low.y - frame.y) * frame.scale));
    store_as(node.right + k, within_float((part.bounds.high.x - frame.x) * frame.scale));
    store_as(node.bottom + k, within_float((part.bounds.high.y - frame.y) * frame.scale));
    store_as(node.least + k, within_float(part.least));
    store_as(node.most + k, within_float(part.most));
  }
  if constexpr (IsSolid<S>) {
    for (int k = 0; k < kFanOut; k += kDoubles) {
      store_as(node.floor + k, within_float((parts[k / kDoubles].floor - frame.z) * frame.scale));
      store_as(node.ceiling + k,
               within_float((parts[k / kDoubles].ceiling - frame.z) * frame.scale));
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
NodeBounds build_leaf(Shapes shapes, Level level, Index n, int count, const Frame* frame) {
  const auto children = [&](int k) {
    const S shape = load_shapes<S>(shapes, n * kFanOut + (k < count ? k : 0));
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
  return build_node<S>(children, level, n, count, frame);
}

template <class S>
NodeBounds build_branch(const NodeBounds* below, Level level, Index n, int count,
                        const Frame* frame) {
  const auto children = [&](int k) {
    const auto field = [&](double NodeBounds::* member) {
      return from_lanes<F64>(
          [&](int lane) { return below[n * kFanOut + min(k + lane, count - 1)].*member; });
    };
    return ChildBounds{{{field(&NodeBounds::left), field(&NodeBounds::top)},
                        {field(&NodeBounds::right), field(&NodeBounds::bottom)}},
                       field(&NodeBounds::least),
                       field(&NodeBounds::most),
                       field(&NodeBounds::floor),
                       field(&NodeBounds::ceiling)};
  };
  return build_node<S>(children, level, n, count, frame);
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

// A window in a frame, in every lane.
struct NarrowWindow {
  F32 left, top, right, bottom, least, most, floor, ceiling;
};

NPUOPS_INLINE NarrowWindow narrowed(const NodeBounds& window, const Frame& frame) {
  const auto narrow = [](double value) {
    return splat<F32>(static_cast<float>(within_float(value)));
  };
  const auto from = [&](double origin, double x) { return narrow((x - origin) * frame.scale); };
  return {from(frame.x, window.left),   from(frame.y, window.top),    from(frame.x, window.right),
          from(frame.y, window.bottom), narrow(window.least),         narrow(window.most),
          from(frame.z, window.floor),  from(frame.z, window.ceiling)};
}

template <class S>
NPUOPS_INLINE unsigned children_meeting(const Node& node, const NarrowWindow& window) {
  return meeting_bits([&](int k) {
    I32 any = gaps(node.left + k, node.right + k, window.left, window.right) |
              gaps(node.top + k, node.bottom + k, window.top, window.bottom) |
              gaps(node.least + k, node.most + k, window.least, window.most);
    if constexpr (IsSolid<S>)
      any |= gaps(node.floor + k, node.ceiling + k, window.floor, window.ceiling);
    return any;
  });
}

// Goes down level by level, so that no branch depends on a single node.
template <class S, class WindowFor>
NPUOPS_INLINE Index descend(const Tree& tree, WindowFor window_for, Row* found, Row* scratch,
                            Index room) {
  const auto visit = [&](Level level, Row n, Row* end) {
    const unsigned bits = children_meeting<S>(level.nodes[n], window_for(level.nodes[n]));
    return append_set_bits(end, n * kFanOut, bits & level.living[n]);
  };
  Row* nodes = tree.height % 2 == 0 ? scratch : found;
  Row* children = tree.height % 2 == 0 ? found : scratch;
  Row* end = nodes;
  const Level top = tree.levels[tree.height - 1];
  for (Row n = tree.first_root, roots = tree.roots; n < roots; ++n) {
    end = visit(top, n, end);
    if (end - nodes > room) return -1;
  }
  for (int height = tree.height - 1; height > 0; --height) {
    const Level level = tree.levels[height - 1];
    const Row* const last = end;
    end = children;
    for (const Row* n = nodes; n < last; ++n) {
      end = visit(level, *n, end);
      if (end - children > room) return -1;
    }
    Row* spent = nodes;
    nodes = children;
    children = spent;
  }
  return end - nodes;
}

template <class S>
NPUOPS_INLINE Index search_window(const Tree& tree, const NodeBounds window, Row* found,
                                  Row* scratch, Index room) {
  if (tree.shared_frame == nullptr) {
    const auto in_own_frame = [&](const Node& node) { return narrowed(window, node.frame); };
    return descend<S>(tree, in_own_frame, found, scratch, room);
  }
  const NarrowWindow shared = narrowed(window, *tree.shared_frame);
  return descend<S>(tree, [&](const Node& /*node*/) { return shared; }, found, scratch, room);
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
