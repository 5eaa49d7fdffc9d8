// AVX-512 F, BW, DQ and VL. The contracts are in generic.hpp.
#pragma once

#include <immintrin.h>

#include "simd/generic.hpp"

namespace npuops::NPUOPS_TARGET {

NPUOPS_INLINE F32 min(F32 a, F32 b) { return _mm512_min_ps(a, b); }
NPUOPS_INLINE F32 max(F32 a, F32 b) { return _mm512_max_ps(a, b); }
NPUOPS_INLINE F64 min(F64 a, F64 b) { return _mm512_min_pd(a, b); }
NPUOPS_INLINE F64 max(F64 a, F64 b) { return _mm512_max_pd(a, b); }
NPUOPS_INLINE F64 mul_add(F64 a, F64 b, F64 c) { return _mm512_fmadd_pd(a, b, c); }

template <class Mask>
  requires(sizeof(Mask) == kVectorBytes)
NPUOPS_INLINE std::uint64_t lane_bits(Mask mask) {
  const auto raw = bit_cast<__m512i>(mask);
  if constexpr (sizeof(Lane<Mask>) == 1) return _mm512_movepi8_mask(raw);
  if constexpr (sizeof(Lane<Mask>) == 2) return _mm512_movepi16_mask(raw);
  if constexpr (sizeof(Lane<Mask>) == 4) return _mm512_movepi32_mask(raw);
  return _mm512_movepi64_mask(raw);
}

NPUOPS_INLINE std::uint64_t sign_bits(I32 words) { return lane_bits(words); }

NPUOPS_INLINE std::uint32_t* append_set_bits(std::uint32_t* end, std::uint32_t first,
                                             unsigned bits) {
  const auto all = first + from_lanes<Vector<std::uint32_t>>([](int lane) { return lane; });
  store(end, _mm512_maskz_compress_epi32(bits, bit_cast<__m512i>(all)));
  return end + __builtin_popcount(bits);
}

NPUOPS_INLINE F64 widen(const char* from, As<float> /*type*/) {
  return _mm512_cvtps_pd(load<__m256>(from));
}
NPUOPS_INLINE F64 widen(const char* from, As<Float16> /*type*/) {
  return _mm512_cvtps_pd(_mm256_cvtph_ps(load<__m128i>(from)));
}
NPUOPS_INLINE F64 widen(const char* from, As<BFloat16> /*type*/) {
  const __m256i bits = _mm256_slli_epi32(_mm256_cvtepu16_epi32(load<__m128i>(from)), 16);
  return _mm512_cvtps_pd(_mm256_castsi256_ps(bits));
}
NPUOPS_INLINE F64 widen(const char* from, As<Bool> /*type*/) {
  const __m128i bytes = _mm_loadu_si64(from);
  return _mm512_maskz_mov_pd(_mm_test_epi8_mask(bytes, bytes), _mm512_set1_pd(1));
}
NPUOPS_INLINE F64 widen(const char* from, As<std::int8_t> /*type*/) {
  return _mm512_cvtepi64_pd(_mm512_cvtepi8_epi64(_mm_loadu_si64(from)));
}
NPUOPS_INLINE F64 widen(const char* from, As<std::uint8_t> /*type*/) {
  return _mm512_cvtepi64_pd(_mm512_cvtepu8_epi64(_mm_loadu_si64(from)));
}
NPUOPS_INLINE F64 widen(const char* from, As<std::int16_t> /*type*/) {
  return _mm512_cvtepi64_pd(_mm512_cvtepi16_epi64(load<__m128i>(from)));
}
NPUOPS_INLINE F64 widen(const char* from, As<std::uint16_t> /*type*/) {
  return _mm512_cvtepi64_pd(_mm512_cvtepu16_epi64(load<__m128i>(from)));
}
NPUOPS_INLINE F64 widen(const char* from, As<std::int32_t> /*type*/) {
  return _mm512_cvtepi32_pd(load<__m256i>(from));
}
NPUOPS_INLINE F64 widen(const char* from, As<std::uint32_t> /*type*/) {
  return _mm512_cvtepu32_pd(load<__m256i>(from));
}
NPUOPS_INLINE F64 widen(const char* from, As<std::int64_t> /*type*/) {
  return _mm512_cvtepi64_pd(load<__m512i>(from));
}
NPUOPS_INLINE F64 widen(const char* from, As<std::uint64_t> /*type*/) {
  return _mm512_cvtepu64_pd(load<__m512i>(from));
}

}  // namespace npuops::NPUOPS_TARGET
