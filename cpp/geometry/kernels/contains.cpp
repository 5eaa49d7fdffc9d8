// Which points a shape holds. A shape of size 0 holds none.
#include "geometry/kernels/edge_test.hpp"
#include "geometry/shapes/shape_store.hpp"

namespace npuops::NPUOPS_TARGET {
namespace {

NPUOPS_INLINE Mask64 holds(const IsUpright auto& box, Point p) {
  return is_within(p, bounds_of(box));
}

NPUOPS_INLINE Mask64 holds(const Rectangle& box, Point p) {
  const Point offset = p - box.origin;
  const F64 border = border_width(box);
  return (abs(dot(box.axis, offset)) <= box.half.x + border) &
         (abs(cross(box.axis, offset)) <= box.half.y + border);
}

NPUOPS_INLINE Mask64 holds(const Quad& quad, Point p) {
  Mask64 odd{};
  Mask64 on{};
#pragma GCC unroll 4
  for (int k = 0; k < 4; ++k) {
    const EdgeTest test =
        test_edge(p - quad.origin, quad.corners[k], quad.corners[(k + 1) % 4], border_width(quad));
    odd ^= test.is_below;
    on |= test.is_on;
  }
  return odd | on;
}

// All lanes hold the same shape.
NPUOPS_INLINE Mask64 holds(const Indirect& shape, Point p) {
  Mask64 inside = is_within(p, shape.bounds);
  const std::uint64_t asked = lane_bits(inside);
  if (asked == 0) return inside;
  double x[kDoubles];
  double y[kDoubles];
  store(x, p.x);
  store(y, p.y);
  const std::uint64_t held =
      shape.store->contains(shape.row_in(0), x, y, asked, border_width(shape)[0]);
  for (int lane = 0; lane < kDoubles; ++lane) inside[lane] = (held >> lane & 1) != 0 ? -1 : 0;
  return inside;
}

// Only a cuboid calls z_of().
template <class S, class Z>
NPUOPS_INLINE Mask64 holds(const S& shape, Point p, Z z_of) {
  if constexpr (IsSolid<S>) return holds(shape, p) & (abs(z_of() - shape.z) <= z_reach(shape));
  return holds(shape, p);
}

template <class S>
NPUOPS_INLINE Mask64 holds_points(const S& shape, PointColumns points, Index first) {
  return holds(shape, {load<F64>(points.x + first), load<F64>(points.y + first)},
               [&] { return load<F64>(points.z + first); });
}

// For each byte, its bits as bools.
constexpr struct Flags {
  bool of[256][8];
} kFlags = [] {
  Flags table{};
  for (int k = 0; k < 256 * 8; ++k) table.of[k / 8][k % 8] = (k / 8 >> k % 8 & 1) != 0;
  return table;
}();

// One point a lane.
template <class S>
NPUOPS_INLINE void fill_row(Shapes shapes, Index one, PointColumns points, bool* out) {
  const S shape = splat_shape<S>(shapes, one);
  if (shape.size()[0] == 0) {
    __builtin_memset(out, 0, points.count);
    return;
  }
  const auto flags_at = [&](Index k) {
    return kFlags.of[lane_bits(holds_points(shape, points, k))];
  };
  Index k = 0;
  for (; k + kDoubles <= points.count; k += kDoubles)
    __builtin_memcpy(out + k, flags_at(k), kDoubles);
  if (k < points.count) __builtin_memcpy(out + k, flags_at(k), points.count - k);
}

// One shape a lane.
template <class S>
NPUOPS_INLINE void fill_columns(Shapes shapes, Index count, PointColumns points, bool* out,
                                Index pitch) {
  for (Index k = 0; k < points.count; ++k) {
    const Point point{splat<F64>(points.x[k]), splat<F64>(points.y[k])};
    const auto flags_at = [&](Index first) {
      const S some = load_shapes<S>(shapes, first);
      const Mask64 inside = holds(some, point, [&] { return splat<F64>(points.z[k]); });
      return kFlags.of[lane_bits(inside) & lane_bits(some.size() > 0)];
    };
    Index first = 0;
    for (; pitch == 1 && first + kDoubles <= count; first += kDoubles)
      __builtin_memcpy(out + first, flags_at(first), kDoubles);
    for (; first < count; first += kDoubles) {
      const bool* flags = flags_at(first);
      for (Index lane = 0; lane < min<Index>(kDoubles, count - first); ++lane)
        out[(first + lane) * pitch + k] = flags[lane];
    }
  }
}

template <class S>
NPUOPS_FLAT void contains(Shapes shapes, Index count, PointColumns points, bool* out, Index pitch) {
  constexpr Index kFewPoints = 8;  // which leave a row's lanes empty, or barely pay for starting it
  if constexpr (!IsIndirect<S>) {
    if (points.count < kFewPoints) return fill_columns<S>(shapes, count, points, out, pitch);
  }
  for (Index one = 0; one < count; ++one) fill_row<S>(shapes, one, points, out + one * pitch);
}

// The index lists no shape of size 0.
template <class S>
void lowest_holders(Shapes shapes, const Row* list, Index count, const Row* rows,
                    PointColumns points, double* lowest) {
  for (Index s = 0; s < count; ++s) {
    const S shape = splat_shape<S>(shapes, list[s]);
    const auto row = splat<F64>(rows[list[s]]);
    for (Index k = 0; k < points.count; k += kDoubles) {
      const auto known = load<F64>(lowest + k);
      store(lowest + k, holds_points(shape, points, k) ? min(known, row) : known);
    }
  }
}

}  // namespace

void add_contains(GeometryKernels& table) {
  for_each_shape(table, []<class S>(ShapeKernels& kernels) {
    kernels.contains = contains<S>;
    kernels.lowest_holders = lowest_holders<S>;
  });
}

}  // namespace npuops::NPUOPS_TARGET
