// Reading the caller's rows, a vector at a time: each format's columns, and which rows are bad.
#pragma once

#include <utility>

#include "geometry/kernels/shapes.hpp"

namespace npuops::NPUOPS_TARGET {

// A vector of rows. Lanes past the end of the range repeat its last row.
template <class T, int kColumns>
class Rows {
 public:
  NPUOPS_INLINE Rows(const void* data, RowRange range, Index place) {
    const auto start_of = [&](Index k) {
      const Index row = range.list != nullptr ? range.list[k] : range.first + k;
      return static_cast<const char*>(data) + row * kRowBytes;
    };
    // Only AVX-512 picks from two vectors in one step.
    if (kVectorBytes == 64 && are_consecutive(range, place)) {
      transpose(start_of(place), std::make_integer_sequence<int, kColumns>{});
      return;
    }
    const char* starts[kDoubles];
    for (int lane = 0; lane < kDoubles; ++lane)
      starts[lane] = start_of(min(place + lane, range.count - 1));
    if (range.list != nullptr && place + kAhead + kDoubles <= range.count) {
      for (int lane = 0; lane < kDoubles; ++lane) prefetch(start_of(place + kAhead + lane), 0);
    }
#pragma GCC unroll 8
    for (int column = 0; column < kColumns; ++column) {
      const auto values = from_lanes<Vector<T, kDoubles * sizeof(T)>>(
          [&](int lane) { return load<T>(starts[lane] + column * sizeof(T)); });
      columns_[column] = widen(reinterpret_cast<const char*>(&values), As<T>{});
    }
  }

  NPUOPS_INLINE F64 operator[](int column) const { return columns_[column]; }

 private:
  static constexpr Index kAhead = 32;
  static constexpr Index kRowBytes = kColumns * sizeof(T);
  static constexpr int kValues = kDoubles * kColumns;

  static NPUOPS_INLINE bool are_consecutive(RowRange range, Index place) {
    if (place + kDoubles > range.count) return false;
    if (range.list == nullptr) return true;
    Row differs = 0;
    for (int lane = 1; lane < kDoubles; ++lane)
      differs |= range.list[place + lane] ^ (range.list[place] + lane);
    return differs == 0;
  }

  template <int... kColumn>
  NPUOPS_INLINE void transpose(const char* first, std::integer_sequence<int, kColumn...> /*all*/) {
    const Vector<T> values[] = {column_from<kColumn, kValues - kLanes<T>>(first)...};
    ((columns_[kColumn] = widen(reinterpret_cast<const char*>(values + kColumn), As<T>{})), ...);
  }

  // Takes a row's column from the vector at value kStart if it lies there, else from the other.
  template <int kColumn, int kStart>
  struct Pick {
    constexpr int operator()(int lane) const {
      const int value = lane % kDoubles * kColumns + kColumn;
      if (value >= kStart && value < kStart + kLanes<T>) return kLanes<T> + value - kStart;
      return kStart <= kLanes<T> && value < kStart ? value : lane;
    }
  };

  // The column of those rows in which it lies before the end of the vector at value kStart.
  template <int kColumn, int kStart>
  static NPUOPS_INLINE Vector<T> column_from(const char* first) {
    const auto values = load<Vector<T>>(first + kStart * sizeof(T));
    if constexpr (kStart <= kLanes<T>) {
      return shuffle<Pick<kColumn, kStart>>(load<Vector<T>>(first), values);
    } else {
      return shuffle<Pick<kColumn, kStart>>(column_from<kColumn, kStart - kLanes<T>>(first),
                                            values);
    }
  }

  F64 columns_[kColumns];
};

NPUOPS_INLINE Mask64 is_coordinate(F64 x) { return abs(x) <= kMaxCoordinate; }
NPUOPS_INLINE Mask64 is_side(F64 x) { return (x == 0) | ((x >= kMinSide) & (x <= kMaxCoordinate)); }

// The kinds of row. Once read, a bad lane is all zeros, which has no area.
template <class S>
struct UprightBox {
  S shape;
  Mask64 valid;

