// Reads the numbers of compressed RLE, one a lane: first where each ends, then its digits.
#include "geometry/kernels/mask_table.hpp"
#include "simd/simd.hpp"

namespace npuops::NPUOPS_TARGET {
namespace {

using namespace rle_text;
using U32 = Vector<std::uint32_t>;

constexpr int kWordDigits = 4;  // those of a longer number are read one by one
constexpr int kWords = kLanes<std::uint32_t>;

// From words whose top byte is a number's last digit, and how many digits each has.
NPUOPS_INLINE I32 numbers_in(U32 words, I32 lengths) {
  const U32 pairs = (words & 0x001F001F) | (words >> 3 & 0x03E003E0);
  const U32 at_top = (pairs << 12 & 0x003FF000) | (pairs << 6 & 0xFFC00000);
  return bit_cast<I32>(at_top) >> (32 - kDigitBits * lengths);
}

Index long_number(const std::uint8_t* digits, int length) {
  std::uint64_t bits = 0;
  for (int k = 0; k < length; ++k)
    bits = bits >> kDigitBits | std::uint64_t{digits[k]} << (64 - kDigitBits);
  return static_cast<Index>(bits) >> (64 - kDigitBits * length);
}

NumbersRead read_numbers(const char* text, Index size, Index* out) {
  using Bytes = Vector<std::uint8_t>;
  alignas(kVectorBytes) std::uint8_t padded[kVectorBytes + kPiece + kVectorBytes];
  std::uint8_t* const digits = padded + kVectorBytes;
  store(padded, Bytes{});
  __builtin_memcpy(digits, text, size);
  store(digits + size, splat<Bytes>(kFirstCharacter + kMoreFollow));

  // Number k has the digits from ends[k] up to ends[k + 1].
  std::uint32_t ends[1 + kPiece + 16];
  ends[0] = 0;
  std::uint32_t* last = ends + 1;
  Bytes all_bits{};
  for (Index k = 0; k < size; k += kVectorBytes) {
    const Bytes some = load<Bytes>(digits + k) - kFirstCharacter;
    store(digits + k, some);
    all_bits |= some;
    const std::uint64_t are_last = lane_bits((some & kMoreFollow) == 0);
    for (int lane = 0; lane < kVectorBytes; lane += 16) {
      last = append_set_bits(last, static_cast<std::uint32_t>(k + lane + 1),
                             static_cast<unsigned>(are_last >> lane & 0xFFFF));
    }
  }
  const Index count = last - ends - 1;
  NumbersRead read{count, ends[count], lane_bits(all_bits >= 2 * kMoreFollow) != 0, false};
  read.has_long_number = size - read.characters >= kMostDigits;
  store(last, splat<U32>(ends[count]));

  for (Index k = 0; k < count; k += kWords) {
    const I32 lengths = load<I32>(ends + k + 1) - load<I32>(ends + k);
    const auto words = from_lanes<U32>(
        [&](int lane) { return load<std::uint32_t>(digits + ends[k + lane + 1] - kWordDigits); });
    const I32 numbers = numbers_in(words, clamp(lengths, splat<I32>(1), splat<I32>(kWordDigits)));
    for (int lane = 0; lane < kWords; ++lane) out[k + lane] = numbers[lane];
    for (auto bits = lane_bits(lengths > kWordDigits); bits != 0; bits &= bits - 1) {
      const int lane = __builtin_ctzll(bits);
      if (lengths[lane] > kMostDigits) return {0, 0, read.has_bad_character, true};
      out[k + lane] = long_number(digits + ends[k + lane], lengths[lane]);
    }
  }
  return read;
}

}  // namespace

void add_rle_text(MaskKernels& table) { table.read_numbers = read_numbers; }

}  // namespace npuops::NPUOPS_TARGET
