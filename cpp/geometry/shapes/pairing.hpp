// What dense overlaps and their gradients share: which shapes meet in each place of the result.
#pragma once

#include "geometry/shapes/broadcast.hpp"
#include "geometry/shapes/shape_set.hpp"

namespace npuops {

// Throws unless the axes broadcast.
Index overlap_count(std::span<const Index> a, std::span<const Index> b, bool aligned);

// Every pair of a result, with its rows in both sets. Of an exchanged pairing, `a` is the second.
Broadcast pairs_of(const Boxes& a, const Boxes& b, bool aligned, bool exchanged = false);

inline std::span<const Index> batch_axes(const Boxes& boxes) {
  return boxes.axes().first(boxes.axes().size() - 1);
}

// A few aligned pairs, prepared while they are in cache.
class PairBlock {
 public:
  static constexpr Index kSize = 256;

  PairBlock(const Boxes& a, const Boxes& b, const Broadcast& pairs)
      : first(common_kind(a, b)), second(first.kind()), a_(a), b_(b), pairs_(pairs) {}

  // Takes at most kSize places. False if one has a bad row.
  bool assign(Index begin, Index end);

  ShapeSet first, second;

 private:
  const Boxes& a_;
  const Boxes& b_;
  const Broadcast& pairs_;
};

}  // namespace npuops
