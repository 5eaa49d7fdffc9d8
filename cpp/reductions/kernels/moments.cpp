// Mean and variance in one pass. Each block sums x - shift and its square in float64, the shift
// being the block's first element, and blocks are joined by Chan's formula.
#include "reductions/kernels/elements.hpp"
#include "reductions/kernels/table.hpp"

namespace npuops::NPUOPS_TARGET {
namespace {

// When the shift is an outlier, the sums of a block of n cancel by up to a factor n. These lengths
// hold the error under 1e-11 for results in float64, which any element type may be asked for.
constexpr Index kRowBlock = Index{128} * kDoubles;
constexpr Index kColumnBlock = 128;

// A double cannot hold every 64-bit integer, so those are read as the sum of two that it can.
template <class T>
inline constexpr bool kIsSplit = std::is_integral_v<T> && sizeof(T) == 8;

template <class T>
struct Values {
  F64 high{};
  F64 low{};

  static NPUOPS_INLINE Values read(const char* from) {
    if constexpr (kIsSplit<T>) {
      constexpr T kLowBits = (1 << (64 - 53)) - 1;
      const auto whole = load<Vector<T>>(from);
      const Vector<T> parts[] = {whole & ~kLowBits, whole & kLowBits};
      return {widen(reinterpret_cast<const char*>(parts), As<T>{}),
              widen(reinterpret_cast<const char*>(parts + 1), As<T>{})};
    } else {
      return {widen(from, As<T>{})};
    }
  }

  NPUOPS_INLINE Values lane(int k) const { return {splat<F64>(high[k]), splat<F64>(low[k])}; }
  NPUOPS_INLINE F64 minus(Values other) const {
    return kIsSplit<T> ? (high - other.high) + (low - other.low) : high - other.high;
  }
};

struct Sums {
  F64 first{};
  F64 second{};

