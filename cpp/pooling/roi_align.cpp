// Regions become taps once. Then each block of channels is brought to channels-last in a slab that
// stays in the cache, and all the regions are pooled from that.
#include "npuops/roi_align.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <mutex>

#include "pooling/batch.hpp"
#include "runtime/arithmetic.hpp"
#include "runtime/checks.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

// Up to this many channels, as in a mask or a photograph, a slab would be mostly padding.
constexpr Index kFewChannels = 3;

// Each batch of taps fills the slabs anew, so it is large where there are slabs. Otherwise it
// stays in the cache.
constexpr Index kBatchBytesWithSlabs = Index{32} << 20;
constexpr Index kBatchBytes = Index{2} << 20;

// Lends each thread a slab, so that fresh memory is faulted in once and not for every block.
template <class T>
class SlabPool {
 public:
  Buffer<T> borrow(Index slots) {
    Buffer<T> slab;
    if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
      slab = std::move(idle_.back());
      idle_.pop_back();
    }
    slab.reserve(slots * kBlockChannels<T>);
    return slab;
  }

  void give_back(Buffer<T> slab) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(slab));
  }

 private:
  std::mutex mutex_;
  std::vector<Buffer<T>> idle_;
};

// One call, in either direction. "Maps" are the features or their gradient, and "bins" the pooled
// result or its weights.
template <class T>
class RoiAlign {
 public:
  RoiAlign(const FeatureShape& shape, const RoiAlignOptions& options)
      : shape_(shape),
        pixels_(shape.height * shape.width),
        bins_(options.output_height * options.output_width),
        pixel_step_(shape.channels_last ? shape.channels : 1),
        channel_step_(shape.channels_last ? 1 : pixels_) {}

  void pool(std::span<const Region> regions, const T* maps, T* bins) {
    for (const Region& region : regions) {
      if (region.image != kNoImage) break;
      std::fill_n(bins + bins_at(region.row, 0), shape_.channels * bins_,
                  std::numeric_limits<T>::quiet_NaN());
    }
    const bool has_whole_blocks = shape_.channels_last && shape_.channels >= kBlock;
    const bool needs_slabs = shape_.channels > kFewChannels && !has_whole_blocks;
    for_each_batch(regions, needs_slabs, [&](Index image, TapBatch<T>& batch) {
      if (needs_slabs) {
        pool_through_slabs(batch, maps + image_at(image), bins);
      } else if (has_whole_blocks) {
        pool_channels_last(batch, maps + image_at(image), bins);
      } else {
        pool_by_channel(batch, maps + image_at(image), bins);
      }
    });
  }

  // No two threads add to one channel of one image, and each takes the regions in order. That is
  // why the thread count cannot change a sum.
  void spread(std::span<const Region> regions, const T* bins, T* maps) {
    const bool needs_slabs = shape_.channels > kFewChannels;
    for_each_batch(regions, needs_slabs, [&](Index image, TapBatch<T>& batch) {
      if (needs_slabs) {
        spread_through_slabs(batch, bins, maps + image_at(image));
      } else {
        spread_by_channel(batch, bins, maps + image_at(image));
      }
    });
  }

 private:
  static constexpr Index kBlock = kBlockChannels<T>;

  Index blocks() const { return divide_up(shape_.channels, kBlock); }
  Index image_at(Index image) const { return image * shape_.channels * pixels_; }
  Index bins_at(Index row, Index channel) const {
    return (row * shape_.channels + channel) * bins_;
  }
  Index channels_from(Index first) const { return std::min(kBlock, shape_.channels - first); }

  template <class Element>
  Channels<Element> block_of(Element* image, Index first_channel, Index first_pixel) const {
    return {image + first_channel * channel_step_ + first_pixel * pixel_step_,
            channels_from(first_channel), channel_step_, pixel_step_};
  }

