// Vector types of the target's width, on the vector extensions of GCC and Clang.
// The build defines NPUOPS_TARGET, the namespace that keeps each target's code apart.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#define NPUOPS_INLINE inline __attribute__((always_inline))
// Inlines all that a kernel calls. In a large source, GCC otherwise leaves some lambdas as calls.
#define NPUOPS_FLAT __attribute__((flatten))

namespace npuops::NPUOPS_TARGET {

inline constexpr int kVectorBytes = NPUOPS_VECTOR_BYTES;

template <class T, int kBytes>
struct VectorOf {
  using Type __attribute__((vector_size(kBytes))) = T;
};

template <class T, int kBytes = kVectorBytes>
using Vector = typename VectorOf<T, kBytes>::Type;

template <class V>
using Lane = std::remove_cvref_t<decltype(std::declval<V>()[0])>;

template <class T>
inline constexpr int kLanes = kVectorBytes / sizeof(T);

using F32 = Vector<float>;
using F64 = Vector<double>;
using I32 = Vector<std::int32_t>;
using U64 = Vector<std::uint64_t>;
using Mask64 = decltype(F64{} < F64{});
inline constexpr int kDoubles = kLanes<double>;

// Element types that C++ lacks, as tags for `widen`.
enum class Float16 : std::uint16_t {};
enum class BFloat16 : std::uint16_t {};
enum class Bool : std::uint8_t {};

template <class T>
struct As {};

template <class To, class From>
NPUOPS_INLINE To bit_cast(From from) {
  return __builtin_bit_cast(To, from);
}

// Neither needs alignment.
template <class V>
NPUOPS_INLINE V load(const void* from) {
  V value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class V>
NPUOPS_INLINE void store(void* to, V value) {
  __builtin_memcpy(to, &value, sizeof value);
}

template <class V, class F, int... kLane>
NPUOPS_INLINE V from_lanes(F lane_value, std::integer_sequence<int, kLane...> /*lanes*/) {
  return V{static_cast<Lane<V>>(lane_value(kLane))...};
}

// The vector whose lane k is lane_value(k).
template <class V, class F>
NPUOPS_INLINE V from_lanes(F lane_value) {
  return from_lanes<V>(lane_value, std::make_integer_sequence<int, sizeof(V) / sizeof(Lane<V>)>{});
}

template <class V>
NPUOPS_INLINE V splat(Lane<V> value) {
  return value - V{};
}

template <class Source, class V, int... kLane>
NPUOPS_INLINE V shuffle(V a, V b, std::integer_sequence<int, kLane...> /*lanes*/) {
#if defined(__clang__) || __GNUC__ >= 12
  return __builtin_shufflevector(a, b, Source{}(kLane)...);
#else
  return __builtin_shuffle(a, b, decltype(a < b){Source{}(kLane)...});
#endif
}

struct Evens {
  constexpr int operator()(int lane) const { return 2 * lane; }
};
struct Odds {
  constexpr int operator()(int lane) const { return 2 * lane + 1; }
};

// Lane k is lane Source{}(k) of a followed by b.
template <class Source, class V>
NPUOPS_INLINE V shuffle(V a, V b) {
  return shuffle<Source>(a, b, std::make_integer_sequence<int, sizeof(V) / sizeof(Lane<V>)>{});
}

}  // namespace npuops::NPUOPS_TARGET
