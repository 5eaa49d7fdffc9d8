// Payne and Hanek's reduction: of 1 / (2 pi), only the bits past the angle's exponent matter.
#include "geometry/shapes/turns.hpp"

#include <cmath>
#include <cstdint>
#include <numbers>

namespace npuops {

double wrapped_radians(double angle) {
  // 1 / (2 pi) in binary. The first word is its whole part.
  static constexpr std::uint64_t kTurnsARadian[] = {0,
                                                    0x28BE60DB9391054A,
                                                    0x7F09D5F47D4D3770,
                                                    0x36D8A5664F10E410,
                                                    0x7F9458EAF7AEF158,
                                                    0x6DC91B8E909374B8,
                                                    0x01924BBA82746487,
                                                    0x3F877AC72C4A69CF,
                                                    0xBA208D7D4BAED121,
                                                    0x3A671C09AD17DF90,
                                                    0x4E64758E60D4CE7D,
                                                    0x272117E2EF7E4A0E,
                                                    0xC7FE25FFF7816603,
                                                    0xFBCBC462D6829B47,
                                                    0xDB4D9FB3C9F2C26D,
                                                    0xD3D18FD9A797FA8B,
                                                    0x5D49EEB1FAF97C5E,
                                                    0xCF41CE7DE294A4BA,
                                                    0x9AFED7EC47E35742,
                                                    0x1580CC11BF1EDAEA};
  using Wide = unsigned __int128;
  int exponent = 0;
  const auto mantissa = static_cast<std::int64_t>(std::ldexp(std::frexp(angle, &exponent), 53));
  const int first_bit = 64 + exponent - 53;
  const std::uint64_t* words = &kTurnsARadian[first_bit / 64];
  const Wide bits =
      (Wide{words[0]} << 64 | words[1]) << first_bit % 64 | Wide{words[2]} >> (64 - first_bit % 64);
  const auto turns = static_cast<__int128>(bits * static_cast<Wide>(mantissa));
  return static_cast<double>(turns) * (0x1p-127 * std::numbers::pi);
}

}  // namespace npuops
