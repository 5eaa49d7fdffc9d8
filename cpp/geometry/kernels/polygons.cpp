// The area that two polygons share, with no clipping; and the points that a polygon holds.
//
// Inside a polygon the signs of the edges below add up to 1, so the shared area is minus the sum,
// over all pairs of edges, of their signs times the integral of the higher one. That is continuous
// in every corner, so edges that coincide need no special case. Where one node lies wholly below a
// leaf, its edges count only by their signs, which its steps give.
#include "geometry/kernels/edge_test.hpp"
#include "geometry/kernels/edge_tree.hpp"
#include "runtime/parallel.hpp"

namespace npuops::NPUOPS_TARGET {
namespace {

constexpr int kLeafVectors = kLeafEdges / kDoubles;

// Lets a walk through huge polygons be interrupted. A short one never reads the clock.
class LongWalk {
 public:
  NPUOPS_INLINE void visit() {
    if (++nodes_ % kNodesACheck == 0) [[unlikely]]
      check_interrupt();
  }

 private:
  static constexpr unsigned kNodesACheck = 512;
  unsigned nodes_ = 0;
};

// How many of the steps, moved by `shift`, lie at or before x.
Row steps_up_to(const Step* steps, Row count, double shift, double x) {
  Row passed = 0;
  while (count > 0) {
    const Row half = count / 2;
    const bool is_passed = steps[passed + half].x + shift <= x;
    passed += is_passed ? count - half : 0;
    count = half;
  }
  return passed;
}

// A polygon as seen from another origin.
struct ShiftedTree {
  const EdgeTree& tree;
  double x, y;
  const EdgeNode* window;  // if there is one, nothing outside it matters

  NPUOPS_INLINE EdgeNode node(Row number) const {
    EdgeNode moved = tree.nodes[number];
    moved.low_x += x;
    moved.high_x += x;
    moved.low_y += y;
    moved.high_y += y;
    return moved;
  }
};

struct Edges {
  F64 x0, y0, x1, y1, slope, sign;

  NPUOPS_INLINE F64 y_at(F64 x) const { return y0 + (x - x0) * slope; }

  // Cuts the edges to the window's width, and lays those that then pass above or below it along
  // its side. That changes no area within it, and keeps a large polygon's terms small.
  NPUOPS_INLINE void confine(const EdgeNode& window) {
    const F64 left = clamp(splat<F64>(window.low_x), x0, x1);
    const F64 right = clamp(splat<F64>(window.high_x), x0, x1);
    y1 = right < x1 ? y_at(right) : y1;
    y0 = y_at(left);
    x0 = left;
    x1 = right;
    const F64 side = clamp(y0, splat<F64>(window.low_y), splat<F64>(window.high_y));
    const Mask64 passes = max(min(y0, y1) - window.high_y, window.low_y - max(y0, y1)) > 0;
    y0 = passes ? side : y0;
    y1 = passes ? side : y1;
    slope = passes ? F64{} : slope;
  }
};

struct LeafEdges {
  NPUOPS_INLINE LeafEdges(const ShiftedTree& polygon, Row number) {
    constexpr double kLeastRun = 1e-200;
    const EdgeLeaf& leaf = polygon.tree.leaves[number];
    for (int v = 0; v < kLeafVectors; ++v) {
      const auto column = [&](const double* values) { return load<F64>(values + v * kDoubles); };
      Edges& edges = of[v];
      edges = {column(leaf.x0) + polygon.x,
               column(leaf.y0) + polygon.y,
               column(leaf.x1) + polygon.x,
               column(leaf.y1) + polygon.y,
               F64{},
               column(leaf.sign)};
      edges.slope = (edges.y1 - edges.y0) / max(edges.x1 - edges.x0, splat<F64>(kLeastRun));
      if (polygon.window != nullptr) edges.confine(*polygon.window);
    }
  }

  // A bit for each edge that has a stretch between the left and right sides of the bounds.
  NPUOPS_INLINE std::uint64_t within_width_of(const EdgeNode& bounds) const {
    std::uint64_t bits = 0;
    for (int v = 0; v < kLeafVectors; ++v) {
      const F64 left = max(of[v].x0, splat<F64>(bounds.low_x));
      const F64 right = min(of[v].x1, splat<F64>(bounds.high_x));
      bits |= lane_bits(right > left) << v * kDoubles;
    }
    return bits;
  }

