// What the kernels for masks take and give.
#pragma once

#include <cstdint>

#include "npuops/array.hpp"
#include "runtime/targets.hpp"

namespace npuops {

// The types of a mask's coordinates. A key is a pixel's x above its y, so keys rise as RLE reads.
// Narrow ones halve the memory and double the lanes, and serve images up to kMaxNarrowSide.
struct NarrowPixels {
  using Coordinate = std::int16_t;
  using Key = std::int32_t;
  static constexpr int kBits = 16;
};
struct WidePixels {
  using Coordinate = std::int32_t;
  using Key = std::int64_t;
  static constexpr int kBits = 32;
};
inline constexpr Index kMaxNarrowSide = INT16_MAX;

// Kernels read up to this many bytes past a mask's memory.
inline constexpr Index kMaskSlack = 64;

// A mask is an envelope less its gaps. In each column of its bounds, the envelope reaches from the
// first pixel to the last, so two envelopes meet one column a lane. A column with several runs has
// gaps between them, which for most objects are few.
struct MaskRuns {
  // The keys at which each gap begins and ends, rising; then the coordinates at which the envelope
  // begins in each column; then those at which it ends. An empty column has 0 for both.
  const void* data;
  Index gaps;
  std::int32_t left, columns;
};

struct EnvelopeExtent {
  Index area;
  std::int32_t top, bottom;
};

// In compressed RLE, a number is in two's complement, five bits a character, the lowest first. A
// sixth bit says that more follow, and 48 is added to make the character printable.
namespace rle_text {
inline constexpr int kDigitBits = 5;
inline constexpr int kDigitMask = 31;
inline constexpr int kMoreFollow = 32;
inline constexpr int kFirstCharacter = '0';
inline constexpr int kMostDigits = 12;  // of a number; no image has that many pixels
inline constexpr Index kPiece = 1024;   // the most characters that a kernel reads at once
}  // namespace rle_text

// The whole numbers at the start of a piece of text.
struct NumbersRead {
  Index numbers, characters;
  bool has_bad_character, has_long_number;
};

struct MaskKernels {
  // The number of pixels in both. Their ranges of columns must overlap.
  Index (*narrow_intersection)(const MaskRuns&, const MaskRuns&);
  Index (*wide_intersection)(const MaskRuns&, const MaskRuns&);
  // Writes an envelope's coordinates as MaskRuns has them. The first column is not empty.
  using PackEnvelope = EnvelopeExtent (*)(const std::int32_t* tops, const std::int32_t* bottoms,
                                          Index columns, void* out);
  PackEnvelope pack_narrow_envelope, pack_wide_envelope;
  // Lists the elements whose bits differ between two lines, each of `count` elements of `size`
  // bytes. The list has room for count + 1. Returns its length.
  Index (*differences)(const char* a, const char* b, Index count, int size, std::int32_t* list);
  // `out` has room for kPiece numbers.
  NumbersRead (*read_numbers)(const char* text, Index size, Index* out);
};

NPUOPS_KERNEL_TABLE(MaskKernels)

#ifdef NPUOPS_TARGET
namespace NPUOPS_TARGET {
void add_rle_text(MaskKernels& table);
}  // namespace NPUOPS_TARGET
#endif

}  // namespace npuops
