// Numbers such as 17 or -203.45, which are nearly all that label files hold. A general parser
// branches on every digit, and mispredicts where each part ends.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

namespace npuops {

inline constexpr int kShortDecimalRoom = 17;  // bytes that are read, however short the number

struct LeadingDigits {
  int count;  // 8 if there may be more
  std::uint64_t value;
};

inline LeadingDigits leading_digits(const char* text) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t kEachByte = 0x0101010101010101;
  std::uint64_t digits = 0;
  std::memcpy(&digits, text, sizeof digits);
  digits ^= '0' * kEachByte;
  const std::uint64_t are_others = ((digits + (0x80 - 10) * kEachByte) | digits) & 0x80 * kEachByte;
  const int count = std::countr_zero(are_others) / 8;
  if (count == 0) return {0, 0};
  // With zeros in front there are eight digits. Neighbours join to twos, fours and then all.
  digits <<= 64 - 8 * count;
  digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF;
  digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFF;
  return {count, (digits * 10000 + (digits >> 32)) & 0xFFFFFFFF};
}

// Reads a sign, up to 7 digits, and maybe a point and up to 7 more. Returns where that ends, or
// null if the text starts otherwise. The caller must check that no exponent follows.
inline const char* read_short_decimal(const char* text, double& value) {
  static constexpr double kPowersOfTen[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
  const bool is_negative = *text == '-';
  text += is_negative ? 1 : 0;
  const LeadingDigits whole = leading_digits(text);
  if (whole.count == 0 || whole.count == 8) return nullptr;
  text += whole.count;
  value = static_cast<double>(static_cast<std::int64_t>(whole.value));
  if (*text == '.') {
    const LeadingDigits fraction = leading_digits(text + 1);
    if (fraction.count == 0 || fraction.count == 8) return nullptr;
    text += 1 + fraction.count;
    // Only the division rounds, so this is the nearest double.
    const double scale = kPowersOfTen[fraction.count];
    value =
        (value * scale + static_cast<double>(static_cast<std::int64_t>(fraction.value))) / scale;
  }
  value = is_negative ? -value : value;
  return text;
}

}  // namespace npuops