  NPUOPS_INLINE Edges splat_edge(Row k) const {
    const auto lane = [&](const F64& values) {
      return splat<F64>(
          load<double>(reinterpret_cast<const char*>(&values) + k % kDoubles * sizeof(double)));
    };
    const Edges& edges = of[k / kDoubles];
    return {lane(edges.x0), lane(edges.y0),    lane(edges.x1),
            lane(edges.y1), lane(edges.slope), lane(edges.sign)};
  }

  Edges of[kLeafVectors];
};

// Sums twice the integrals. Edge k of a leaf adds to slot k, so every target sums in one order.
class PairIntegral {
 public:
  NPUOPS_INLINE void add_pairs(const LeafEdges& own, const EdgeNode& bounds,
                               const ShiftedTree& other, Row leaf) {
    constexpr double kLeastSpan = 1e-300;
    const LeafEdges others(other, leaf);
    for (std::uint64_t near = others.within_width_of(bounds); near != 0; near &= near - 1) {
      const Edges f = others.splat_edge(__builtin_ctzll(near));
      for (int v = 0; v < kLeafVectors; ++v) {
        const Edges& e = own.of[v];
        const F64 left = max(e.x0, f.x0);
        const F64 right = min(e.x1, f.x1);
        const F64 f0 = f.y_at(left);
        const F64 f1 = f.y_at(right);
        const F64 gap0 = e.y_at(left) - f0;
        const F64 gap1 = e.y_at(right) - f1;
        const F64 above = max(gap0, F64{}) + max(gap1, F64{});
        const F64 higher = (f0 + f1) + above * (above / (abs(gap0) + abs(gap1) + kLeastSpan));
        slots_[v] += right > left ? (e.sign * f.sign) * (right - left) * higher : F64{};
      }
    }
  }

  // Each leaf of `own` that meets the bounds of `other`. Above those bounds the signs of its edges
  // add up to 0, so no leaf there adds anything.
  void add_leaves(const ShiftedTree& own, const ShiftedTree& other, bool level_too) {
    const EdgeNode reach = other.node(other.tree.root);
    Row pending[kMostPending] = {own.tree.root};
    for (int count = 1; count > 0;) {
      const Row number = pending[--count];
      const EdgeNode node = own.node(number);
      if (is_beside_or_above(reach, node) || reach.high_y < node.low_y) continue;
      if (number < own.tree.leaf_count) {
        add_leaf(LeafEdges(own, number), node, other, level_too);
        continue;
      }
      for (Row k = node.children; k > 0; --k) pending[count++] = node.first_child + k - 1;
    }
  }

  NPUOPS_INLINE double area() const {
    double total = 0;
    for (int k = 0; k < kLeafEdges; ++k) total += slots_[k / kDoubles][k % kDoubles];
    return -0.5 * total;
  }

 private:
  static NPUOPS_INLINE bool is_beside_or_above(const EdgeNode& node, const EdgeNode& leaf) {
    return max(max(node.low_x - leaf.high_x, leaf.low_x - node.high_x), node.low_y - leaf.high_y) >
           0;
  }

  // With what lies below it, and if asked, with the leaves at its own height.
  NPUOPS_INLINE void add_leaf(const LeafEdges& edges, const EdgeNode& bounds,
                              const ShiftedTree& other, bool level_too) {
    Row pending[kMostPending] = {other.tree.root};
    double level = 0;
    for (int count = 1; count > 0; walk_.visit()) {
      const Row number = pending[--count];
      const EdgeNode node = other.node(number);
      if (node.high_y < bounds.low_y) {
        level += add_steps(edges, bounds, other, node);
      } else if (number >= other.tree.leaf_count) {
        for (Row child = node.first_child; child < node.first_child + node.children; ++child) {
          pending[count] = child;
          count += is_beside_or_above(other.node(child), bounds) ? 0 : 1;
        }
      } else if (level_too) {
        add_pairs(edges, bounds, other, number);
      }
    }
    if (level != 0) add_from(edges, bounds.low_x, level);
  }

  // The edges' own integrals right of x.
  NPUOPS_INLINE void add_from(const LeafEdges& edges, double x, double weight) {
    for (int v = 0; v < kLeafVectors; ++v) {
      const Edges& e = edges.of[v];
      const F64 left = clamp(splat<F64>(x), e.x0, e.x1);
      slots_[v] += (weight * e.sign) * (e.x1 - left) * (e.y_at(left) + e.y1);
    }
  }

