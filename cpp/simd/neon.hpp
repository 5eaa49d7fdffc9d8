// NEON on 64-bit Arm. The contracts are in generic.hpp.
#pragma once

#include <arm_neon.h>

#include "simd/generic.hpp"

namespace npuops::NPUOPS_TARGET {

NPUOPS_INLINE F32 min(F32 a, F32 b) { return vminnmq_f32(a, b); }
NPUOPS_INLINE F32 max(F32 a, F32 b) { return vmaxnmq_f32(a, b); }
NPUOPS_INLINE F64 min(F64 a, F64 b) { return vminnmq_f64(a, b); }
NPUOPS_INLINE F64 max(F64 a, F64 b) { return vmaxnmq_f64(a, b); }
NPUOPS_INLINE F64 mul_add(F64 a, F64 b, F64 c) { return vfmaq_f64(c, a, b); }

template <class Mask>
  requires(sizeof(Lane<Mask>) <= 4)
NPUOPS_INLINE std::uint64_t lane_bits(Mask mask) {
  using Bits = Vector<std::make_unsigned_t<Lane<Mask>>>;
  const Bits bits = bit_cast<Bits>(mask) & from_lanes<Bits>([](int lane) { return 1 << lane % 8; });
  if constexpr (sizeof(Lane<Mask>) == 1) {
    return vaddv_u8(vget_low_u8(bits)) | vaddv_u8(vget_high_u8(bits)) << 8;
  } else if constexpr (sizeof(Lane<Mask>) == 2) {
    return vaddvq_u16(bits);
  } else {
    return vaddvq_u32(bits);
  }
}

NPUOPS_INLINE std::uint64_t sign_bits(I32 words) { return lane_bits(words < 0); }

NPUOPS_INLINE F64 widen(const char* from, As<float> /*type*/) {
  return vcvt_f64_f32(load<float32x2_t>(from));
}
NPUOPS_INLINE F64 widen(const char* from, As<Float16> /*type*/) {
  return vcvt_f64_f32(vget_low_f32(vcvt_f32_f16(vcreate_f16(load<std::uint32_t>(from)))));
}

}  // namespace npuops::NPUOPS_TARGET
