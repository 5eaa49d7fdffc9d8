// Prepared shapes, one a lane, and the ways to read them from a structure of arrays.
#pragma once

#include "geometry/kernels/table.hpp"
#include "simd/simd.hpp"

namespace npuops::NPUOPS_TARGET {

struct Point {
  F64 x, y;
};

NPUOPS_INLINE Point operator+(Point p, Point q) { return {p.x + q.x, p.y + q.y}; }
NPUOPS_INLINE Point operator-(Point p, Point q) { return {p.x - q.x, p.y - q.y}; }
NPUOPS_INLINE F64 dot(Point p, Point q) { return p.x * q.x + p.y * q.y; }
NPUOPS_INLINE F64 cross(Point p, Point q) { return p.x * q.y - p.y * q.x; }
NPUOPS_INLINE Point select(Mask64 mask, Point p, Point q) {
  return {mask ? p.x : q.x, mask ? p.y : q.y};
}

// Upright bounds, as offsets from a shape's origin.
struct Bounds {
  Point low, high;

  NPUOPS_INLINE Point extent() const { return high - low; }
  NPUOPS_INLINE F64 area() const { return extent().x * extent().y; }
};

// Each shape is a row of vectors, in the order of its fields in `Shapes`. Its size is its area or
// volume; a shape of size 0 overlaps nothing.
struct Xyxy {
  static constexpr ShapeKind kKind = ShapeKind::Xyxy;
  static constexpr Point origin{};
  Bounds edges;

  NPUOPS_INLINE F64 area() const { return edges.area(); }
  NPUOPS_INLINE F64 size() const { return area(); }
  NPUOPS_INLINE Bounds offset_bounds() const { return edges; }
};

// An upright box that was given by its sides, whose far edges need not fit a double.
struct Upright {
  static constexpr ShapeKind kKind = ShapeKind::Upright;
  Point origin;
  Bounds edges;

  NPUOPS_INLINE F64 area() const { return edges.area(); }
  NPUOPS_INLINE F64 size() const { return area(); }
  NPUOPS_INLINE Bounds offset_bounds() const { return edges; }
};

struct Rectangle {
  static constexpr ShapeKind kKind = ShapeKind::Rectangle;
  Point origin;  // the centre
  Point half;    // half the width and height
  Point axis;    // the unit vector along the width

  NPUOPS_INLINE F64 area() const { return 4 * half.x * half.y; }
  NPUOPS_INLINE F64 size() const { return area(); }
  NPUOPS_INLINE Bounds offset_bounds() const {
    const Point turn{abs(axis.x), abs(axis.y)};
    const Point high{dot(half, turn), half.x * turn.y + half.y * turn.x};
    return {Point{} - high, high};
  }
};

struct Cuboid : Rectangle {
  static constexpr ShapeKind kKind = ShapeKind::Cuboid;
  F64 z, depth;

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): shapes are template arguments
  NPUOPS_INLINE F64 size() const { return area() * depth; }
};

// The corners wind with positive area, and the diagonal from 0 to 2 lies inside. They are offsets
// from an origin, so that a rectangle far out keeps its precision as a quad.
struct Quad {
  static constexpr ShapeKind kKind = ShapeKind::Quad;
  Point origin;
  Point corners[4];
  F64 enclosed;

  NPUOPS_INLINE F64 area() const { return enclosed; }
  NPUOPS_INLINE F64 size() const { return enclosed; }
  NPUOPS_INLINE Bounds offset_bounds() const {
    Bounds offsets{corners[0], corners[0]};
    for (int k = 1; k < 4; ++k) {
      offsets.low = {min(offsets.low.x, corners[k].x), min(offsets.low.y, corners[k].y)};
      offsets.high = {max(offsets.high.x, corners[k].x), max(offsets.high.y, corners[k].y)};
    }
    return offsets;
  }
};

// Stands for a shape that a `ShapeStore` keeps.
struct Indirect {
  static constexpr ShapeKind kKind = ShapeKind::Indirect;
  static constexpr Point origin{};
  Bounds bounds;
  F64 enclosed;
  F64 row;                  // in the store
  const ShapeStore* store;  // the same for all lanes, and no field of `Shapes`

  NPUOPS_INLINE F64 area() const { return enclosed; }
  NPUOPS_INLINE F64 size() const { return enclosed; }
  NPUOPS_INLINE Bounds offset_bounds() const { return bounds; }
  NPUOPS_INLINE Row row_in(int lane) const { return static_cast<Row>(row[lane]); }
};

template <class S>
concept IsUpright = std::is_same_v<S, Xyxy> || std::is_same_v<S, Upright>;
template <class S>
concept IsSolid = std::is_same_v<S, Cuboid>;
template <class S>
concept IsIndirect = std::is_same_v<S, Indirect>;

// The shape in the plane, as a quad whose first edge is the width.
NPUOPS_INLINE Quad as_quad(const Quad& quad) { return quad; }
NPUOPS_INLINE Quad as_quad(const IsUpright auto& box) {
  const auto [low, high] = box.edges;
  return {box.origin, {low, {high.x, low.y}, high, {low.x, high.y}}, box.area()};
}
NPUOPS_INLINE Quad as_quad(const Rectangle& box) {
  const Point along{box.half.x * box.axis.x, box.half.x * box.axis.y};
  const Point across{-box.half.y * box.axis.y, box.half.y * box.axis.x};
  const Point p1 = along - across;
  const Point p2 = along + across;
  return {box.origin, {Point{} - p2, p1, p2, Point{} - p1}, box.area()};
}