  // Calls work(image, batch). Threads share the images if there are more of those than blocks, and
  // otherwise the work on each batch.
  template <class Work>
  void for_each_batch(std::span<const Region> regions, bool needs_slabs, const Work& work) const {
    std::vector<std::span<const Region>> by_image;
    for (auto first = regions.begin(); first != regions.end();) {
      const auto last = std::ranges::upper_bound(regions, first->image, {}, &Region::image);
      if (first->image != kNoImage) by_image.emplace_back(first, last);
      first = last;
    }
    const auto run_images = [&](Index begin, Index end) {
      TapBatch<T> batch;
      for (Index k = begin; k < end; ++k) {
        for (auto left = by_image[k]; !left.empty(); left = left.subspan(batch.size())) {
          batch.take(left, {shape_.height, shape_.width},
                     needs_slabs ? kBatchBytesWithSlabs : kBatchBytes);
          work(left[0].image, batch);
          check_interrupt();
        }
      }
    };
    const Index images = std::ssize(by_image);
    if (images <= blocks()) return run_images(0, images);
    const double a_bin = work::kGeometry + nanoseconds_for(blocks(), work::kRow);
    parallel_for(images, nanoseconds_for(std::ssize(regions) * bins_, a_bin), run_images);
  }

  // Calls work(first channel, slab) for each block of channels.
  template <class Work>
  void for_each_block(const TapBatch<T>& batch, const SlabLayout& layout, const Work& work) {
    const double each = batch.nanoseconds() + nanoseconds_for(layout.slots, work::kCell);
    parallel_for(blocks(), nanoseconds_for(blocks(), each), [&](Index begin, Index end) {
      Buffer<T> slab = slabs_.borrow(layout.slots);
      for (Index block = begin; block < end; ++block) work(block * kBlock, slab.data());
      slabs_.give_back(std::move(slab));
    });
  }

  void pool_through_slabs(TapBatch<T>& batch, const T* image, T* bins) {
    const SlabLayout layout = batch.point_to_slab();
    for_each_block(batch, layout, [&](Index channel, T* slab) {
      for (const SlabRun& run : layout.runs) {
        kernels_.copy_to_slab(block_of(image, channel, run.pixel), run.count,
                              slab + run.slot * kBlock);
      }
      parallel_for(batch.size(), batch.nanoseconds(), [&](Index begin, Index end) {
        for (Index k = begin; k < end; ++k) {
          kernels_.pool_blocks(batch.taps_of(k), slab, kBlock, channels_from(channel),
                               bins + bins_at(batch.row_of(k), channel),
                               bins + bins_at(batch.row_after(k), channel));
        }
      });
    });
  }

  void spread_through_slabs(TapBatch<T>& batch, const T* bins, T* image) {
    const SlabLayout layout = batch.point_to_slab();
    for_each_block(batch, layout, [&](Index channel, T* slab) {
      std::fill_n(slab, layout.slots * kBlock, T{0});
      for (Index k = 0; k < batch.size(); ++k) {
        kernels_.spread_block(batch.taps_of(k), bins + bins_at(batch.row_of(k), channel),
                              channels_from(channel), slab,
                              bins + bins_at(batch.row_after(k), channel));
      }
      for (const SlabRun& run : layout.runs) {
        kernels_.add_from_slab(slab + run.slot * kBlock, run.count,
                               block_of(image, channel, run.pixel));
      }
    });
  }

  // For channels-last with at least one whole block. The last block overlaps the one before.
  void pool_channels_last(const TapBatch<T>& batch, const T* image, T* bins) const {
    constexpr Index kMostChannels = kMaxPooledBlocks * kBlock;
    const double nanoseconds = nanoseconds_for(blocks(), batch.nanoseconds());
    parallel_for(batch.size(), nanoseconds, [&](Index begin, Index end) {
      for (Index k = begin; k < end; ++k) {
        for (Index next = 0; next < shape_.channels; next += kMostChannels) {
          const Index first = std::min(next, shape_.channels - kBlock);
          kernels_.pool_blocks(batch.taps_of(k), image + first, pixel_step_,
                               std::min(kMostChannels, shape_.channels - first),
                               bins + bins_at(batch.row_of(k), first),
                               bins + bins_at(batch.row_after(k), first));
        }
      }
    });
  }

