// Every primitive in portable form. An instruction set's file overloads those that it does better.
#pragma once

#include "simd/vector.hpp"

namespace npuops::NPUOPS_TARGET {

// For vectors and scalars. With a NaN, either operand may come back.
template <class V>
NPUOPS_INLINE V min(V a, V b) {
  return a < b ? a : b;
}

template <class V>
NPUOPS_INLINE V max(V a, V b) {
  return a > b ? a : b;
}

// a * b + c, fused where the target can, so results differ between targets.
template <class V>
NPUOPS_INLINE V mul_add(V a, V b, V c) {
  return a * b + c;
}

// Bit k is set when lane k of a comparison holds.
template <class Mask>
NPUOPS_INLINE std::uint64_t lane_bits(Mask mask) {
  std::uint64_t bits = 0;
  for (int lane = 0; lane < kLanes<Lane<Mask>>; ++lane) {
    bits |= static_cast<std::uint64_t>(mask[lane] & 1) << lane;
  }
  return bits;
}

// Bit k is the top bit of lane k.
template <class V>
NPUOPS_INLINE std::uint64_t sign_bits(V words) {
  return lane_bits(words < 0);
}

// Lane k is values[rows[k]].
template <class T>
NPUOPS_INLINE Vector<T> gather(const T* values, const std::uint32_t* rows) {
  return from_lanes<Vector<T>>([&](int lane) { return values[rows[lane]]; });
}

// Appends first + k for each set bit k of 16, and returns the new end. May write 16 entries.
template <class T>
NPUOPS_INLINE T* append_set_bits(T* end, T first, unsigned bits) {
  for (; bits != 0; bits &= bits - 1) *end++ = first + __builtin_ctz(bits);
  return end;
}

// Reads kDoubles elements as doubles.
template <class T>
NPUOPS_INLINE F64 widen(const char* from, As<T> /*type*/) {
  return from_lanes<F64>([&](int lane) { return load<T>(from + lane * sizeof(T)); });
}

template <class T>
  requires(std::is_enum_v<T>)
NPUOPS_INLINE F64 widen(const char* from, As<T> /*type*/) {
  using Bits = std::underlying_type_t<T>;
  return from_lanes<F64>([&](int lane) {
    const std::uint32_t bits = load<Bits>(from + lane * sizeof(T));
    if constexpr (std::is_same_v<T, Bool>) return bits != 0 ? 1.0F : 0.0F;
    if constexpr (std::is_same_v<T, BFloat16>) return bit_cast<float>(bits << 16);
    // A half's bits, moved into a float's, give its value times 2^-112, subnormals included.
    const std::uint32_t special = (bits & 0x7C00) == 0x7C00 ? 0x7F800000 : 0;
    return bit_cast<float>((bits & 0x8000) << 16 | (bits & 0x7FFF) << 13 | special) * 0x1p112F;
  });
}

}  // namespace npuops::NPUOPS_TARGET
