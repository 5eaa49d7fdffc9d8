// Weighted sums of pixels, one channel a lane, and the transpositions on either side of them.
#include "geometry/kernels/sincos.hpp"
#include "pooling/kernels/table.hpp"
#include "simd/simd.hpp"

namespace npuops::NPUOPS_TARGET {
namespace {

// Longer sums are made in parts, since float32 loses digits on a bin that covers a whole map.
constexpr Index kTapsAPart = 256;

// One pixel's block of channels.
template <class T>
struct Block {
  static constexpr int kVectors = kBlockChannels<T> / kLanes<T>;

  NPUOPS_INLINE friend Block operator+(Block a, const Block& b) {
    for (int k = 0; k < kVectors; ++k) a.vectors[k] += b.vectors[k];
    return a;
  }
  NPUOPS_INLINE friend Block operator*(Block a, T factor) {
    for (int k = 0; k < kVectors; ++k) a.vectors[k] *= factor;
    return a;
  }

  Vector<T> vectors[kVectors];
};

// `Value` is T or Block<T>. A block goes vector by vector, which keeps it in registers.
template <class Value, class T>
NPUOPS_INLINE Value read(const T* from) {
  if constexpr (std::is_same_v<Value, T>) {
    return *from;
  } else {
    Value block;
    for (int k = 0; k < Value::kVectors; ++k)
      block.vectors[k] = load<Vector<T>>(from + k * kLanes<T>);
    return block;
  }
}

template <class Value, class T>
NPUOPS_INLINE void write(T* to, const Value& value) {
  if constexpr (std::is_same_v<Value, T>) {
    *to = value;
  } else {
    for (int k = 0; k < Value::kVectors; ++k) store(to + k * kLanes<T>, value.vectors[k]);
  }
}

// Each round interleaves row k with row k + side / 2; log2(side) rounds transpose the square.
template <class T>
NPUOPS_INLINE void transpose(Vector<T> (&rows)[kLanes<T>]) {
  constexpr int kSide = kLanes<T>;
  using Low = decltype([](int lane) { return lane / 2 + lane % 2 * kSide; });
  using High = decltype([](int lane) { return lane / 2 + lane % 2 * kSide + kSide / 2; });
#pragma GCC unroll 4
  for (int round = 1; round < kSide; round *= 2) {
    Vector<T> mixed[kSide];
#pragma GCC unroll 8
    for (Index k = 0; k < kSide / 2; ++k) {
      mixed[2 * k] = shuffle<Low>(rows[k], rows[k + kSide / 2]);
      mixed[2 * k + 1] = shuffle<High>(rows[k], rows[k + kSide / 2]);
    }
#pragma GCC unroll 16
    for (int k = 0; k < kSide; ++k) rows[k] = mixed[k];
  }
}

template <class T>
void copy_to_slab(const Channels<const T>& channels, Index pixels, T* __restrict slab) {
  constexpr Index kBlock = kBlockChannels<T>;
  constexpr Index kSide = kLanes<T>;
  const auto [data, count, channel_step, pixel_step] = channels;
  Index pixel = 0;
  for (; pixel_step == 1 && pixel + kSide <= pixels; pixel += kSide) {
    for (Index first = 0; first < kBlock; first += kSide) {
      Vector<T> rows[kSide];
#pragma GCC unroll 16
      for (Index k = 0; k < kSide; ++k) {
        const Index channel = first + k;
        rows[k] =
            channel < count ? load<Vector<T>>(data + channel * channel_step + pixel) : Vector<T>{};
      }
      transpose<T>(rows);
#pragma GCC unroll 16
      for (Index k = 0; k < kSide; ++k) store(slab + (pixel + k) * kBlock + first, rows[k]);
    }
  }
  for (; pixel < pixels; ++pixel) {
    write(slab + pixel * kBlock, Block<T>{});
    for (Index k = 0; k < count; ++k)
      slab[pixel * kBlock + k] = data[k * channel_step + pixel * pixel_step];
  }
}

template <class T, bool kAdds>
void from_slab(const T* __restrict slab, Index pixels, const Channels<T>& channels) {
  constexpr Index kBlock = kBlockChannels<T>;
  constexpr Index kSide = kLanes<T>;
  const auto [data, count, channel_step, pixel_step] = channels;
  Index pixel = 0;
  for (; pixel_step == 1 && pixel + kSide <= pixels; pixel += kSide) {
    for (Index first = 0; first < count; first += kSide) {
      Vector<T> rows[kSide];
#pragma GCC unroll 16
      for (Index k = 0; k < kSide; ++k)
        rows[k] = load<Vector<T>>(slab + (pixel + k) * kBlock + first);
      transpose<T>(rows);
#pragma GCC unroll 16
      for (Index k = 0; k < kSide; ++k) {
        if (first + k >= count) break;
        T* to = data + (first + k) * channel_step + pixel;
        store(to, kAdds ? load<Vector<T>>(to) + rows[k] : rows[k]);
      }
    }
  }
  for (; pixel < pixels; ++pixel) {
    for (Index k = 0; k < count; ++k) {
      T& to = data[k * channel_step + pixel * pixel_step];
      to = kAdds ? to + slab[pixel * kBlock + k] : slab[pixel * kBlock + k];
    }
  }
}

// Nothing is fused, so that every target rounds alike.
template <class Value, class T>
NPUOPS_INLINE Value sum_of_part(const Tap<T>* tap, const Tap<T>* end, const T* pixels, Index step) {
  const auto term = [&](int k) {
    return read<Value>(pixels + tap[k].pixel * step) * tap[k].weight;
  };
  Value sum{};
  for (; end - tap >= 4; tap += 4) sum = sum + ((term(0) + term(1)) + (term(2) + term(3)));
  for (; tap < end; ++tap) sum = sum + term(0);
  return sum;
}

template <class Value, class T>
NPUOPS_INLINE Value sum_of_bin(const Tap<T>* tap, const Tap<T>* end, const T* pixels, Index step) {
  Value sum{};
  for (; end - tap > kTapsAPart; tap += kTapsAPart)
    sum = sum + sum_of_part<Value>(tap, tap + kTapsAPart, pixels, step);
  return sum + sum_of_part<Value>(tap, end, pixels, step);
}

template <class Value, class T>
NPUOPS_INLINE void spread_bin(const Tap<T>* tap, const Tap<T>* end, const Value weight, T* pixels,
                              Index step) {
#pragma GCC unroll 4
  for (; tap < end; ++tap) {
    T* pixel = pixels + tap->pixel * step;
    write(pixel, read<Value>(pixel) + weight * tap->weight);
  }
}

// The bins go through small slabs of their own, in which they take the place of pixels.
constexpr Index kBinsATurn = 16;

// A bin is finished in all its blocks before the next, so that channels-last is read in order.
template <class T>
NPUOPS_FLAT void pool_blocks(const RegionTaps<T>& region, const T* pixels, Index pixel_step,
                             Index channels, T* pooled, const T* upcoming) {
  constexpr Index kBlock = kBlockChannels<T>;
  alignas(64) T sums[kMaxPooledBlocks][kBinsATurn * kBlock];
  const Index blocks = (channels + kBlock - 1) / kBlock;
  const Index width = min(channels, kBlock);
  const auto first_channel = [&](Index block) { return min(block * kBlock, channels - width); };
  const auto [taps, ends, bins] = region;
  const Tap<T>* begin = taps;
  for (Index first = 0; first < bins; first += kBinsATurn) {
    const Index count = min(kBinsATurn, bins - first);
    for (Index k = 0; k < count; ++k) {
      const Tap<T>* end = taps + ends[first + k];
      for (Index block = 0; block < blocks; ++block) {
        prefetch(upcoming, ((first + k) * blocks + block) * Index{sizeof(Block<T>)});
        write(sums[block] + k * kBlock,
              sum_of_bin<Block<T>>(begin, end, pixels + first_channel(block), pixel_step));
      }
      begin = end;
    }
    for (Index block = 0; block < blocks; ++block) {
      T* to = pooled + first_channel(block) * bins + first;
      from_slab<T, false>(sums[block], count, {to, width, bins, 1});
    }
  }
}

template <class T>
NPUOPS_FLAT void spread_block(const RegionTaps<T>& region, const T* weights, Index channels,
                              T* slab, const T* upcoming) {
  constexpr Index kBlock = kBlockChannels<T>;
  alignas(64) T by_bin[kBinsATurn * kBlock];
  const auto [taps, ends, bins] = region;
  const Tap<T>* begin = taps;
  for (Index first = 0; first < bins; first += kBinsATurn) {
    const Index count = min(kBinsATurn, bins - first);
    copy_to_slab<T>({weights + first, channels, bins, 1}, count, by_bin);
    for (Index k = 0; k < count; ++k) {
      const Tap<T>* end = taps + ends[first + k];
      prefetch(upcoming, (first + k) * Index{sizeof(Block<T>)});
      spread_bin(begin, end, read<Block<T>>(by_bin + k * kBlock), slab, kBlock);
      begin = end;
    }
  }
}

template <class T>
void pool_channel(const RegionTaps<T>& region, const T* channel, Index pixel_step, T* pooled) {
  const Tap<T>* begin = region.taps;
  for (Index bin = 0; bin < region.bins; ++bin) {
    const Tap<T>* end = region.taps + region.ends[bin];
    pooled[bin] = sum_of_bin<T>(begin, end, channel, pixel_step);
    begin = end;
  }
}

template <class T>
void spread_channel(const RegionTaps<T>& region, const T* weights, T* channel, Index pixel_step) {
  const Tap<T>* begin = region.taps;
  for (Index bin = 0; bin < region.bins; ++bin) {
    const Tap<T>* end = region.taps + region.ends[bin];
    spread_bin(begin, end, weights[bin], channel, pixel_step);
    begin = end;
  }
}

void direction(double angle, bool degrees, double& cos, double& sin) {
  const Direction lanes = direction_of(splat<F64>(angle), degrees);
  cos = lanes.cos[0];
  sin = lanes.sin[0];
}

template <class T>
void fill(PoolingKernelsOf<T>& table) {
  table.copy_to_slab = copy_to_slab<T>;
  table.add_from_slab = from_slab<T, true>;
  table.pool_blocks = pool_blocks<T>;
  table.spread_block = spread_block<T>;
  table.pool_channel = pool_channel<T>;
  table.spread_channel = spread_channel<T>;
}

}  // namespace

void fill_table(const Tag* /*target*/, PoolingKernels& table) {
  fill<float>(table);
  fill<double>(table);
  table.direction = direction;
}

}  // namespace npuops::NPUOPS_TARGET
