// The steps of a convex hull that would otherwise be all mispredicted branches.
#include "geometry/kernels/shapes.hpp"

namespace npuops::NPUOPS_TARGET {
namespace {

NPUOPS_INLINE Point points_from(const double* xy, Index first) {
  const auto low = load<F64>(xy + 2 * first);
  const auto high = load<F64>(xy + 2 * first + kDoubles);
  return {shuffle<Evens>(low, high), shuffle<Odds>(low, high)};
}

NPUOPS_INLINE Point splat_point(const double* xy, Index k) {
  return {splat<F64>(xy[2 * k]), splat<F64>(xy[2 * k + 1])};
}

// The greatest value so far, and the first place where it stands.
struct Peak {
  F64 value = splat<F64>(-kInfinity);
  F64 place{};

  NPUOPS_INLINE void add(F64 values, F64 places) {
    place = values > value ? places : place;
    value = max(value, values);
  }
  NPUOPS_INLINE Index where() const {
    return static_cast<Index>(min_lane(value == max_lane(value) ? place : splat<F64>(kInfinity)));
  }
};

Index outer_points(const double* xy, Index count, Row* list) {
  constexpr int kDirections = 8;
  Peak peaks[kDirections];
  for (Index k = 0; k < count; k += kDoubles) {
    const Point p = points_from(xy, k) - splat_point(xy, 0);
    const F64 places = lane_numbers() + static_cast<double>(k);
    const F64 reaches[] = {p.x, p.x + p.y, p.y, p.y - p.x};
    for (int d = 0; d < kDirections / 2; ++d) {
      peaks[d].add(reaches[d], places);
      peaks[d + kDirections / 2].add(-reaches[d], places);
    }
  }
  Point extremes[kDirections];
  for (int d = 0; d < kDirections; ++d) extremes[d] = splat_point(xy, peaks[d].where());

  Row* end = list;
  for (Index k = 0; k < count; k += kDoubles) {
    const Point p = points_from(xy, k);
    auto depth = splat<F64>(kInfinity);
    for (int d = 0; d < kDirections; ++d) {
      const Point edge = extremes[d] - extremes[(d + kDirections - 1) % kDirections];
      depth = abs(edge.x) + abs(edge.y) > 0 ? min(depth, cross(edge, p - extremes[d])) : depth;
    }
    const Mask64 is_outer =
        ((depth <= 0) | (depth == kInfinity)) & (lane_numbers() < static_cast<double>(count - k));
    end = append_set_bits(end, static_cast<Row>(k), static_cast<unsigned>(lane_bits(is_outer)));
  }
  return end - list;
}

// Each point goes to the place that the count of those before it gives.
void sort_points(const double* xy, Index count, double* sorted) {
  for (Index k = 0; k < count; k += kDoubles) {
    const Point p = points_from(xy, k);
    const F64 places = lane_numbers() + static_cast<double>(k);
    Mask64 before{};
    for (Index other = 0; other < count; ++other) {
      const Point q = splat_point(xy, other);
      const F64 by_x = p.x - q.x;
      const F64 by_y = p.y - q.y;
      before -= (by_x != 0 ? by_x : by_y != 0 ? by_y : places - static_cast<double>(other)) > 0;
    }
    for (Index lane = 0; lane < min<Index>(kDoubles, count - k); ++lane) {
      __builtin_memcpy(sorted + 2 * before[lane], xy + 2 * (k + lane), 2 * sizeof(double));
    }
  }
}

Index tightest_edge(const double* xy, Index count) {
  Peak best;
  for (Index k = 0; k < count; k += kDoubles) {
    const Point from = points_from(xy, k);
    const Point axis = points_from(xy, k + 1) - from;
    F64 behind{};
    F64 ahead{};
    F64 across{};
    for (Index corner = 0; corner < count; ++corner) {
      const Point p = splat_point(xy, corner) - from;
      const F64 along = axis.x * p.x + axis.y * p.y;
      behind = min(behind, along);
      ahead = max(ahead, along);
      across = max(across, cross(axis, p));
    }
    const F64 places = lane_numbers() + static_cast<double>(k);
    const F64 area = (ahead - behind) * across / (axis.x * axis.x + axis.y * axis.y);
    const Mask64 is_edge = (places < static_cast<double>(count)) & (area == area);
    best.add(is_edge ? -area : best.value, places);
  }
  return best.where();
}

}  // namespace

void add_hull(GeometryKernels& table) {
  table.outer_points = outer_points;
  table.sort_points = sort_points;
  table.tightest_edge = tightest_edge;
}

}  // namespace npuops::NPUOPS_TARGET
