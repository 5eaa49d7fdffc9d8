// The pixels that two masks share, and the work on lines of pixels.
#include "geometry/kernels/mask_table.hpp"
#include "simd/simd.hpp"

namespace npuops::NPUOPS_TARGET {
namespace {

// The part of a mask that lies in some of its columns.
template <class Pixels>
struct Window {
  using Coordinate = typename Pixels::Coordinate;
  using Key = typename Pixels::Key;

  Window(const MaskRuns& mask, Index first, Index last)
      : gaps(static_cast<const Key*>(mask.data)),
        gaps_end(gaps + 2 * mask.gaps),
        tops(reinterpret_cast<const Coordinate*>(gaps_end) + (first - mask.left)),
        bottoms(tops + mask.columns) {
    if (first > mask.left) gaps = first_gap_from(first);
    if (last < mask.left + mask.columns) gaps_end = first_gap_from(last);
  }

  // A binary search without branches.
  const Key* first_gap_from(Index column) const {
    const Key* low = gaps;
    for (Index count = (gaps_end - gaps) / 2; count > 0; count /= 2) {
      const bool is_before = low[count / 2 * 2] >> Pixels::kBits < column;
      low += is_before ? (count + 1) / 2 * 2 : 0;
    }
    return low;
  }

  const Key *gaps, *gaps_end;
  const Coordinate *tops, *bottoms;
};

template <class Pixels>
NPUOPS_INLINE Index envelope_in_envelope(const Window<Pixels>& a, const Window<Pixels>& b,
                                         Index columns) {
  using Coordinate = typename Pixels::Coordinate;
  using Key = typename Pixels::Key;
  using V = Vector<Coordinate>;
  Vector<Key> sums{};
  const auto add = [&](Index k, V is_used) {
    const V top = max(load<V>(a.tops + k), load<V>(b.tops + k)) & is_used;
    const V bottom = min(load<V>(a.bottoms + k), load<V>(b.bottoms + k)) & is_used;
    const auto lengths = bit_cast<Vector<Key>>(max(bottom, top) - top);  // two a lane
    sums += (lengths >> Pixels::kBits) + (lengths & ((Key{1} << Pixels::kBits) - 1));
  };
  Index k = 0;
  for (; k + kLanes<Coordinate> < columns; k += kLanes<Coordinate>) add(k, ~V{});
  add(k, from_lanes<V>([](int lane) { return lane; }) < static_cast<Coordinate>(columns - k));
  return fold_lanes<sizeof(Key)>(sums, [](Vector<Key> x, Vector<Key> y) { return x + y; })[0];
}

template <class Pixels>
NPUOPS_INLINE Index gaps_in_envelope(const Window<Pixels>& a, const Window<Pixels>& b,
                                     Index first) {
  using Coordinate = typename Pixels::Coordinate;
  Index shared = 0;
  for (const auto* gap = a.gaps; gap != a.gaps_end; gap += 2) {
    const Index column = (gap[0] >> Pixels::kBits) - first;
    const int top = max<int>(static_cast<Coordinate>(gap[0]), b.tops[column]);
    const int bottom = min<int>(static_cast<Coordinate>(gap[1]), b.bottoms[column]);
    shared += max(bottom, top) - top;
  }
  return shared;
}

template <class Pixels>
NPUOPS_INLINE Index gaps_in_gaps(const Window<Pixels>& a, const Window<Pixels>& b) {
  Index shared = 0;
  for (const auto *p = a.gaps, *q = b.gaps; p != a.gaps_end && q != b.gaps_end;) {
    const auto begin = max(p[0], q[0]);
    shared += max(min(p[1], q[1]), begin) - begin;
    const Index step = 2 * static_cast<Index>(p[1] < q[1]);
    p += step;
    q += 2 - step;
  }
  return shared;
}

template <class Pixels>
Index intersection(const MaskRuns& one, const MaskRuns& other) {
  const Index first = max(one.left, other.left);
  const Index last = min(one.left + one.columns, other.left + other.columns);
  const Window<Pixels> a(one, first, last);
  const Window<Pixels> b(other, first, last);
  const Index in_envelopes = envelope_in_envelope(a, b, last - first);
  if (in_envelopes == 0) return 0;
  return in_envelopes - gaps_in_envelope(a, b, first) - gaps_in_envelope(b, a, first) +
         gaps_in_gaps(a, b);
}

template <class Pixels>
EnvelopeExtent pack_envelope(const std::int32_t* tops, const std::int32_t* bottoms, Index columns,
                             void* out) {
  using Coordinate = typename Pixels::Coordinate;
  auto* __restrict packed_tops = static_cast<Coordinate*>(out);
  auto* __restrict packed_bottoms = packed_tops + columns;
  typename Pixels::Key area = 0;
  std::int32_t top = INT32_MAX;
  std::int32_t bottom = 0;
  for (Index k = 0; k < columns; ++k) {
    packed_tops[k] = static_cast<Coordinate>(tops[k]);
    packed_bottoms[k] = static_cast<Coordinate>(bottoms[k]);
    area += bottoms[k] - tops[k];
    const std::int32_t if_empty = -static_cast<std::int32_t>(bottoms[k] == 0) & INT32_MAX;
    top = min(top, tops[k] | if_empty);
    bottom = max(bottom, bottoms[k]);
  }
  return {area, top, bottom};
}

NPUOPS_FLAT Index differences(const char* a, const char* b, Index count, int size,
                              std::int32_t* list) {
  using Bytes = Vector<std::int8_t>;
  constexpr Index kStep = 64;
  constexpr Index kAhead = 4096;  // the hardware's prefetching stops at each page
  const int shift = __builtin_ctz(size);
  const Index bytes = count * size;
  Index found = 0;
  Index previous = -1;
  const auto note = [&](Index byte) {
    list[found] = static_cast<std::int32_t>(byte >> shift);
    found += static_cast<Index>(byte >> shift != previous);
    previous = byte >> shift;
  };
  const auto differ = [&](Index place, Index length) {
    Bytes any{};
    for (Index k = 0; k < length; k += kVectorBytes)
      any |= load<Bytes>(a + place + k) ^ load<Bytes>(b + place + k);
    return lane_bits(bit_cast<U64>(any) != 0) != 0;
  };
  const auto compare = [&](Index place, int skipped) {
    if (!differ(place, kStep)) return;
    std::uint64_t bits = 0;
    for (Index k = 0; k < kStep; k += kVectorBytes)
      bits |= lane_bits(load<Bytes>(a + place + k) != load<Bytes>(b + place + k)) << k;
    for (bits &= ~std::uint64_t{0} << skipped; bits != 0; bits &= bits - 1)
      note(place + __builtin_ctzll(bits));
  };
  if (bytes < kStep) {
    std::uint64_t bits = 0;
    for (Index k = 0; k < bytes; ++k) bits |= static_cast<std::uint64_t>(a[k] != b[k]) << k;
    for (; bits != 0; bits &= bits - 1) note(__builtin_ctzll(bits));
    return found;
  }
  Index place = 0;
  // Most of a line equals the one before, so long stretches are passed with one test.
  constexpr Index kStretch = 4 * kStep;
  for (; place + kStretch <= bytes; place += kStretch) {
    for (Index k = place; k < place + kStretch; k += kStep) prefetch(a + k, kAhead);
    if (!differ(place, kStretch)) continue;
    for (Index k = place; k < place + kStretch; k += kStep) compare(k, 0);
  }
  for (; place + kStep <= bytes; place += kStep) {
    prefetch(a + place, kAhead);
    compare(place, 0);
  }
  if (place < bytes) compare(bytes - kStep, static_cast<int>(place + kStep - bytes));
  return found;
}

}  // namespace

void fill_table(const Tag* /*target*/, MaskKernels& table) {
  table.narrow_intersection = intersection<NarrowPixels>;
  table.wide_intersection = intersection<WidePixels>;
  table.pack_narrow_envelope = pack_envelope<NarrowPixels>;
  table.pack_wide_envelope = pack_envelope<WidePixels>;
  table.differences = differences;
  add_rle_text(table);
}

}  // namespace npuops::NPUOPS_TARGET
