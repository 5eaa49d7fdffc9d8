// Sort keys for the layout of the index: a size class in the top byte, then a cell on a Morton
// curve.
#include "geometry/kernels/rows.hpp"
#include "geometry/kernels/sincos.hpp"
#include "index/kernels/table.hpp"

namespace npuops::NPUOPS_TARGET {
namespace {

constexpr int kCellBits = 28;
static_assert(kGridCells == 1 << kCellBits);

// The number of the cell at x. The bias leaves it in the low bits of the double.
NPUOPS_INLINE U64 cell_at(F64 x) {
  const F64 biased = clamp(x, F64{}, splat<F64>(kGridCells - 1)) + kRoundingBias;
  return bit_cast<U64>(biased) & ((1 << kCellBits) - 1);
}

// Moves bit k to bit 2k. Each step halves the groups of bits, and opens a gap between the halves.
NPUOPS_INLINE U64 spread_bits(U64 bits) {
  bits = (bits | bits << 16) & 0x0000FFFF0000FFFF;
  bits = (bits | bits << 8) & 0x00FF00FF00FF00FF;
  bits = (bits | bits << 4) & 0x0F0F0F0F0F0F0F0F;
  bits = (bits | bits << 2) & 0x3333333333333333;
  return (bits | bits << 1) & 0x5555555555555555;
}

// A class spans four powers of two, so it is a quarter of the double's exponent. Class 128 holds
// 1/4 to 4 times the typical side, and the clamp keeps the others within a byte.
NPUOPS_INLINE U64 size_class(F64 times_typical) {
  constexpr int kExponentOfAQuarter = 1023 - 2;
  const U64 exponent =
      bit_cast<U64>(clamp(times_typical, splat<F64>(0x1p-400), splat<F64>(0x1p400))) >> 52;
  return (exponent + (4 * 128 - kExponentOfAQuarter)) >> 2;
}

void place_keys(const Boxes& boxes, RowRange range, const Grid& grid, std::uint64_t* keys) {
  const double per_side = 1 / grid.typical_side;
  scan(boxes, range, [=](Index place, const auto& rows) {
    const U64 column = cell_at((rows.anchor().x - grid.left) * grid.cells_a_unit_x);
    const U64 line = cell_at((rows.anchor().y - grid.top) * grid.cells_a_unit_y);
    store(keys + place, size_class(rows.longest_side() * per_side) << 2 * kCellBits |
                            spread_bits(line) << 1 | spread_bits(column));
  });
}

}  // namespace

void add_keys(IndexKernels& table) { table.place_keys = place_keys; }

}  // namespace npuops::NPUOPS_TARGET
