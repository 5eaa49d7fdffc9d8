// What the kernels of suppression take and give.
#pragma once

#include "index/kernels/table.hpp"

namespace npuops {

// No kind of shape on any target has a larger `most_without_index`.
inline constexpr Index kMostWithoutIndex = 384;

inline constexpr Index kMostRegions = 1 << 15;

// Square regions, numbered row by row from (left, top). The outermost reach to infinity.
struct RegionGrid {
  double left, top, regions_a_unit;
  Index columns, rows;
};

struct SuppressionKernels {
  // Up to this many shapes, looking at all of them for each kept one beats an index.
  Index most_without_index;
  // That greedy loop, for shapes that come best first. Lists the kept ones, at most `limit`, and
  // returns how many. `owners` gets each shape's kept shape, in whole vectors.
  Index (*suppress)(Shapes, Index count, Criterion, double bar, Index limit, Row* kept,
                    double* owners);
  // The first region that each shape touches in the low 16 bits, and the last in the high ones.
  // Writes whole vectors.
  void (*find_regions)(Shapes, Index count, const RegionGrid&, std::uint32_t* out);
};

struct NmsKernels {
  SuppressionKernels of[kShapeKindCount];
  // Where a stable sort would put each key, in quadratic time. Keys are above INT32_MIN, and are
  // followed by a vector of INT32_MAX. Writes whole vectors.
  void (*rank)(const std::int32_t* keys, Index count, std::int32_t* places);
};

NPUOPS_KERNEL_TABLE(NmsKernels)

}  // namespace npuops
