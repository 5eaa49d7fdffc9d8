// Which points a shape holds, one point a lane. A shape of size 0 holds none.
#include "geometry/kernels/shapes.hpp"

namespace npuops::NPUOPS_TARGET {
namespace {

NPUOPS_INLINE Mask64 is_within(Point p, Bounds bounds) {
  return (p.x >= bounds.low.x) & (p.x <= bounds.high.x) & (p.y >= bounds.low.y) &
         (p.y <= bounds.high.y);
}

// A point is inside if it is on an edge, or an odd number of edges lie below it.
struct EdgeTest {
  Mask64 is_below, is_on;
};

NPUOPS_INLINE EdgeTest test_edge(Point p, Point from, Point to, F64 border) {
  const Point edge = to - from;
  const F64 side = flip_sign(cross(edge, p - from), bit_cast<U64>(edge.x));
  const Bounds near{{min(from.x, to.x) - border, min(from.y, to.y) - border},
                    {max(from.x, to.x) + border, max(from.y, to.y) + border}};
  return {((from.x <= p.x) ^ (to.x <= p.x)) & (side > 0),
          is_within(p, near) & (abs(side) <= border * (abs(edge.x) + abs(edge.y)))};
}

NPUOPS_INLINE Mask64 holds(const IsUpright auto& box, Point p) {
  return is_within(p, bounds_of(box));
}

NPUOPS_INLINE Mask64 holds(const Rectangle& box, Point p) {
  const Point offset = p - box.origin;
  const F64 border = border_width(box);
  return (abs(dot(box.axis, offset)) <= box.half.x + border) &
         (abs(cross(box.axis, offset)) <= box.half.y + border);
}

NPUOPS_INLINE Mask64 holds(const Quad& quad, Point p) {
  Mask64 odd{};
  Mask64 on{};
#pragma GCC unroll 4
  for (int k = 0; k < 4; ++k) {
    const EdgeTest test =
        test_edge(p - quad.origin, quad.corners[k], quad.corners[(k + 1) % 4], border_width(quad));
    odd ^= test.is_below;
    on |= test.is_on;
  }
  return odd | on;
}

// One edge a lane.
bool tree_holds(const EdgeTree& tree, double x, double y, double border) {
  const Point p{splat<F64>(x), splat<F64>(y)};
  Row pending[kMostPending] = {tree.root};
  Index below = 0;
  for (int count = 1; count > 0;) {
    const Row number = pending[--count];
    const EdgeNode& node = tree.nodes[number];
    if (max(max(node.low_x - x, x - node.high_x), node.low_y - y) > border) continue;
    if (y - node.high_y > border) {
      const Step* steps = tree.steps + node.first_step;
      const Row passed = steps_up_to(steps, node.steps, 0, x);
      below += passed > 0 ? static_cast<Index>(steps[passed - 1].level) : 0;
    } else if (number >= tree.leaf_count) {
      for (Row k = 0; k < node.children; ++k) pending[count++] = node.first_child + k;
    } else {
      const EdgeLeaf& leaf = tree.leaves[number];
      for (int k = 0; k < kLeafEdges; k += kDoubles) {
        const EdgeTest test =
            test_edge(p, {load<F64>(leaf.x0 + k), load<F64>(leaf.y0 + k)},
                      {load<F64>(leaf.x1 + k), load<F64>(leaf.y1 + k)}, splat<F64>(border));
        if (lane_bits(test.is_on) != 0) return true;
        below += __builtin_popcountll(lane_bits(test.is_below));
      }
    }
  }
  return below % 2 != 0;
}

NPUOPS_INLINE Mask64 holds(const Polygon& polygon, Point p) {
  const EdgeTree& tree = polygon.tree(0);
  Mask64 inside = is_within(p, polygon.bounds);
  for (std::uint64_t bits = lane_bits(inside); bits != 0; bits &= bits - 1) {
    const int k = __builtin_ctzll(bits);
    if (!tree_holds(tree, p.x[k] - tree.origin_x, p.y[k] - tree.origin_y, border_width(polygon)[0]))
      inside[k] = 0;
  }
  return inside;
}

template <class S>
NPUOPS_INLINE Mask64 holds_points(const S& shape, PointColumns points, Index first) {
  const Mask64 inside = holds(shape, {load<F64>(points.x + first), load<F64>(points.y + first)});
  if constexpr (IsSolid<S>)
    return inside & (abs(load<F64>(points.z + first) - shape.z) <= z_reach(shape));
  return inside;
}

// For each byte, its bits as bools.
constexpr struct Flags {
  bool of[256][8];
} kFlags = [] {
  Flags table{};
  for (int k = 0; k < 256 * 8; ++k) table.of[k / 8][k % 8] = (k / 8 >> k % 8 & 1) != 0;
  return table;
}();

template <class S>
void contains(Shapes shapes, Index one, PointColumns points, bool* out) {
  const S shape = splat_shape<S>(shapes, one);
  if (shape.size()[0] == 0) {
    __builtin_memset(out, 0, points.count);
    return;
  }
  const auto flags_at = [&](Index k) {
    return kFlags.of[lane_bits(holds_points(shape, points, k))];
  };
  Index k = 0;
  for (; k + kDoubles <= points.count; k += kDoubles)
    __builtin_memcpy(out + k, flags_at(k), kDoubles);
  if (k < points.count) __builtin_memcpy(out + k, flags_at(k), points.count - k);
}

// The index lists no shape of size 0.
template <class S>
void lowest_holders(Shapes shapes, const Row* list, Index count, const Row* rows,
                    PointColumns points, double* lowest) {
  for (Index s = 0; s < count; ++s) {
    const S shape = splat_shape<S>(shapes, list[s]);
    const auto row = splat<F64>(rows[list[s]]);
    for (Index k = 0; k < points.count; k += kDoubles) {
      const auto known = load<F64>(lowest + k);
      store(lowest + k, holds_points(shape, points, k) ? min(known, row) : known);
    }
  }
}

}  // namespace

void add_contains(GeometryKernels& table) {
  for_each_shape(table, []<class S>(ShapeKernels& kernels) {
    kernels.contains = contains<S>;
    kernels.lowest_holders = lowest_holders<S>;
  });
}

}  // namespace npuops::NPUOPS_TARGET
