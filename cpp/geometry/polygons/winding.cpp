// The winding number at a point is the sum of the directions of the chains below it. If no two
// chains cross, it is enough to find that number just under each chain.
#include "geometry/polygons/winding.hpp"

#include <algorithm>
#include <bit>

namespace npuops {
namespace {

// Whether the ring goes once around its mean, always the same way: 1 or -1 by that way, else 0.
int star_winding(std::span<const Point> ring) {
  Point sum{0, 0};
  for (const Point p : ring) sum = sum + p;
  const Point mean = (1 / static_cast<double>(ring.size())) * sum;
  Index forward = 0;
  Index backward = 0;
  Index rises = 0;
  Point before = ring.back() - mean;
  for (const Point corner : ring) {
    const Point p = corner - mean;
    forward += static_cast<int>(cross(before, p) > 0);
    backward += static_cast<int>(cross(before, p) < 0);
    rises += static_cast<int>(before.y <= 0) & static_cast<int>(p.y > 0);
    before = p;
  }
  if (rises != 1) return 0;
  return static_cast<int>(forward == std::ssize(ring)) -
         static_cast<int>(backward == std::ssize(ring));
}

bool runs_right(const Edge& edge) { return edge.from.x < edge.to.x; }

// Whether one chain is anywhere below the other, and anywhere above it.
struct Sides {
  bool is_below, is_above;
};

// Only its sign counts. The edge runs right.
double height_over(const Edge& edge, Point p) { return cross(edge.to - edge.from, p - edge.from); }

// Their ranges of x overlap.
Sides sides_of(std::span<const Edge> own, std::span<const Edge> other) {
  const auto first_past = [](std::span<const Edge> edges, double x) {
    return std::partition_point(edges.begin(), edges.end(),
                                [x](const Edge& edge) { return edge.to.x <= x; });
  };
  auto a = first_past(own, other.front().from.x);
  auto b = first_past(other, own.front().from.x);
  double least = 0;
  double most = 0;
  while (a != own.end() && b != other.end()) {
    // At both ends of the range of x that the two edges share. Indices stand in for branches, which
    // would be unpredictable.
    const double lefts[] = {-height_over(*a, b->from), height_over(*b, a->from)};
    const double rights[] = {-height_over(*a, b->to), height_over(*b, a->to)};
    const auto own_ends = static_cast<int>(a->to.x <= b->to.x);
    const auto other_ends = static_cast<int>(b->to.x <= a->to.x);
    const double left = lefts[static_cast<int>(a->from.x >= b->from.x)];
    const double right = rights[own_ends];
    least = std::min(least, std::min(left, right));
    most = std::max(most, std::max(left, right));
    a += own_ends;
    b += other_ends;
  }
  return {least < 0, most > 0};
}

}  // namespace

int WindingTest::winding_of(std::span<const Point> ring) {
  if (const int winding = star_winding(ring); winding != 0) return winding;
  return split_into_chains(ring) && order_chains() ? common_winding() : 0;
}

// False if there are none, or too many.
bool WindingTest::split_into_chains(std::span<const Point> ring) {
  if (edges_.size() < ring.size()) edges_.resize(ring.size());
  auto end = edges_.begin();
  Point from = ring.back();
  for (const Point to : ring) {
    *end = {from, to};
    end += static_cast<int>(from.x != to.x);
    from = to;
  }
  const auto chain_end = [&](auto first) {
    return std::find_if(first, end,
                        [&](const Edge& e) { return runs_right(e) != runs_right(*first); });
  };
  std::rotate(edges_.begin(), chain_end(edges_.begin()), end);  // to where a chain starts
  chains_.clear();
  for (auto first = edges_.begin(); first != end;) {
    if (chains_.size() == kMostChains) return false;
    const std::span<Edge> edges(first, chain_end(first));
    const int direction = runs_right(*first) ? 1 : -1;
    Bounds bounds;
    for (Edge& edge : edges) {
      if (direction < 0) std::swap(edge.from, edge.to);
      bounds.add(edge.from);
      bounds.add(edge.to);
    }
    if (direction < 0) std::reverse(edges.begin(), edges.end());
    chains_.push_back({edges, direction, bounds, 0});
    first += std::ssize(edges);
  }
  return !chains_.empty();
}

// False if two cross. Of two that coincide, neither is below the other.
bool WindingTest::order_chains() {
  for (std::size_t i = 0; i < chains_.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      Chain& a = chains_[i];
      Chain& b = chains_[j];
      if (std::max(a.bounds.low.x, b.bounds.low.x) >= std::min(a.bounds.high.x, b.bounds.high.x))
        continue;
      Sides sides{a.bounds.high.y<b.bounds.low.y, a.bounds.low.y> b.bounds.high.y};
      if (!sides.is_below && !sides.is_above) sides = sides_of(a.edges, b.edges);
      if (sides.is_below && sides.is_above) return false;
      b.below |= static_cast<std::uint64_t>(sides.is_below) << i;
      a.below |= static_cast<std::uint64_t>(sides.is_above) << j;
    }
  }
  return true;
}

// Just right of x.
int WindingTest::winding_under(const Chain& chain, double x) const {
  int winding = 0;
  for (std::uint64_t rest = chain.below; rest != 0; rest &= rest - 1) {
    const Chain& lower = chains_[std::countr_zero(rest)];
    if (lower.bounds.low.x <= x && x < lower.bounds.high.x) winding += lower.direction;
  }
  return winding;
}

int WindingTest::common_winding() const {
  int least = 0;
  int most = 0;
  const auto note = [&](int winding) {
    least = std::min(least, winding);
    most = std::max(most, winding);
  };
  for (const Chain& chain : chains_) {
    note(winding_under(chain, chain.bounds.low.x));
    // Two chains that meet at a turn of the ring cancel, unless only one of them is below.
    const std::uint64_t follow_a_lower = chain.below << 1 | chain.below >> (chains_.size() - 1);
    const std::uint64_t all = ~std::uint64_t{0} >> (kMostChains - chains_.size());
    for (std::uint64_t rest = (chain.below ^ follow_a_lower) & all; rest != 0; rest &= rest - 1) {
      const Chain& next = chains_[std::countr_zero(rest)];
      const double turn = next.direction > 0 ? next.bounds.low.x : next.bounds.high.x;
      if (chain.bounds.low.x < turn && turn < chain.bounds.high.x) note(winding_under(chain, turn));
    }
  }
  return most - least == 1 ? least + most : 0;
}

}  // namespace npuops
