// What the kernels for masks take and give.
#pragma once

#include <cstdint>

#include "npuops/array.hpp"
#include "runtime/targets.hpp"

namespace npuops {

// The types of a mask's coordinates. A key is a pixel's x above its y, so keys rise as RLE reads.
// Narrow ones halve the memory and double the lanes, and serve images up to kMaxNarrowSide.
struct NarrowPixels {
  using Coordinate = std::int16_t;
  using Key = std::int32_t;
  static constexpr int kBits = 16;
};
struct WidePixels {
  using Coordinate = std::int32_t;
  using Key = std::int64_t;
  static constexpr int kBits = 32;
};
inline constexpr Index kMaxNarrowSide = INT16_MAX;

// Kernels read up to this many bytes past a mask's memory.
inline constexpr Index kMaskSlack = 64;

// A mask is an envelope less its gaps. In each column of its bounds, the envelope reaches from the
// first pixel to the last, so two envelopes meet one column a lane. A column with several runs has
// gaps between them, which for most objects are few.
struct MaskRuns {
  // The keys at which each gap begins and ends, rising; then the coordinates at which the envelope
  // begins in each column; then those at which it ends. An empty column has 0 for both.
  const void* data;
  Index gaps;
  std::int32_t left, columns;
};

struct MaskKernels {
  // The number of pixels in both. Their ranges of columns must overlap.
  Index (*narrow_intersection)(const MaskRuns&, const MaskRuns&);
  Index (*wide_intersection)(const MaskRuns&, const MaskRuns&);
  // Lists the elements whose bits differ between two lines, each of `count` elements of `size`
  // bytes. The list has room for count + 1. Returns its length.
  Index (*differences)(const char* a, const char* b, Index count, int size, std::int32_t* list);
};

NPUOPS_KERNEL_TABLE(MaskKernels)

}  // namespace npuops