  NPUOPS_INLINE void add(F64 deviation) {
    first += deviation;
    second = mul_add(deviation, deviation, second);
  }
};

struct BlockSums {
  alignas(64) double shift[kMaxPanelLanes];
  alignas(64) double shift_low[kMaxPanelLanes];  // for split types only
  alignas(64) double first[kMaxPanelLanes];
  alignas(64) double second[kMaxPanelLanes];
};

// Adds to a vector of lanes a part whose mean is `mean + rest`.
NPUOPS_INLINE void join(const Moments& into, Index lane, double count, double other_count, F64 mean,
                        F64 rest, F64 squares) {
  if (count > 0) {
    const double share = other_count / (count + other_count);
    const F64 old_mean = load<F64>(into.mean + lane);
    const F64 old_rest = load<F64>(into.mean_rest + lane);
    const F64 gap = (mean - old_mean) + (rest - old_rest);
    const F64 step = old_rest + gap * share;
    const F64 between = gap * gap * (count * share);
    squares +=
        load<F64>(into.squares + lane) + (between < kInfinity ? between : splat<F64>(kInfinity));
    mean = old_mean + step;
    rest = step - (mean - old_mean);
  }
  store(into.mean + lane, mean);
  store(into.mean_rest + lane, rest);
  store(into.squares + lane, squares);
}

template <class T>
NPUOPS_INLINE void join_block(const Moments& into, double count, const BlockSums& block,
                              Index entry, Index lanes, Index depth) {
  const auto added = static_cast<double>(depth);
  for (Index lane = 0; lane < lanes; lane += kDoubles, entry += kDoubles) {
    const F64 first = load<F64>(block.first + entry);
    const F64 offset = first / added;
    F64 shift = load<F64>(block.shift + entry);
    F64 rest = offset;
    if constexpr (kIsSplit<T>) {
      const F64 high = shift;
      const F64 low = load<F64>(block.shift_low + entry);
      shift += low;
      rest += low - (shift - high);
    }
    const F64 second = abs(shift) == kInfinity ? abs(shift) : load<F64>(block.second + entry);
    join(into, lane, count, added, shift, rest,
         second < kInfinity ? second - first * offset : second);
  }
}

// Sums elements [begin, end) of a row. `end` is at least a vector in.
template <class T, bool kShifted>
NPUOPS_INLINE void sum_run(const char* row, Index begin, Index end, Index ahead, BlockSums& block,
                           Index lane) {
  constexpr Index kSize = sizeof(T);
  const auto read = [&](Index at) { return Values<T>::read(row + at * kSize); };
  const Values<T> tail = read(end - kDoubles);
  Values<T> shift;
  if constexpr (kShifted) {
    shift = end - begin >= kDoubles ? read(begin).lane(0) : tail.lane(kDoubles - 1);
  }
  Sums sums[4];
  Index at = begin;
  for (; at + 4 * kDoubles <= end; at += 4 * kDoubles) {
    for (Index line = 0; line < 4 * kDoubles * kSize; line += 64) {
      prefetch(row + at * kSize, ahead + line);
    }
    for (Index k = 0; k < 4; ++k) sums[k].add(read(at + k * kDoubles).minus(shift));
  }
  for (; at + kDoubles <= end; at += kDoubles) sums[0].add(read(at).minus(shift));
  if (at < end) {
    const auto counted = static_cast<double>(kDoubles - (end - at));
    sums[1].add(lane_numbers() >= counted ? tail.minus(shift) : F64{});
  }
  block.shift[lane] = shift.high[0];
  if constexpr (kIsSplit<T>) block.shift_low[lane] = shift.low[0];
  const F64 totals =
      sum_lanes((sums[0].first + sums[1].first) + (sums[2].first + sums[3].first),
                (sums[0].second + sums[1].second) + (sums[2].second + sums[3].second));
  block.first[lane] = totals[0];
  block.second[lane] = totals[1];
}

// Whether these sums lose no more digits than an outlier as the shift can.
NPUOPS_INLINE bool cancels_little(double first, double second, Index count) {
  return first * first <= second * static_cast<double>(count) * (1 - 1.0 / kRowBlock);
}

template <class T>
NPUOPS_FLAT void moments_rows(const Panel& given, const Moments& moments, double count) {
  const Panel panel = given;  // which no store can alias
  const Index lanes = panel.lanes;
  const Index depth = panel.depth;
  // Entry b * pitch + lane holds a lane's block b, so that each row is read straight through.
  BlockSums blocks;
  const Index pitch = (lanes + kDoubles - 1) / kDoubles * kDoubles;
  const Index stretch = kMaxPanelLanes / pitch * kRowBlock;
  // Data around zero needs no shift, which saves a quarter of the arithmetic. The first block that
  // is not ends the attempt. Doubles gain nothing: they need no widening, and wait for memory.
  bool centred = !std::is_same_v<T, double>;
  const auto sum_block = [&](Index lane, Index begin, Index end, Index entry) {
    const char* row = panel.data + lane * panel.stride;
    if (centred) {
      sum_run<T, false>(row, begin, end, panel.ahead, blocks, entry);
      centred = cancels_little(blocks.first[entry], blocks.second[entry], end - begin);
    }
    if (!centred) sum_run<T, true>(row, begin, end, panel.ahead, blocks, entry);
  };
  for (Index start = 0; start < depth; start += stretch) {
    const Index stop = min(start + stretch, depth);
    for (Index begin = start, spare = pitch - kDoubles; begin < stop;
         begin += kRowBlock, spare += pitch) {
      store(blocks.shift + spare, F64{});  // the last vector's spare lanes are joined too
      if constexpr (kIsSplit<T>) store(blocks.shift_low + spare, F64{});
      store(blocks.first + spare, F64{});
      store(blocks.second + spare, F64{});
    }
    if (depth <= kRowBlock) {  // short rows gain from a loop in which only the lane changes
      for (Index lane = 0; lane < lanes; ++lane) sum_block(lane, 0, depth, lane);
    } else {
      for (Index lane = 0; lane < lanes; ++lane) {
        for (Index begin = start, entry = lane; begin < stop; begin += kRowBlock, entry += pitch) {
          sum_block(lane, begin, min(begin + kRowBlock, stop), entry);
        }
      }
    }
    for (Index begin = start, entry = 0; begin < stop; begin += kRowBlock, entry += pitch) {
      join_block<T>(moments, count + static_cast<double>(begin), blocks, entry, lanes,
                    min(kRowBlock, stop - begin));
    }
  }
}

// Adds kRows rows to the sums; the first pass of a block starts them.
template <class T, int kRows, bool kStarts>
NPUOPS_INLINE void sum_columns(const char* rows, const Panel panel, BlockSums& block) {
  const auto [data, lanes, depth, stride, ahead] = panel;
  for (Index slot = 0; slot < lanes; slot += kDoubles) {
    const char* top = rows + min(slot, lanes - kDoubles) * Index{sizeof(T)};
    Values<T> shift;
    Sums sums;
    if constexpr (kStarts) {
      shift = Values<T>::read(top);
      store(block.shift + slot, shift.high);
      if constexpr (kIsSplit<T>) store(block.shift_low + slot, shift.low);
    } else {
      shift.high = load<F64>(block.shift + slot);
      if constexpr (kIsSplit<T>) shift.low = load<F64>(block.shift_low + slot);
      sums = {load<F64>(block.first + slot), load<F64>(block.second + slot)};
    }
    for (int k = 0; k < kRows; ++k) {
      prefetch(top + k * stride, ahead);
      sums.add(Values<T>::read(top + k * stride).minus(shift));
    }
    store(block.first + slot, sums.first);
    store(block.second + slot, sums.second);
  }
}

template <class T>
void moments_columns(const Panel& panel, const Moments& moments, double count) {
  const auto [data, lanes, depth, stride, ahead] = panel;
  BlockSums block;
  for (Index begin = 0; begin < depth; begin += kColumnBlock) {
    const Index rows = min(kColumnBlock, depth - begin);
    const char* top = data + begin * stride;
    static_assert(kRowsAPass == 4);
    const Index odd = (rows - 1) % 4 + 1;
    if (odd == 1) sum_columns<T, 1, true>(top, panel, block);
    if (odd == 2) sum_columns<T, 2, true>(top, panel, block);
    if (odd == 3) sum_columns<T, 3, true>(top, panel, block);
    if (odd == 4) sum_columns<T, 4, true>(top, panel, block);
    for (Index row = odd; row < rows; row += 4) {
      sum_columns<T, 4, false>(top + row * stride, panel, block);
    }
    settle_last_vector(block.shift, lanes);
    if constexpr (kIsSplit<T>) settle_last_vector(block.shift_low, lanes);
    settle_last_vector(block.first, lanes);
    settle_last_vector(block.second, lanes);
    join_block<T>(moments, count + static_cast<double>(begin), block, 0, lanes, rows);
  }
}

template <class T>
void to_doubles(const char* from, Index count, double* to) {
  for (Index i = 0; i < count; i += kDoubles) store(to + i, widen(from + i * sizeof(T), As<T>{}));
}

void join_moments(const Moments& into, double count, const Moments& other, double other_count,
                  Index lanes) {
  for (Index lane = 0; lane < lanes; lane += kDoubles) {
    join(into, lane, count, other_count, load<F64>(other.mean + lane),
         load<F64>(other.mean_rest + lane), load<F64>(other.squares + lane));
  }
}

bool finish_moments(const Moments& moments, Index lanes, double divisor, bool root) {
  std::uint64_t unbounded = 0;
  for (Index lane = 0; lane < lanes; lane += kDoubles) {
    const F64 squares = load<F64>(moments.squares + lane);
    unbounded |= lane_bits(squares == kInfinity);
    store(moments.squares + lane, squares == kInfinity ? splat<F64>(-1) : abs(squares) / divisor);
    const F64 mean = load<F64>(moments.mean + lane);
    const F64 rest = load<F64>(moments.mean_rest + lane);
    store(moments.mean + lane, mean + rest);
    store(moments.mean_rest + lane, rest - ((mean + rest) - mean));
  }
  for (Index lane = 0; root && lane < lanes; ++lane) {
    const double variance = moments.squares[lane];
    moments.squares[lane] = variance < 0 ? variance : __builtin_sqrt(variance);
  }
  return unbounded == 0;
}

template <class T>
void write_as(const double* values, Index count, T* out, Index step) {
  if (step == 1) {
    for (Index i = 0; i < count; ++i) out[i] = static_cast<T>(values[i]);
  } else {
    for (Index i = 0; i < count; ++i) out[i * step] = static_cast<T>(values[i]);
  }
}

void write_floats(const double* values, Index count, FloatOutput out, Index first, Index step) {
  if (out.wide) return write_as(values, count, static_cast<double*>(out.data) + first, step);
  write_as(values, count, static_cast<float*>(out.data) + first, step);
}

}  // namespace

void add_moments(ReductionKernels& table) {
  for_each_element(table, []<class T>(ElementKernels& kernels) {
    kernels.moments_rows = moments_rows<T>;
    kernels.moments_columns = moments_columns<T>;
    kernels.to_doubles = to_doubles<T>;
  });
  table.join_moments = join_moments;
  table.finish_moments = finish_moments;
  table.write_floats = write_floats;
}

}  // namespace npuops::NPUOPS_TARGET
