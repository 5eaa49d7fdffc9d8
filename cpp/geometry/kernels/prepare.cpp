// From the caller's rows to shapes: validation, angle conventions, and the order of corners.
#include "geometry/kernels/shapes.hpp"
#include "geometry/kernels/sincos.hpp"
#include "kernels/table.hpp"

namespace npuops::NPUOPS_TARGET {
namespace {

// A vector of rows. Lanes past the end of the range repeat its last row.
template <class T, int kColumns>
class Rows {
 public:
  NPUOPS_INLINE Rows(const void* data, RowRange range, Index place) {
    for (int lane = 0; lane < kDoubles; ++lane) {
      const Index k = min(place + lane, range.count - 1);
      const Index row = range.list != nullptr ? range.list[k] : range.first + k;
      starts_[lane] = static_cast<const char*>(data) + row * kColumns * sizeof(T);
    }
    if (range.list != nullptr && place + kAhead + kDoubles <= range.count) {
      for (int lane = 0; lane < kDoubles; ++lane) {
        prefetch(data, Index{range.list[place + kAhead + lane]} * kColumns * Index{sizeof(T)});
      }
    }
  }

  NPUOPS_INLINE F64 operator[](int column) const {
    using Narrow = Vector<T, kDoubles * sizeof(T)>;
    const auto values =
        from_lanes<Narrow>([&](int lane) { return load<T>(starts_[lane] + column * sizeof(T)); });
    return widen(reinterpret_cast<const char*>(&values), As<T>{});
  }

 private:
  static constexpr Index kAhead = 32;
  const char* starts_[kDoubles];
};

NPUOPS_INLINE Mask64 is_coordinate(F64 x) { return abs(x) <= kMaxCoordinate; }
NPUOPS_INLINE Mask64 is_side(F64 x) { return (x == 0) | ((x >= kMinSide) & (x <= kMaxCoordinate)); }

// The two kinds of row. Once read, an invalid lane is all zeros, which has no area.
struct Turned {
  Point centre, sides;
  F64 angle, z, depth;
  Mask64 valid;

  NPUOPS_INLINE Point anchor() const { return centre; }
  NPUOPS_INLINE F64 longest_side() const { return max(sides.x, sides.y); }
};

struct Cornered {
  Quad quad;
  Mask64 valid;

