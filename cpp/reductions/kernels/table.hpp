// What the reduction kernels take and give.
#pragma once

#include <cstdint>

#include "npuops/reductions.hpp"
#include "runtime/targets.hpp"

namespace npuops {

inline constexpr Index kMaxPanelLanes = 1024;
inline constexpr Index kMaxColumnDepth = 256;  // a depth index fits the narrowest lane
inline constexpr Index kMaxVectorLanes = 64;
inline constexpr int kRowsAPass = 4;  // that a column kernel reads together
// A page: the processor's own prefetch stops at its end.
inline constexpr Index kRowPrefetchBytes = 4096;

// `lanes` reductions of `depth` elements each, in native byte order. For a row kernel each lane is
// contiguous and at least a vector deep, and `stride` bytes part the lanes. For a column kernel the
// lanes are adjacent and at least a vector wide, and `stride` bytes part the steps in depth.
struct Panel {
  const char* data;
  Index lanes;
  Index depth;
  Index stride;
  Index ahead;  // bytes from each element to one that is worth prefetching
};

struct Run {
  Index count;
  Index stride;  // bytes
};

// Copies outer x inner elements of any strides to rows that start `pitch` elements apart.
struct Packing {
  const char* from;
  Run outer;
  Run inner;
  bool byte_swapped;
  Index pitch;
};

// Keys order the winners of different panels: the larger is the more extreme.
inline constexpr std::int64_t kUnbeatable = INT64_MAX;

// Gives each lane's winning depth and, unless `best_keys` is null, its key.
using ExtremumKernel = void (*)(const Panel&, ExtremumOptions, Index* depths,
                                std::int64_t* best_keys);

// The k best of each lane of a panel. Each array of scratch has room for a lane and kTopkSlack
// more.
struct TopkJob {
  Index k;
  bool largest;
  std::uint32_t* depths;  // the result
  std::uint32_t* found;   // scratch
  void* keys;             // scratch, as wide as the elements
  void* found_keys;       // the same
};

inline constexpr Index kTopkSlack = 2 * kMaxVectorLanes;
// The row kernel sorts up to this many winners. Of more, it takes one lane at a time, and leaves
// them by rising depth, with their keys in `found_keys` as signed integers of which the largest is
// best.
inline constexpr Index kMaxSortedWinners = 64;
inline constexpr Index kMaxColumnWinners = 16;

// The row kernel writes the depth of a lane's j-th best at [lane * k + j]. It also takes lanes that
// are shorter than a vector, if a whole one can be read. The column kernel writes [j * lanes +
// lane].
using TopkKernel = void (*)(const Panel&, const TopkJob&);

// Running moments, one entry a lane, padded to whole vectors. The mean is the sum of two doubles,
// so that an offset of 1e9 does not round away the differences between blocks.
struct Moments {
  double* mean;
  double* mean_rest;
  double* squares;  // of deviations: NaN only after a NaN, infinite after an infinity or overflow
};

// Adds a panel to moments that hold `count` elements a lane; with 0 they may be uninitialised.
using MomentsKernel = void (*)(const Panel&, const Moments&, double count);

struct ElementKernels {
  void (*pack)(const Packing&, char* to);
  ExtremumKernel extremum_rows;
  ExtremumKernel extremum_columns;
  TopkKernel topk_rows;
  TopkKernel topk_columns;
  MomentsKernel moments_rows;
  MomentsKernel moments_columns;
  void (*to_doubles)(const char* from, Index count, double* to);  // whole vectors
};

struct ReductionKernels {
  int vector_bytes;
  ElementKernels of[kDTypeCount];
  void (*join_moments)(const Moments& into, double count, const Moments& other, double other_count,
                       Index lanes);
  // Turns squares into variances or their roots, and rounds the means. Infinite squares become -1,
  // and make it return false.
  bool (*finish_moments)(const Moments&, Index lanes, double divisor, bool root);
  // Writes values to out[first], out[first + step], ...
  void (*write_floats)(const double* values, Index count, FloatOutput out, Index first, Index step);
};

NPUOPS_KERNEL_TABLE(ReductionKernels)

#ifdef NPUOPS_TARGET
// Each kernel source fills in its own entries.
namespace NPUOPS_TARGET {
void add_pack(ReductionKernels& table);
void add_extremum(ReductionKernels& table);
void add_topk(ReductionKernels& table);
void add_moments(ReductionKernels& table);
}  // namespace NPUOPS_TARGET
#endif

}  // namespace npuops