  NPUOPS_INLINE Point anchor() const { return shape.origin + shape.edges.low; }
  NPUOPS_INLINE F64 longest_side() const {
    return max(shape.edges.extent().x, shape.edges.extent().y);
  }
};

struct RotatedBox {
  Point centre, sides;
  F64 angle, z, depth;
  Mask64 valid;

  NPUOPS_INLINE Point anchor() const { return centre; }
  NPUOPS_INLINE F64 longest_side() const { return max(sides.x, sides.y); }
};

struct CornerBox {
  Quad quad;
  Mask64 valid;

  NPUOPS_INLINE Point anchor() const { return quad.origin; }
  NPUOPS_INLINE F64 longest_side() const {
    const Bounds offsets = quad.offset_bounds();
    return max(offsets.high.x - offsets.low.x, offsets.high.y - offsets.low.y);
  }
};

struct IndirectBox {
  Indirect shape;
  Mask64 valid;

  NPUOPS_INLINE Point anchor() const { return shape.bounds.low; }
  NPUOPS_INLINE F64 longest_side() const {
    return max(shape.bounds.extent().x, shape.bounds.extent().y);
  }
};

NPUOPS_INLINE Point sides_under(NegativeSides rule, Point sides) {
  if (rule == NegativeSides::Bad) return sides;
  const Point sizes{abs(sides.x), abs(sides.y)};
  if (rule == NegativeSides::BySize) return sizes;
  return select((sides.x < 0) & (sides.y < 0), sizes, sides);
}

NPUOPS_INLINE RotatedBox checked(NegativeSides rule, Point centre, Point sides, F64 angle,
                                 F64 z = F64{}, F64 depth = F64{}) {
  sides = sides_under(rule, sides);
  if (rule == NegativeSides::BySize) depth = abs(depth);
  const Mask64 valid = is_coordinate(centre.x) & is_coordinate(centre.y) & is_side(sides.x) &
                       is_side(sides.y) & (abs(angle) < kInfinity) & is_coordinate(z) &
                       is_side(depth);
  const F64 zero{};
  return {select(valid, centre, Point{}), select(valid, sides, Point{}),
          valid ? angle : zero,           valid ? z : zero,
          valid ? depth : zero,           valid};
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
  // A diagonal lies outside when the other two corners are on one side of it. If both do, two edges
  // cross, and one swap undoes that. If only 0-2 does, the corners are relabelled to use the other.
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

template <Format kFormat>
struct In {};

NPUOPS_INLINE UprightBox<Xyxy> read(In<Format::Xyxy> /*format*/, const auto& row,
                                    NegativeSides rule) {
  const Point p{row[0], row[1]};
  const Point q{row[2], row[3]};
  const Mask64 valid = checked(rule, p, q - p, F64{}).valid;
  return {{{select(valid, {min(p.x, q.x), min(p.y, q.y)}, Point{}),
            select(valid, {max(p.x, q.x), max(p.y, q.y)}, Point{})}},
          valid};
}

NPUOPS_INLINE UprightBox<Upright> read(In<Format::Xywh> /*format*/, const auto& row,
                                       NegativeSides rule) {
  const RotatedBox box = checked(rule, {row[0], row[1]}, {row[2], row[3]}, F64{});
  return {{box.centre, {Point{}, box.sides}}, box.valid};
}

NPUOPS_INLINE UprightBox<Upright> read(In<Format::Cxcywh> /*format*/, const auto& row,
                                       NegativeSides rule) {
  const RotatedBox box = checked(rule, {row[0], row[1]}, {row[2], row[3]}, F64{});
  const Point half{0.5 * box.sides.x, 0.5 * box.sides.y};
  return {{box.centre, {Point{} - half, half}}, box.valid};
}

// The store has checked its shapes, and given a bad one a NaN for its size.
NPUOPS_INLINE IndirectBox read(In<Format::Indirect> /*format*/, const auto& row,
                               NegativeSides /*rule*/) {
  const Mask64 valid = row[4] >= 0;
  return {{{{row[0], row[1]}, {row[2], row[3]}}, valid ? row[4] : F64{}, row[5], nullptr}, valid};
}

NPUOPS_INLINE RotatedBox read(In<Format::Rotated> /*format*/, const auto& row, NegativeSides rule) {
  return checked(rule, {row[0], row[1]}, {row[2], row[3]}, row[4]);
}

NPUOPS_INLINE RotatedBox read(In<Format::RotatedXyxy> /*format*/, const auto& row,
                              NegativeSides rule) {
  const Point low{row[0], row[1]};
  const Point high{row[2], row[3]};
  return checked(rule, {0.5 * (low.x + high.x), 0.5 * (low.y + high.y)}, high - low, row[4]);
}

NPUOPS_INLINE RotatedBox read(In<Format::Cuboid> /*format*/, const auto& row, NegativeSides rule) {
  return checked(rule, {row[0], row[1]}, {row[3], row[4]}, row[6], row[2], row[5]);
}

NPUOPS_INLINE CornerBox read(In<Format::Quad> /*format*/, const auto& row, NegativeSides /*rule*/) {
  Point p[4] = {{row[0], row[1]}, {row[2], row[3]}, {row[4], row[5]}, {row[6], row[7]}};
  Mask64 valid = F64{} == 0;
  for (const Point& corner : p) valid &= is_coordinate(corner.x) & is_coordinate(corner.y);
  for (Point& corner : p) corner = select(valid, corner, Point{});
  CornerBox shape{ordered(p[0], Point{}, p[1] - p[0], p[2] - p[0], p[3] - p[0]), valid};
  const F64 extent = shape.longest_side();
  F64& area = shape.quad.enclosed;
  shape.valid &=
      ((extent == 0) | (extent >= kMinSide)) & ((area == 0) | (area >= kMinSide * kMinSide));
  area = shape.valid ? area : F64{};
  return shape;
}

template <Format kFormat, class T, class Visit>
NPUOPS_FLAT Index scan_as(const Boxes& boxes, RowRange range, Visit visit) {
  constexpr int kColumns = info_of(kFormat).columns;
  const void* data = boxes.data;
  const NegativeSides rule = boxes.options.negative_sides;
  Index first_bad = -1;
  for (Index place = 0; place < range.count; place += kDoubles) {
    const auto rows = read(In<kFormat>{}, Rows<T, kColumns>(data, range, place), rule);
    const std::uint64_t bad = lane_bits(~rows.valid);
    if (bad != 0 && first_bad < 0) first_bad = place + __builtin_ctzll(bad);
    visit(place, rows);
  }
  return first_bad;
}

// Calls visit(place, vector of rows) along the range. Returns the first bad place, or -1.
template <class Visit>
Index scan(const Boxes& boxes, RowRange range, Visit visit) {
  const auto scan_in = [&]<Format kFormat>(In<kFormat> /*format*/) {
    return boxes.wide ? scan_as<kFormat, double>(boxes, range, visit)
                      : scan_as<kFormat, float>(boxes, range, visit);
  };
  switch (boxes.format) {
    case Format::Xyxy:
      return scan_in(In<Format::Xyxy>{});
    case Format::Xywh:
      return scan_in(In<Format::Xywh>{});
    case Format::Cxcywh:
      return scan_in(In<Format::Cxcywh>{});
    case Format::Indirect:
      return scan_as<Format::Indirect, double>(boxes, range, visit);
    case Format::Rotated:
      return scan_in(In<Format::Rotated>{});
    case Format::RotatedXyxy:
      return scan_in(In<Format::RotatedXyxy>{});
    case Format::Quad:
      return scan_in(In<Format::Quad>{});
    case Format::Cuboid:
    case Format::Footprint:
      return scan_in(In<Format::Cuboid>{});
  }
  __builtin_unreachable();
}

}  // namespace npuops::NPUOPS_TARGET
