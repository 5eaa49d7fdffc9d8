// What the pooling kernels take and give.
#pragma once

#include <cstdint>

#include "npuops/array.hpp"
#include "runtime/targets.hpp"

namespace npuops {

// The kernels work on a block of channels at once, one a lane. A block fills a cache line.
template <class T>
inline constexpr Index kBlockChannels = 64 / sizeof(T);
inline constexpr Index kMaxPooledBlocks = 16;

// One term of a bin's weighted sum of pixels.
template <class T>
struct Tap {
  std::uint32_t pixel;
  T weight;
};

// The taps of one region, bin after bin. Those of bin k end at `ends[k]`.
template <class T>
struct RegionTaps {
  const Tap<T>* taps;
  const Index* ends;
  Index bins;
};

// Up to a block of channels of one image. Steps are in elements.
template <class T>
struct Channels {
  T* data;
  Index count;
  Index channel_step, pixel_step;
};

// A slab holds one block of channels, pixel after pixel. `pooled` and `weights` hold a row of bins
// for each channel.
template <class T>
struct PoolingKernelsOf {
  // Between an image's first `pixels` pixels and a slab, whose further channels become 0.
  void (*copy_to_slab)(const Channels<const T>& image, Index pixels, T* slab);
  void (*add_from_slab)(const T* slab, Index pixels, const Channels<T>& image);

  // Pools up to kMaxPooledBlocks of adjacent channels, from a slab or a channels-last image. It
  // reads at least a whole block at each tap. `upcoming` is the next call's `pooled` or `weights`:
  // regions' bins lie far apart, so the processor would not fetch them ahead by itself.
  void (*pool_blocks)(const RegionTaps<T>&, const T* pixels, Index pixel_step, Index channels,
                      T* pooled, const T* upcoming);
  // The transpose of pooling: adds each bin's weight to the pixels of its taps.
  void (*spread_block)(const RegionTaps<T>&, const T* weights, Index channels, T* slab,
                       const T* upcoming);

  // The same for a single channel in its image, with the same roundings.
  void (*pool_channel)(const RegionTaps<T>&, const T* channel, Index pixel_step, T* pooled);
  void (*spread_channel)(const RegionTaps<T>&, const T* weights, T* channel, Index pixel_step);
};

struct PoolingKernels : PoolingKernelsOf<float>, PoolingKernelsOf<double> {
  void (*direction)(double angle, bool degrees, double& cos, double& sin);
};

NPUOPS_KERNEL_TABLE(PoolingKernels)

}  // namespace npuops