  void pool_by_channel(const TapBatch<T>& batch, const T* image, T* bins) const {
    const double nanoseconds = nanoseconds_for(shape_.channels, batch.nanoseconds());
    parallel_for(batch.size(), nanoseconds, [&](Index begin, Index end) {
      for (Index k = begin; k < end; ++k) {
        for (Index channel = 0; channel < shape_.channels; ++channel) {
          kernels_.pool_channel(batch.taps_of(k), image + channel * channel_step_, pixel_step_,
                                bins + bins_at(batch.row_of(k), channel));
        }
      }
    });
  }

  void spread_by_channel(const TapBatch<T>& batch, const T* bins, T* image) const {
    const double nanoseconds = nanoseconds_for(shape_.channels, batch.nanoseconds());
    parallel_for(shape_.channels, nanoseconds, [&](Index begin, Index end) {
      for (Index channel = begin; channel < end; ++channel) {
        for (Index k = 0; k < batch.size(); ++k) {
          kernels_.spread_channel(batch.taps_of(k), bins + bins_at(batch.row_of(k), channel),
                                  image + channel * channel_step_, pixel_step_);
        }
      }
    });
  }

  const PoolingKernelsOf<T>& kernels_ = kernels<PoolingKernels>();
  const FeatureShape shape_;
  const Index pixels_, bins_;
  const Index pixel_step_, channel_step_;
  SlabPool<T> slabs_;
};

// An argument's name, size and type.
struct Operand {
  const char* name;
  Index size;
  bool wide;
};

// Checks all the arguments. Gives no regions if there is nothing to write.
std::vector<Region> checked_regions(const FeatureShape& shape, const Rois& rois,
                                    const RoiAlignOptions& options, Operand maps, Operand bins) {
  check_options(options);
  checked_count("a feature map", std::array{shape.height, shape.width}, kMaxMapPixels);
  const std::array map_axes{shape.images, shape.channels, shape.height, shape.width};
  check_size(maps.name, maps.size, checked_count(maps.name, map_axes, kMaxElements));
  std::vector<Region> regions = read_regions(rois, shape.images, options);
  const std::array bin_axes{Index{std::ssize(regions)}, shape.channels, options.output_height,
                            options.output_width};
  check_size(bins.name, bins.size, checked_count(bins.name, bin_axes, kMaxElements));
  if (bins.size == 0) return {};
  if (maps.wide != bins.wide) {
    fail(std::string(maps.name) + " and " + bins.name +
         " differ in type; expected floats for both, or doubles for both.");
  }
  return regions;
}

}  // namespace

void roi_align(FloatInput features, const FeatureShape& shape, const Rois& rois,
               const RoiAlignOptions& options, FloatOutput out) {
  const IeeeMode mode;
  const std::vector<Region> regions =
      checked_regions(shape, rois, options, {"features", features.size, features.wide},
                      {"out", out.size, out.wide});
  const auto pool = [&]<class T>(T* to) {
    RoiAlign<T>(shape, options).pool(regions, static_cast<const T*>(features.data), to);
  };
  if (out.wide) return pool(static_cast<double*>(out.data));
  pool(static_cast<float*>(out.data));
}

void add_roi_align_gradient(FloatInput weights, const FeatureShape& shape, const Rois& rois,
                            const RoiAlignOptions& options, FloatOutput gradient) {
  const IeeeMode mode;
  const std::vector<Region> regions =
      checked_regions(shape, rois, options, {"gradient", gradient.size, gradient.wide},
                      {"weights", weights.size, weights.wide});
  const auto spread = [&]<class T>(T* to) {
    RoiAlign<T>(shape, options).spread(regions, static_cast<const T*>(weights.data), to);
  };
  if (gradient.wide) return spread(static_cast<double*>(gradient.data));
  spread(static_cast<float*>(gradient.data));
}

}  // namespace npuops
