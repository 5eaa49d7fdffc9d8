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

  // One of the boxes, in every lane.
  struct Box {
    F32 left, top, right, bottom;
  };

  NPUOPS_INLINE Box box(Index k) const {
    return {splat<F32>(left_[k]), splat<F32>(top_[k]), splat<F32>(right_[k]),
            splat<F32>(bottom_[k])};
  }

  // A bit for each of kFanOut boxes, from number `first` on, that meets `box`.
  NPUOPS_INLINE unsigned meeting(Index first, const Box& box) const {
    return meeting_bits([&](int lane) {
      return gaps(left_ + first + lane, right_ + first + lane, box.left, box.right) |
             gaps(top_ + first + lane, bottom_ + first + lane, box.top, box.bottom);
    });
  }

  // Appends first + k for each of `count` boxes k that meets `box`.
  NPUOPS_INLINE Row* list_meeting(Index count, const Box box, Row first, Row* end) const {
    for (Index k = 0; k < count; k += kFanOut)
      end = append_set_bits(end, static_cast<Row>(first + k), meeting(k, box));
    return end;
  }

 private:
  alignas(64) float left_[kMaxTileSide];
  alignas(64) float top_[kMaxTileSide];
  alignas(64) float right_[kMaxTileSide];
  alignas(64) float bottom_[kMaxTileSide];
};

}  // namespace npuops::NPUOPS_TARGET