  // Adds the steps within the leaf's bounds, and returns the level at their left end.
  NPUOPS_INLINE double add_steps(const LeafEdges& edges, const EdgeNode& bounds,
                                 const ShiftedTree& other, const EdgeNode& node) {
    const Step* steps = other.tree.steps + node.first_step;
    Row k = steps_up_to(steps, node.steps, other.x, bounds.low_x);
    const double first_level = k > 0 ? steps[k - 1].level : 0;
    for (double level = first_level; k < node.steps && steps[k].x + other.x < bounds.high_x; ++k) {
      add_from(edges, steps[k].x + other.x, steps[k].level - level);
      level = steps[k].level;
    }
    return first_level;
  }

  F64 slots_[kLeafVectors] = {};
  LongWalk walk_;
};

// Works from the origin of the smaller polygon, which keeps the error small against its area.
double shared_area(const EdgeTree& small, const EdgeTree& large, double whole) {
  constexpr Row kFewLeafPairs = 9;  // up to here the tree costs more than it saves
  const ShiftedTree a{small, 0, 0, nullptr};
  const ShiftedTree b{large, large.origin_x - small.origin_x, large.origin_y - small.origin_y,
                      &small.nodes[small.root]};
  PairIntegral integral;
  if (Index{small.leaf_count} * large.leaf_count <= kFewLeafPairs) {
    for (Row i = 0; i < small.leaf_count; ++i) {
      const LeafEdges edges(a, i);
      for (Row j = 0; j < large.leaf_count; ++j) integral.add_pairs(edges, a.node(i), b, j);
    }
  } else {
    integral.add_leaves(a, b, true);
    integral.add_leaves(b, a, false);
  }

  // An area within rounding of none or all is that. `ample` is well above the rounding seen on any
  // family of hard pairs. Where it would eat into the promised accuracy, less of it is used.
  constexpr double kSpareShare = 2e-11;
  const EdgeNode& p = small.nodes[small.root];
  const EdgeNode& q = large.nodes[large.root];
  const double width = p.high_x - p.low_x;
  const double height = p.high_y - p.low_y;
  const double reach =
      width * (height + (q.high_y - q.low_y)) + height * (width + (q.high_x - q.low_x));
  const double ample = 0x1p-49 * reach * __builtin_sqrt(small.leaf_count + large.leaf_count);
  const double rounding = clamp(kSpareShare * whole, ample / 16, ample);
  const double area = integral.area();
  if (area <= min(rounding, 0.5 * whole)) return 0;
  return area >= whole - rounding ? whole : area;
}

// Any fixed order, so that exchanging two polygons of one size changes no bit.
bool comes_first(const EdgeTree& a, const EdgeTree& b) {
  if (a.origin_x != b.origin_x) return a.origin_x < b.origin_x;
  if (a.origin_y != b.origin_y) return a.origin_y < b.origin_y;
  if (a.leaf_count != b.leaf_count) return a.leaf_count < b.leaf_count;
  return __builtin_memcmp(a.leaves, b.leaves, a.leaf_count * sizeof(EdgeLeaf)) < 0;
}

double polygon_intersection(const EdgeTree& a, const EdgeTree& b) {
  const bool a_is_smaller =
      a.bounds_area != b.bounds_area ? a.bounds_area < b.bounds_area : comes_first(a, b);
  return shared_area(a_is_smaller ? a : b, a_is_smaller ? b : a, min(a.area, b.area));
}

// One edge a lane.
bool tree_holds(const EdgeTree& tree, double x, double y, double border, LongWalk& walk) {
  const Point p{splat<F64>(x), splat<F64>(y)};
  Row pending[kMostPending] = {tree.root};
  Index below = 0;
  for (int count = 1; count > 0; walk.visit()) {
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

std::uint64_t polygon_contains(const EdgeTree& tree, const double* x, const double* y,
                               std::uint64_t asked, double border) {
  std::uint64_t held = 0;
  LongWalk walk;
  for (; asked != 0; asked &= asked - 1) {
    const int k = __builtin_ctzll(asked);
    const bool is_held = tree_holds(tree, x[k] - tree.origin_x, y[k] - tree.origin_y, border, walk);
    held |= static_cast<std::uint64_t>(is_held) << k;
  }
  return held;
}

}  // namespace

void add_polygons(GeometryKernels& table) {
  table.polygon_intersection = polygon_intersection;
  table.polygon_contains = polygon_contains;
}

}  // namespace npuops::NPUOPS_TARGET
