#pragma once

#include "geometry/kernels/shapes.hpp"

namespace npuops::NPUOPS_TARGET {

// The bounds of up to kMaxTileSide shapes.
class TileBounds {
 public:
  template <class S>
  NPUOPS_INLINE void fill(Shapes shapes, Index first, Index count) {
    fill_with(count, [&](Index k) { return bounds_of(load_shapes<S>(shapes, first + k)); });
  }

  // `bounds_at(k)` gives a vector of them, from number k on.
  template <class BoundsAt>
  NPUOPS_INLINE void fill_with(Index count, BoundsAt bounds_at) {
    for (Index k = 0; k < count; k += kDoubles) {
      const Bounds bounds = bounds_at(k);
      store_as(left_ + k, within_float(bounds.low.x));
      store_as(top_ + k, within_float(bounds.low.y));
      store_as(right_ + k, within_float(bounds.high.x));
      store_as(bottom_ + k, within_float(bounds.high.y));
    }
    for (Index k = count; k % kFanOut != 0; ++k) {
      left_[k] = top_[k] = right_[k] = bottom_[k] = __builtin_inff();
    }
  }

  // Appends first + k for each of `count` boxes k that meets box `one` of `others`.
  NPUOPS_INLINE Row* meeting(Index count, const TileBounds& others, Index one, Row first,
                             Row* end) const {
    const auto left = splat<F32>(others.left_[one]);
    const auto top = splat<F32>(others.top_[one]);
    const auto right = splat<F32>(others.right_[one]);
    const auto bottom = splat<F32>(others.bottom_[one]);
    for (Index k = 0; k < count; k += kFanOut) {
      const unsigned bits = meeting_bits([&](int lane) {
        return gaps(left_ + k + lane, right_ + k + lane, left, right) |
               gaps(top_ + k + lane, bottom_ + k + lane, top, bottom);
      });
      end = append_set_bits(end, static_cast<Row>(first + k), bits);
    }
    return end;
  }

 private:
  alignas(64) float left_[kMaxTileSide];
  alignas(64) float top_[kMaxTileSide];
  alignas(64) float right_[kMaxTileSide];
  alignas(64) float bottom_[kMaxTileSide];
};

}  // namespace npuops::NPUOPS_TARGET
