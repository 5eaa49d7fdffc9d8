#pragma once

#include <span>
#include <vector>

#include "npuops/array.hpp"

namespace npuops {

// How two arrays of items pair up under NumPy's rule.
class Broadcast {
 public:
  struct Place {
    Index a, b, out;  // flat indices
  };

  // The axes must broadcast.
  Broadcast(std::span<const Index> a, std::span<const Index> b);

  Index count() const { return count_; }
  Place operator[](Index n) const;
  // Place n is item n of both, and of the result.
  bool is_one_to_one() const { return count_a_ == count_ && count_b_ == count_; }

  // Makes the places of each item of a consecutive, those items rising. Returns how many each has.
  Index group_by_a();

 private:
  struct Axis {
    Index extent;
    Place stride;
  };

  std::vector<Axis> axes_;  // innermost first; empty while one to one
  Index count_ = 1, count_a_ = 1, count_b_ = 1;
};

// The extent of an axis counted from the last, which is 1 where the shape has none.
inline Index extent_from_end(std::span<const Index> shape, std::size_t k) {
  return k < shape.size() ? shape[shape.size() - 1 - k] : 1;
}

}  // namespace npuops
