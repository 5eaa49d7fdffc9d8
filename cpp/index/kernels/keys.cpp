// Sort keys for the layout of the index: a size class in the top byte, then a cell on a Morton
// curve.
#include "geometry/kernels/scan.hpp"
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

// The same to bit 3k, for the top 18 bits of a cell.
NPUOPS_INLINE U64 spread_bits_by_three(U64 bits) {
  bits >>= kCellBits - 18;
  bits = (bits | bits << 32) & 0x001F00000000FFFF;
  bits = (bits | bits << 16) & 0x001F0000FF0000FF;
  bits = (bits | bits << 8) & 0x100F00F00F00F00F;
  bits = (bits | bits << 4) & 0x10C30C30C30C30C3;
  return (bits | bits << 2) & 0x1249249249249249;
}

NPUOPS_INLINE U64 morton_code(const Grid& grid, Point p, F64 z, bool is_solid) {
  const U64 column = cell_at((p.x - grid.left) * grid.cells_a_unit_x);
  const U64 line = cell_at((p.y - grid.top) * grid.cells_a_unit_y);
  if (!is_solid) return spread_bits(line) << 1 | spread_bits(column);
  const U64 layer = cell_at((z - grid.floor) * grid.cells_a_unit_z);
  return spread_bits_by_three(layer) << 2 | spread_bits_by_three(line) << 1 |
         spread_bits_by_three(column);
}

// Class 128 holds 1/4 to 4 times the typical side, and so most scenes whole. The others span a
// factor of 4 each, which keeps their nodes tight. The clamp keeps the classes within a byte.
NPUOPS_INLINE U64 size_class(F64 times_typical) {
  constexpr int kExponentOfOne = 1023;
  const F64 ratio = clamp(times_typical, splat<F64>(0x1p-250), splat<F64>(0x1p250));
  const U64 exponent = bit_cast<U64>(ratio < 1 ? 4 * ratio : ratio) >> 52;
  return (exponent + (2 * 128 - kExponentOfOne)) >> 1;
}

NPUOPS_INLINE F64 z_of(const RotatedBox& rows) { return rows.z; }
NPUOPS_INLINE F64 z_of(const auto& /*rows*/) { return F64{}; }

NodeBounds anchor_bounds(const Boxes& boxes, RowRange range) {
  const auto far = splat<F64>(kInfinity);
  F64 low[] = {far, far, far};
  F64 high[] = {-far, -far, -far};
  scan(boxes, range, [&](Index /*place*/, const auto& rows) {
    const F64 anchor[] = {rows.anchor().x, rows.anchor().y, z_of(rows)};
    for (int k = 0; k < 3; ++k) {
      low[k] = rows.valid ? min(low[k], anchor[k]) : low[k];
      high[k] = rows.valid ? max(high[k], anchor[k]) : high[k];
    }
  });
  return {min_lane(low[0]), min_lane(low[1]), max_lane(high[0]), max_lane(high[1]), 0, 0,
          min_lane(low[2]), max_lane(high[2])};
}

void place_keys(const Boxes& boxes, RowRange range, const Grid& grid, std::uint64_t* keys) {
  const double per_side = 1 / grid.typical_side;
  const bool is_solid = boxes.format == Format::Cuboid;
  scan(boxes, range, [=](Index place, const auto& rows) {
    store(keys + place, size_class(rows.longest_side() * per_side) << 2 * kCellBits |
                            morton_code(grid, rows.anchor(), z_of(rows), is_solid));
  });
}

template <bool kIsSolid>
void point_keys(PointColumns points, const Grid& grid, std::uint64_t* keys) {
  for (Index k = 0; k < points.count; k += kDoubles) {
    const F64 z = kIsSolid ? load<F64>(points.z + k) : F64{};
    store(keys + k,
          morton_code(grid, {load<F64>(points.x + k), load<F64>(points.y + k)}, z, kIsSolid));
  }
}

}  // namespace

void add_keys(IndexKernels& table) {
  table.anchor_bounds = anchor_bounds;
  table.place_keys = place_keys;
  for_each_shape(
      table, []<class S>(TreeKernels& kernels) { kernels.point_keys = point_keys<IsSolid<S>>; });
}

}  // namespace npuops::NPUOPS_TARGET