// Calls fill.operator()<S>(kernels of S) for every shape S.
template <class Table, class Fill>
void for_each_shape(Table& table, Fill fill) {
  [&]<class... S>(As<S>... /*shapes*/) {
    static_assert(sizeof...(S) == kShapeKindCount);
    (fill.template operator()<S>(table.of[static_cast<int>(S::kKind)]), ...);
  }(As<Xyxy>{}, As<Upright>{}, As<Rectangle>{}, As<Quad>{}, As<Indirect>{}, As<Cuboid>{});
}

// The shape whose field f is field(f).
template <class S, class Field>
NPUOPS_INLINE S from_fields(const ShapeStore* store, Field field) {
  const auto point = [&](int first) { return Point{field(first), field(first + 1)}; };
  if constexpr (std::is_same_v<S, Quad>) {
    return {point(0), {point(2), point(4), point(6), point(8)}, field(10)};
  } else if constexpr (std::is_same_v<S, Cuboid>) {
    return {from_fields<Rectangle>(store, field), field(6), field(7)};
  } else if constexpr (IsIndirect<S>) {
    return {{point(0), point(2)}, field(4), field(5), store};
  } else if constexpr (std::is_same_v<S, Xyxy>) {
    return {{point(0), point(2)}};
  } else if constexpr (std::is_same_v<S, Upright>) {
    return {point(0), {point(2), point(4)}};
  } else {
    return {point(0), point(2), point(4)};
  }
}

template <class S>
inline constexpr int kFieldsOf = kShapeFields[static_cast<int>(S::kKind)];

template <class S>
NPUOPS_INLINE F64 field_of(const S& shape, int field) {
  static_assert(sizeof(S) / sizeof(F64) == kFieldsOf<S> + (IsIndirect<S> ? 1 : 0));
  return load<F64>(reinterpret_cast<const char*>(&shape) + field * sizeof(F64));
}

template <class S>
NPUOPS_INLINE S load_shapes(Shapes shapes, Index first) {
  return from_fields<S>(shapes.store,
                        [&](int f) { return load<F64>(shapes.data + f * shapes.pitch + first); });
}

template <class S>
NPUOPS_INLINE S splat_shape(Shapes shapes, Index one) {
  return from_fields<S>(shapes.store,
                        [&](int f) { return splat<F64>(shapes.data[f * shapes.pitch + one]); });
}

template <class S>
NPUOPS_INLINE S gather_shapes(Shapes shapes, const Row* list) {
  return from_fields<S>(shapes.store,
                        [&](int f) { return gather(shapes.data + f * shapes.pitch, list); });
}

template <class S>
NPUOPS_INLINE void store_shapes(Shapes shapes, Index first, const S& shape) {
#pragma GCC unroll 16
  for (int f = 0; f < kFieldsOf<S>; ++f) {
    store(shapes.data + f * shapes.pitch + first, field_of(shape, f));
  }
}

// Repeats an entry past the end of a list that is not empty, so whole vectors can be gathered.
NPUOPS_INLINE void pad_list(Row* list, Index count) {
  store(list + count, splat<Vector<Row, kDoubles * sizeof(Row)>>(list[0]));
}

// Bounds in the plane, inside out for a shape of size 0. Rounding keeps order, so the bounds of
// shapes that overlap never come apart, in float64 or once narrowed to float32.
template <class S>
NPUOPS_INLINE Bounds bounds_of(const S& shape) {
  const Bounds offsets = shape.offset_bounds();
  const Mask64 solid = shape.size() > 0;
  const Point far{splat<F64>(kInfinity), splat<F64>(kInfinity)};
  return {select(solid, shape.origin + offsets.low, far),
          select(solid, shape.origin + offsets.high, Point{} - far)};
}

// How far rounding may leave a point of a slanted border from it. Such a point counts as inside.
template <class S>
NPUOPS_INLINE F64 border_width(const S& shape) {
  const Bounds offsets = shape.offset_bounds();
  const Point place = shape.origin + offsets.low;
  return 0x1p-52 * (abs(place.x) + abs(place.y)) +
         0x1p-49 * (offsets.extent().x + offsets.extent().y);
}

// Half a cuboid's depth, and what rounding may add to it.
NPUOPS_INLINE F64 z_reach(const Cuboid& box) {
  return 0.5 * box.depth + 0x1p-52 * (abs(box.z) + box.depth);
}

// No difference of such values is a NaN.
template <class V>
NPUOPS_INLINE V within_float(V x) {
  return clamp(x, V{} - __FLT_MAX__, V{} + __FLT_MAX__);
}

// The top bit is set for each of a vector of intervals that lies apart from [low, high]. Signs of
// differences settle sooner than a chain of comparisons.
NPUOPS_INLINE I32 gaps(const float* lows, const float* highs, F32 low, F32 high) {
  return bit_cast<I32>(high - load<F32>(lows)) | bit_cast<I32>(load<F32>(highs) - low);
}

// One bit for each of kFanOut entries without a gap, from gaps_at(0), gaps_at(lanes), ...
template <class Gaps>
NPUOPS_INLINE unsigned meeting_bits(Gaps gaps_at) {
  std::uint64_t apart = 0;
  for (int first = 0; first < kFanOut; first += kLanes<float>)
    apart |= sign_bits(gaps_at(first)) << first;
  return static_cast<std::uint16_t>(~apart);
}

}  // namespace npuops::NPUOPS_TARGET
