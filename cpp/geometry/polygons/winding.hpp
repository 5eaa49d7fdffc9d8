// Most rings wind once around all that they enclose, and so need no cutting. Showing that takes a
// fraction of the time that cutting does.
#pragma once

#include <cstdint>

#include "geometry/polygons/even_odd.hpp"

namespace npuops {

// Its memory serves one ring after another.
class WindingTest {
 public:
  // 1 or -1 if the ring winds just that often around every point that it winds around, but for
  // slivers as thin as rounding. It may touch and retrace itself. 0 if not, or if it is not known.
  int winding_of(std::span<const Point> ring);

 private:
  static constexpr int kMostChains = 64;  // one bit each, and all pairs are compared

  // A stretch of the ring that runs only right or only left. Its edges are turned to run right.
  struct Chain {
    std::span<const Edge> edges;
    int direction;  // 1 if it ran right, else -1
    Bounds bounds;
    std::uint64_t below;  // a bit for each chain that lies lower where both are
  };

  bool split_into_chains(std::span<const Point> ring);
  bool order_chains();
  int winding_under(const Chain& chain, double x) const;
  int common_winding() const;

  std::vector<Edge> edges_;  // without the vertical ones, which change no winding number
  std::vector<Chain> chains_;
};

}  // namespace npuops
