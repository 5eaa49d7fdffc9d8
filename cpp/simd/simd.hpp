// What kernels include: the target's primitives, and helpers written on top of them.
#pragma once

#include NPUOPS_TARGET_HEADER

namespace npuops::NPUOPS_TARGET {

inline constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;
inline constexpr double kInfinity = __builtin_inf();

NPUOPS_INLINE F64 abs(F64 x) { return bit_cast<F64>(bit_cast<U64>(x) & ~kSignBit); }

// x, negated in the lanes where the top bit of `signs` is set.
NPUOPS_INLINE F64 flip_sign(F64 x, U64 signs) {
  return bit_cast<F64>(bit_cast<U64>(x) ^ (signs & kSignBit));
}

template <class V>
NPUOPS_INLINE V clamp(V x, V low, V high) {
  return min(max(x, low), high);
}

NPUOPS_INLINE F64 lane_numbers() {
  return from_lanes<F64>([](int lane) { return lane; });
}

// Combines all groups of kGroup bytes with `op`, in a fixed order, into the first.
template <int kGroup, int kDistance = kVectorBytes / 2, class V, class Op>
NPUOPS_INLINE V fold_lanes(V v, Op op) {
  if constexpr (kDistance < kGroup) {
    return v;
  } else {
    const auto words = bit_cast<Vector<std::uint32_t>>(v);
    if constexpr (kDistance >= 4) {
      using Partner = decltype([](int lane) { return lane ^ (kDistance / 4); });
      return fold_lanes<kGroup, kDistance / 2>(op(v, bit_cast<V>(shuffle<Partner>(words, words))),
                                               op);
    } else {
      return fold_lanes<kGroup, kDistance / 2>(op(v, bit_cast<V>(words >> (8 * kDistance))), op);
    }
  }
}

template <class V>
NPUOPS_INLINE Lane<V> max_lane(V v) {
  return fold_lanes<sizeof(Lane<V>)>(v, [](V a, V b) { return max(a, b); })[0];
}

template <class V>
NPUOPS_INLINE Lane<V> min_lane(V v) {
  return fold_lanes<sizeof(Lane<V>)>(v, [](V a, V b) { return min(a, b); })[0];
}

// The sums of a and of b, in lanes 0 and 1.
NPUOPS_INLINE F64 sum_lanes(F64 a, F64 b) {
  using Even = decltype([](int lane) { return lane / 2 * 2 + lane % 2 * kDoubles; });
  using Odd = decltype([](int lane) { return lane / 2 * 2 + lane % 2 * kDoubles + 1; });
  return fold_lanes<16>(shuffle<Even>(a, b) + shuffle<Odd>(a, b),
                        [](F64 x, F64 y) { return x + y; });
}

// Writes the first `count` lanes, or all if there are fewer, as floats or doubles.
template <class T>
NPUOPS_INLINE void store_as(T* to, F64 values, std::int64_t count = kDoubles) {
  const auto narrowed = __builtin_convertvector(values, Vector<T, kDoubles * sizeof(T)>);
  if (count >= kDoubles) {
    store(to, narrowed);
  } else {
    for (int lane = 0; lane < count; ++lane) to[lane] = narrowed[lane];
  }
}

// Asks for the cache line `ahead` bytes on, which need not exist.
NPUOPS_INLINE void prefetch(const void* from, std::int64_t ahead) {
  __builtin_prefetch(bit_cast<const void*>(bit_cast<std::uintptr_t>(from) + ahead));
}

}  // namespace npuops::NPUOPS_TARGET
