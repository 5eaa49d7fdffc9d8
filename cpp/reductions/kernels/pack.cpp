// Copies a strided panel into a small contiguous buffer, transposing it if need be.
#include "reductions/kernels/elements.hpp"
#include "reductions/kernels/table.hpp"

namespace npuops::NPUOPS_TARGET {
namespace {

// The constant strides in these two let the compiler turn them into vector shuffles.
template <class W, int kStep>
void copy_stepped(const char* __restrict from, Index count, W* __restrict to) {
  for (Index i = 0; i < count; ++i) to[i] = load<W>(from + i * kStep * Index{sizeof(W)});
}

template <class W>
void deinterleave_three(const char* __restrict from, Index count, W* __restrict to, Index pitch) {
  W* __restrict first = to;
  W* __restrict second = to + pitch;
  W* __restrict third = to + 2 * pitch;
  for (Index i = 0; i < count; ++i) {
    const char* group = from + i * 3 * sizeof(W);
    first[i] = load<W>(group);
    second[i] = load<W>(group + sizeof(W));
    third[i] = load<W>(group + 2 * sizeof(W));
  }
}

// Each round parts the even elements from the odd. The last vector overlaps the one before.
template <class W, int kWays>
void deinterleave(const char* from, Index count, W* to, Index pitch) {
  for (Index next = 0; next < count; next += kLanes<W>) {
    const Index i = min(next, count - kLanes<W>);
    const char* group = from + i * kWays * sizeof(W);
    for (int line = 0; line < kWays * kVectorBytes; line += 64)
      prefetch(group, kRowPrefetchBytes + line);
    Vector<W> parts[kWays];
    for (int k = 0; k < kWays; ++k) parts[k] = load<Vector<W>>(group + k * kVectorBytes);
    for (int round = 1; round < kWays; round *= 2) {
      Vector<W> parted[kWays];
      for (Index k = 0; k < kWays / 2; ++k) {
        parted[k] = shuffle<Evens>(parts[2 * k], parts[2 * k + 1]);
        parted[k + kWays / 2] = shuffle<Odds>(parts[2 * k], parts[2 * k + 1]);
      }
      for (int k = 0; k < kWays; ++k) parts[k] = parted[k];
    }
    for (int k = 0; k < kWays; ++k) store(to + k * pitch + i, parts[k]);
  }
}

template <class W>
inline constexpr int kSquareSide = 16 / sizeof(W);

// Each round interleaves row k with row k + side / 2; log2(side) rounds transpose the square.
template <class W>
NPUOPS_INLINE void transpose_square(const char* from, Index stride, W* to, Index pitch) {
  using V = Vector<W, 16>;
  constexpr int kSide = kSquareSide<W>;
  using Low = decltype([](int lane) { return lane / 2 + lane % 2 * kSide; });
  using High = decltype([](int lane) { return lane / 2 + lane % 2 * kSide + kSide / 2; });
  V rows[kSide];
  for (int k = 0; k < kSide; ++k) rows[k] = load<V>(from + k * stride);
#pragma GCC unroll 4
  for (int round = 1; round < kSide; round *= 2) {
    V mixed[kSide];
    for (Index k = 0; k < kSide / 2; ++k) {
      mixed[2 * k] = shuffle<Low>(rows[k], rows[k + kSide / 2]);
      mixed[2 * k + 1] = shuffle<High>(rows[k], rows[k + kSide / 2]);
    }
    for (int k = 0; k < kSide; ++k) rows[k] = mixed[k];
  }
  for (int k = 0; k < kSide; ++k) store(to + k * pitch, rows[k]);
}

// The last square each way overlaps its neighbour.
template <class W>
void transpose(const Packing job, W* to) {
  constexpr Index kSide = kSquareSide<W>;
  for (Index next_i = 0; next_i < job.inner.count; next_i += kSide) {
    const Index i = min(next_i, job.inner.count - kSide);
    for (Index next_o = 0; next_o < job.outer.count; next_o += kSide) {
      const Index o = min(next_o, job.outer.count - kSide);
      transpose_square(job.from + i * job.inner.stride + o * sizeof(W), job.inner.stride,
                       to + o * job.pitch + i, job.pitch);
    }
  }
}

template <class W>
NPUOPS_INLINE void copy_run(const char* from, Run run, W* to, Index step) {
#pragma GCC unroll 4
  for (Index i = 0; i < run.count; ++i) to[i * step] = load<W>(from + i * run.stride);
}

// Inline, since most runs are too short to pay for a call of memcpy. The last word overlaps the one
// before.
template <int kWord = kVectorBytes>
NPUOPS_INLINE void copy_bytes(const char* from, Index bytes, char* to) {
  using Word = Vector<char, kWord>;
  if constexpr (kWord > 1) {
    if (bytes < kWord) return copy_bytes<kWord / 2>(from, bytes, to);
  }
  for (Index next = 0; next < bytes; next += kWord) {
    const Index at = min(next, bytes - kWord);
    store(to + at, load<Word>(from + at));
  }
}

template <class W>
void copy_row(const char* from, Run run, W* to) {
  constexpr Index kSize = sizeof(W);
  if (run.stride == -kSize) return copy_stepped<W, -1>(from, run.count, to);
  if (run.stride == 2 * kSize) return copy_stepped<W, 2>(from, run.count, to);
  if (run.stride == 3 * kSize) return copy_stepped<W, 3>(from, run.count, to);
  if (run.stride == 4 * kSize) return copy_stepped<W, 4>(from, run.count, to);
  copy_run(from, run, to, 1);
}

template <class W>
void copy_panel(const Packing job, W* to) {
  constexpr Index kSize = sizeof(W);
  const Run outer = job.outer;
  const Run inner = job.inner;
  if (inner.stride == kSize) {
    for (Index o = 0; o < outer.count; ++o) {
      copy_bytes(job.from + o * outer.stride, inner.count * kSize,
                 reinterpret_cast<char*>(to + o * job.pitch));
    }
    return;
  }
  if (outer.stride == kSize) {
    if (inner.stride == outer.count * kSize && inner.count >= kLanes<W>) {
      if (outer.count == 2) return deinterleave<W, 2>(job.from, inner.count, to, job.pitch);
      if (outer.count == 3) return deinterleave_three(job.from, inner.count, to, job.pitch);
      if (outer.count == 4) return deinterleave<W, 4>(job.from, inner.count, to, job.pitch);
    }
    if (min(outer.count, inner.count) >= kSquareSide<W>) return transpose(job, to);
  }
  if (inner.count < 8 && outer.count > inner.count) {
    for (Index i = 0; i < inner.count; ++i) {
      copy_run(job.from + i * inner.stride, outer, to + i, job.pitch);
    }
    return;
  }
  for (Index o = 0; o < outer.count; ++o) {
    copy_row(job.from + o * outer.stride, inner, to + o * job.pitch);
  }
}

template <class W>
void swap_bytes(W* words, Index count) {
  for (Index i = 0; i < count; ++i) {
    if constexpr (sizeof(W) == 2) words[i] = __builtin_bswap16(words[i]);
    if constexpr (sizeof(W) == 4) words[i] = __builtin_bswap32(words[i]);
    if constexpr (sizeof(W) == 8) words[i] = __builtin_bswap64(words[i]);
  }
}

template <class W>
void pack(const Packing& job, char* buffer) {
  W* to = reinterpret_cast<W*>(buffer);
  copy_panel(job, to);
  if (!job.byte_swapped) return;
  for (Index o = 0; o < job.outer.count; ++o) swap_bytes(to + o * job.pitch, job.inner.count);
}

}  // namespace

void add_pack(ReductionKernels& table) {
  for_each_element(table, []<class T>(ElementKernels& kernels) { kernels.pack = pack<Word<T>>; });
}

}  // namespace npuops::NPUOPS_TARGET
