// Where a search for a shape's neighbours has to look.
#pragma once

#include "geometry/kernels/shapes.hpp"
#include "index/kernels/table.hpp"

namespace npuops::NPUOPS_TARGET {

// NodeBounds, one a lane.
struct Windows {
  F64 left, top, right, bottom, least, most, floor, ceiling;
};

// What a shape must meet, in place and in size, to overlap these by more than the threshold.
template <class S>
NPUOPS_INLINE Windows windows_of(const S& shape, Criterion criterion) {
  const auto [measure, threshold] = criterion;
  const bool needs_share = measure == Measure::OverUnion || measure == Measure::OverFirst;
  const bool gives_share = measure == Measure::OverUnion || measure == Measure::OverSecond;
  const double share = needs_share ? threshold : 0;
  // A strip along the edge of the bounds cannot hold the share until it is deep enough.
  const Bounds offsets = shape.offset_bounds();
  const F64 needed = 0.999 * share * shape.area();
  const Point inset{needed / offsets.extent().y, needed / offsets.extent().x};
  const Point low = shape.origin + (offsets.low + inset);
  const Point high = shape.origin + (offsets.high - inset);
  Windows windows{low.x,
                  low.y,
                  high.x,
                  high.y,
                  shape.size() * share,
                  gives_share && threshold > 0 ? shape.size() / threshold : splat<F64>(kInfinity),
                  F64{},
                  F64{}};
  if constexpr (IsSolid<S>) {
    windows.floor = shape.z - 0.5 * shape.depth;
    windows.ceiling = shape.z + 0.5 * shape.depth;
  }
  return windows;
}

}  // namespace npuops::NPUOPS_TARGET
