// Sine and cosine of a vector of angles, to about 1e-16.
#pragma once

#include "geometry/shapes/turns.hpp"
#include "simd/simd.hpp"

namespace npuops::NPUOPS_TARGET {

struct Direction {
  F64 cos, sin;
};

// Adding this rounds a small double to an integer, and leaves that integer in the low bits.
inline constexpr double kRoundingBias = 0x1.8p52;

// Taylor's series of the sine (kPower 3) or cosine (kPower 2) from that power on, divided by it.
template <int kPower>
NPUOPS_INLINE F64 taylor_tail(F64 square) {
  constexpr double kCoefficient = [] {
    double factorial = 1;
    for (int k = 2; k <= kPower; ++k) factorial *= k;
    return (kPower / 2 % 2 == 1 ? -1 : 1) / factorial;
  }();
  if constexpr (kPower >= 16) {
    return splat<F64>(kCoefficient);
  } else {
    return kCoefficient + square * taylor_tail<kPower + 2>(square);
  }
}

// Angles must be finite. In degrees, multiples of 90 give exactly 0 and 1.
NPUOPS_INLINE Direction direction_of(F64 angle, bool degrees) {
  constexpr double kPi = 3.14159265358979323846;
  // pi / 2 in two parts. The first has 33 bits, so its product with a count of quarters is exact.
  constexpr double kQuarterHead = 0x1.921fb544p0;
  constexpr double kQuarterRest = 0x1.0b4611a626331p-34;
  for (std::uint64_t lanes = lane_bits(abs(angle) > 1e6); lanes != 0; lanes &= lanes - 1) {
    const int lane = __builtin_ctzll(lanes);
    angle[lane] = degrees ? __builtin_fmod(angle[lane], 360) : wrapped_radians(angle[lane]);
  }

  const F64 biased = angle * (degrees ? 1.0 / 90 : 2 / kPi) + kRoundingBias;
  const F64 quarters = biased - kRoundingBias;
  const F64 x = degrees ? (angle - quarters * 90) * (kPi / 180)
                        : (angle - quarters * kQuarterHead) - quarters * kQuarterRest;
  const F64 square = x * x;
  const F64 sin = x + x * square * taylor_tail<3>(square);
  const F64 cos = 1 + square * taylor_tail<2>(square);
  const auto quadrant = bit_cast<U64>(biased);
  const auto odd = (quadrant & 1) != 0;
  return {flip_sign(odd ? sin : cos, (quadrant + 1) << 62),
          flip_sign(odd ? cos : sin, quadrant << 62)};
}

}  // namespace npuops::NPUOPS_TARGET