  NPUOPS_INLINE Point anchor() const { return quad.origin; }
  NPUOPS_INLINE F64 longest_side() const {
    const Reach reach = quad.reach();
    return max(reach.high.x - reach.low.x, reach.high.y - reach.low.y);
  }
};

NPUOPS_INLINE Turned checked(Point centre, Point sides, F64 angle, F64 z, F64 depth) {
  const Mask64 valid = is_coordinate(centre.x) & is_coordinate(centre.y) & is_side(sides.x) &
                       is_side(sides.y) & (abs(angle) < kInfinity) & is_coordinate(z) &
                       is_side(depth);
  const F64 zero{};
  return {select(valid, centre, Point{}), select(valid, sides, Point{}),
          valid ? angle : zero,           valid ? z : zero,
          valid ? depth : zero,           valid};
}

template <class T>
NPUOPS_INLINE Turned read(const Rows<T, 5>& row) {
  return checked({row[0], row[1]}, {row[2], row[3]}, row[4], F64{}, F64{});
}

template <class T>
NPUOPS_INLINE Turned read(const Rows<T, 7>& row) {
  return checked({row[0], row[1]}, {row[3], row[4]}, row[6], row[2], row[5]);
}

// Positive when the signs are opposite.
NPUOPS_INLINE F64 opposition(F64 a, F64 b) { return min(max(a, b), -min(a, b)); }

NPUOPS_INLINE void swap_where(Mask64 mask, Point& p, Point& q) {
  const Point was = p;
  p = select(mask, q, p);
  q = select(mask, was, q);
}

// Gives corners in any order the form that Quad promises.
NPUOPS_INLINE Quad ordered(Point origin, Point p0, Point p1, Point p2, Point p3) {
  const auto turn = [](Point before, Point at, Point after) {
    return cross(at - before, after - before);
  };
  const F64 turn0 = turn(p0, p1, p3);
  const F64 turn1 = turn(p0, p1, p2);
  const F64 outside02 = opposition(turn1, turn(p0, p2, p3));
  const F64 outside13 = opposition(turn0, turn(p1, p2, p3));
  const F64 crossing = min(outside02, outside13);
  const F64 first_edge_crosses = opposition(turn0, turn1);
  swap_where(min(crossing, first_edge_crosses) > 0, p1, p2);
  swap_where((crossing > 0) & (first_edge_crosses <= 0), p2, p3);
  const Mask64 concave = (outside02 > 0) & (outside13 <= 0);
  swap_where(concave, p0, p1);
  swap_where(concave, p2, p3);
  const F64 area = 0.5 * (turn(p0, p1, p2) + turn(p0, p2, p3));
  swap_where(area < 0, p1, p3);
  return {origin, {p0, p1, p2, p3}, abs(area)};
}

template <class T>
NPUOPS_INLINE Cornered read(const Rows<T, 8>& row) {
  Point p[4] = {{row[0], row[1]}, {row[2], row[3]}, {row[4], row[5]}, {row[6], row[7]}};
  Mask64 valid = F64{} == 0;
  for (const Point& corner : p) valid &= is_coordinate(corner.x) & is_coordinate(corner.y);
  for (Point& corner : p) corner = select(valid, corner, Point{});
  Cornered shape{ordered(p[0], Point{}, p[1] - p[0], p[2] - p[0], p[3] - p[0]), valid};
  const F64 extent = shape.longest_side();
  F64& area = shape.quad.enclosed;
  shape.valid &=
      ((extent == 0) | (extent >= kMinSide)) & ((area == 0) | (area >= kMinSide * kMinSide));
  area = shape.valid ? area : F64{};
  return shape;
}

template <class S>
NPUOPS_INLINE S to_shape(const Turned& box, Angles angles) {
  const Direction turn = direction_of(angles.clockwise ? box.angle : -box.angle, angles.degrees);
  const Point half{0.5 * box.sides.x, 0.5 * box.sides.y};
  const Rectangle rectangle{box.centre, half, {turn.cos, turn.sin}};
  if constexpr (std::is_same_v<S, Quad>) {
    const Point along{half.x * turn.cos, half.x * turn.sin};
    const Point across{-half.y * turn.sin, half.y * turn.cos};
    const Point p1 = along - across;
    const Point p2 = along + across;
    return {box.centre, {Point{} - p2, p1, p2, Point{} - p1}, rectangle.area()};
  } else if constexpr (std::is_same_v<S, Cuboid>) {
    return {rectangle, box.z, box.depth};
  } else {
    return rectangle;
  }
}

// Calls visit(place, vector of rows) along the range. Returns the first invalid place, or -1.
template <class T, int kColumns, class Visit>
Index scan_as(const void* data, RowRange range, Visit visit) {
  Index first_invalid = -1;
  for (Index place = 0; place < range.count; place += kDoubles) {
    const auto rows = read(Rows<T, kColumns>(data, range, place));
    const std::uint64_t invalid = lane_bits(~rows.valid);
    if (invalid != 0 && first_invalid < 0) first_invalid = place + __builtin_ctzll(invalid);
    visit(place, rows);
  }
  return first_invalid;
}

template <int kColumns, class Visit>
Index scan_columns(const Boxes& boxes, RowRange range, Visit visit) {
  return boxes.wide ? scan_as<double, kColumns>(boxes.data, range, visit)
                    : scan_as<float, kColumns>(boxes.data, range, visit);
}

template <class Visit>
Index scan_turned(const Boxes& boxes, RowRange range, Visit visit) {
  return boxes.format == BoxFormat::Rectangle ? scan_columns<5>(boxes, range, visit)
                                              : scan_columns<7>(boxes, range, visit);
}

template <class Visit>
Index scan(const Boxes& boxes, RowRange range, Visit visit) {
  return boxes.format == BoxFormat::Corners ? scan_columns<8>(boxes, range, visit)
                                            : scan_turned(boxes, range, visit);
}

template <class S>
Index prepare(const Boxes& boxes, RowRange range, Shapes out) {
  if (std::is_same_v<S, Quad> && boxes.format == BoxFormat::Corners) {
    return scan_columns<8>(boxes, range, [out](Index place, const Cornered& rows) {
      store_shapes(out, place, rows.quad);
    });
  }
  return scan_turned(boxes, range, [out, angles = boxes.angles](Index place, const Turned& rows) {
    store_shapes(out, place, to_shape<S>(rows, angles));
  });
}

Index first_invalid(const Boxes& boxes, RowRange range) {
  return scan(boxes, range, [](Index /*place*/, const auto& /*rows*/) {});
}

// Spreads the low 28 bits of a cell number over the even bits.
NPUOPS_INLINE U64 spread_bits(U64 bits) {
  bits &= 0x0FFFFFFF;
  bits = (bits | bits << 16) & 0x0000FFFF0000FFFF;
  bits = (bits | bits << 8) & 0x00FF00FF00FF00FF;
  bits = (bits | bits << 4) & 0x0F0F0F0F0F0F0F0F;
  bits = (bits | bits << 2) & 0x3333333333333333;
  return (bits | bits << 1) & 0x5555555555555555;
}

// A key is a size class, 16 times wider than the one before, then a cell on a Morton curve.
void place_keys(const Boxes& boxes, RowRange range, const Grid& grid, std::uint64_t* keys) {
  const double per_side = 1 / grid.typical_side;
  scan(boxes, range, [=](Index place, const auto& rows) {
    const F64 relative =
        clamp(rows.longest_side() * per_side, splat<F64>(0x1p-400), splat<F64>(0x1p400));
    const U64 size_class = (((bit_cast<U64>(relative) >> 52) + 3) >> 2) - 128;
    const auto cell = [](F64 x) {
      return spread_bits(
          bit_cast<U64>(clamp(x, F64{}, splat<F64>(kGridCells - 1)) + kRoundingBias));
    };
    store(keys + place, size_class << 56 |
                            cell((rows.anchor().y - grid.top) * grid.cells_a_unit_y) << 1 |
                            cell((rows.anchor().x - grid.left) * grid.cells_a_unit_x));
  });
}

}  // namespace

void add_prepare(BoxKernels& table) {
  for_each_shape(table, []<class S>(ShapeKernels& kernels) { kernels.prepare = prepare<S>; });
  table.first_invalid = first_invalid;
  table.place_keys = place_keys;
}

}  // namespace npuops::NPUOPS_TARGET
