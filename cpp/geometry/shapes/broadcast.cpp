#include "geometry/shapes/broadcast.hpp"

#include <algorithm>

namespace npuops {

Broadcast::Broadcast(std::span<const Index> a, std::span<const Index> b) {
  const bool are_equal = std::equal(a.begin(), a.end(), b.begin(), b.end());
  for (std::size_t k = 0; k < std::max(a.size(), b.size()); ++k) {
    const Index m = extent_from_end(a, k);
    const Index n = extent_from_end(b, k);
    const Index extent = m == 1 ? n : m;
    if (!are_equal && extent != 1) {
      axes_.push_back({extent, {m == 1 ? 0 : count_a_, n == 1 ? 0 : count_b_, count_}});
    }
    count_a_ *= m;
    count_b_ *= n;
    count_ *= extent;
  }
}

Broadcast::Place Broadcast::operator[](Index n) const {
  if (is_one_to_one()) return {n, n, n};
  Place place{0, 0, 0};
  for (const auto& [extent, stride] : axes_) {
    const Index at = n % extent;
    n /= extent;
    place = {place.a + at * stride.a, place.b + at * stride.b, place.out + at * stride.out};
  }
  return place;
}

Index Broadcast::group_by_a() {
  std::sort(axes_.begin(), axes_.end(), [](const Axis& p, const Axis& q) {
    return std::pair(p.stride.a, p.stride.out) < std::pair(q.stride.a, q.stride.out);
  });
  return count_a_ == 0 ? 0 : count_ / count_a_;
}

}  // namespace npuops
