// AVX2 with FMA and F16C. The contracts are in generic.hpp.
#pragma once

#include <immintrin.h>

#include "simd/generic.hpp"

namespace npuops::NPUOPS_TARGET {

NPUOPS_INLINE F32 min(F32 a, F32 b) { return _mm256_min_ps(a, b); }
NPUOPS_INLINE F32 max(F32 a, F32 b) { return _mm256_max_ps(a, b); }
NPUOPS_INLINE F64 min(F64 a, F64 b) { return _mm256_min_pd(a, b); }
NPUOPS_INLINE F64 max(F64 a, F64 b) { return _mm256_max_pd(a, b); }
NPUOPS_INLINE F64 mul_add(F64 a, F64 b, F64 c) { return _mm256_fmadd_pd(a, b, c); }

template <class Mask>
  requires(sizeof(Mask) == kVectorBytes)
NPUOPS_INLINE std::uint64_t lane_bits(Mask mask) {
  const auto raw = bit_cast<__m256i>(mask);
  if constexpr (sizeof(Lane<Mask>) == 1) return static_cast<unsigned>(_mm256_movemask_epi8(raw));
  if constexpr (sizeof(Lane<Mask>) == 2) {
    return _mm_movemask_epi8(
        _mm_packs_epi16(_mm256_castsi256_si128(raw), _mm256_extracti128_si256(raw, 1)));
  }
  if constexpr (sizeof(Lane<Mask>) == 4) return _mm256_movemask_ps(_mm256_castsi256_ps(raw));
  return _mm256_movemask_pd(_mm256_castsi256_pd(raw));
}

NPUOPS_INLINE std::uint64_t sign_bits(I32 words) { return lane_bits(words); }

// For each byte, the places of its set bits, one a byte.
inline constexpr struct SetBits {
  std::uint64_t of[256];
} kSetBits = [] {
  SetBits table{};
  for (int byte = 0; byte < 256; ++byte) {
    for (int bit = 7; bit >= 0; --bit) {
      if ((byte >> bit & 1) != 0) table.of[byte] = table.of[byte] << 8 | bit;
    }
  }
  return table;
}();

NPUOPS_INLINE std::uint32_t* append_set_bits(std::uint32_t* end, std::uint32_t first,
                                             unsigned bits) {
  for (unsigned half = 0; half < 16; half += 8) {
    const unsigned byte = bits >> half & 0xFF;
    const __m256i places = _mm256_cvtepu8_epi32(_mm_loadu_si64(&kSetBits.of[byte]));
    store(end, bit_cast<Vector<std::uint32_t>>(places) + (first + half));
    end += __builtin_popcount(byte);
  }
  return end;
}

NPUOPS_INLINE __m128i load_four_bytes(const char* from) {
  return _mm_cvtsi32_si128(load<int>(from));
}

NPUOPS_INLINE F64 widen(const char* from, As<float> /*type*/) {
  return _mm256_cvtps_pd(load<__m128>(from));
}
NPUOPS_INLINE F64 widen(const char* from, As<Float16> /*type*/) {
  return _mm256_cvtps_pd(_mm_cvtph_ps(_mm_loadu_si64(from)));
}
NPUOPS_INLINE F64 widen(const char* from, As<BFloat16> /*type*/) {
  const __m128i bits = _mm_unpacklo_epi16(_mm_setzero_si128(), _mm_loadu_si64(from));
  return _mm256_cvtps_pd(_mm_castsi128_ps(bits));
}
NPUOPS_INLINE F64 widen(const char* from, As<Bool> /*type*/) {
  const __m128i ones = _mm_min_epu8(load_four_bytes(from), _mm_set1_epi8(1));
  return _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(ones));
}
NPUOPS_INLINE F64 widen(const char* from, As<std::int8_t> /*type*/) {
  return _mm256_cvtepi32_pd(_mm_cvtepi8_epi32(load_four_bytes(from)));
}
NPUOPS_INLINE F64 widen(const char* from, As<std::uint8_t> /*type*/) {
  return _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(load_four_bytes(from)));
}
NPUOPS_INLINE F64 widen(const char* from, As<std::int16_t> /*type*/) {
  return _mm256_cvtepi32_pd(_mm_cvtepi16_epi32(_mm_loadu_si64(from)));
}
NPUOPS_INLINE F64 widen(const char* from, As<std::uint16_t> /*type*/) {
  return _mm256_cvtepi32_pd(_mm_cvtepu16_epi32(_mm_loadu_si64(from)));
}
NPUOPS_INLINE F64 widen(const char* from, As<std::int32_t> /*type*/) {
  return _mm256_cvtepi32_pd(load<__m128i>(from));
}

}  // namespace npuops::NPUOPS_TARGET
