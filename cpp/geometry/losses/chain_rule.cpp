#include "geometry/losses/chain_rule.hpp"

#include <algorithm>
#include <array>

namespace npuops {
namespace {

struct CornerGradient {
  std::array<Point, 4> corners;
  double z, depth;
};

using Columns = std::array<double, 8>;

// Prepared corners may be in another order than the caller's, so each is found again by its place.
Columns by_quad(const Boxes& boxes, Index row, const ShapeSet& quads, Index shape,
                const CornerGradient& gradient) {
  Columns out{};
  std::array<bool, 4> used{};
  for (int given = 0; given < 4; ++given) {
    const Point offset = point_at(boxes, row, 2 * given) - point_at(boxes, row, 0);
    for (int k = 0; k < 4; ++k) {
      const Point corner = quads.corner(shape, k);
      if (used[k] || corner.x != offset.x || corner.y != offset.y) continue;
      used[k] = true;
      out[2 * given] = gradient.corners[k].x;
      out[2 * given + 1] = gradient.corners[k].y;
      break;
    }
  }
  return out;
}

// A side that counts by its size has the opposite slope.
double signed_as_side(const Boxes& boxes, Index row, int k, double slope) {
  return side_at(boxes, row, k) < 0 ? -slope : slope;
}

struct RectangleGradient {
  Point centre, sides;
  double angle;
};

RectangleGradient by_rectangle(const Boxes& boxes, Index row, const ShapeSet& rectangles,
                               Index shape, const CornerGradient& gradient) {
  const auto [g0, g1, g2, g3] = gradient.corners;
  const Point half = rectangles.half_sides(shape);
  const Point along = rectangles.width_axis(shape);
  const Point across = quarter_turned(along);
  const Point widening = (g1 + g2) - (g0 + g3);
  const Point heightening = (g2 + g3) - (g0 + g1);
  const double turning = half.x * cross(along, widening) + half.y * cross(across, heightening);
  return {(g0 + g1) + (g2 + g3),
          {signed_as_side(boxes, row, 0, 0.5 * dot(along, widening)),
           signed_as_side(boxes, row, 1, 0.5 * dot(across, heightening))},
          turning * radians_a_unit(boxes.options.angles)};
}

// By the left, top, right and bottom of an upright box.
Bounds by_edges(const CornerGradient& gradient) {
  const auto [g0, g1, g2, g3] = gradient.corners;
  return {{g0.x + g3.x, g0.y + g1.y}, {g1.x + g2.x, g2.y + g3.y}};
}

Columns by_columns(const Boxes& boxes, Index row, const ShapeSet& own, Index shape,
                   const CornerGradient& gradient) {
  const auto rectangle = [&] { return by_rectangle(boxes, row, own, shape, gradient); };
  switch (boxes.format) {
    case Format::Xyxy: {
      auto [low, high] = by_edges(gradient);
      if (side_at(boxes, row, 0) < 0) std::swap(low.x, high.x);
      if (side_at(boxes, row, 1) < 0) std::swap(low.y, high.y);
      return {low.x, low.y, high.x, high.y};
    }
    case Format::Xywh:
    case Format::Cxcywh: {
      const auto [low, high] = by_edges(gradient);
      const Point sides = boxes.format == Format::Xywh ? high : 0.5 * (high - low);
      return {low.x + high.x, low.y + high.y, signed_as_side(boxes, row, 0, sides.x),
              signed_as_side(boxes, row, 1, sides.y)};
    }
    case Format::Indirect:
      return {};
    case Format::Quad:
      return by_quad(boxes, row, own, shape, gradient);
    case Format::Rotated: {
      const auto [centre, sides, angle] = rectangle();
      return {centre.x, centre.y, sides.x, sides.y, angle};
    }
    case Format::RotatedXyxy: {
      const auto [centre, sides, angle] = rectangle();
      const Point low = 0.5 * centre - sides;
      const Point high = 0.5 * centre + sides;
      return {low.x, low.y, high.x, high.y, angle};
    }
    case Format::Cuboid:
    case Format::Footprint: {
      const auto [centre, sides, angle] = rectangle();
      const double depth = signed_as_side(boxes, row, 2, gradient.depth);
      return {centre.x, centre.y, gradient.z, sides.x, sides.y, depth, angle};
    }
  }
  __builtin_unreachable();
}

}  // namespace

void write_gradients(const Boxes& boxes, Index first, Index count, Shapes by_corners,
                     FloatOutput out) {
  const FormatInfo info = info_of(boxes.format);
  ShapeSet own(info.kind);
  own.assign(boxes, {nullptr, first, count});
  for (Index k = 0; k < count; ++k) {
    const auto field = [&](int f) { return by_corners.data[f * by_corners.pitch + k]; };
    const auto corner = [&](int c) { return Point{field(2 * c), field(2 * c + 1)}; };
    const CornerGradient gradient{{corner(0), corner(1), corner(2), corner(3)}, field(8), field(9)};
    const Columns columns = by_columns(boxes, first + k, own, k, gradient);
    for (int c = 0; c < info.columns; ++c) put(out, (first + k) * info.columns + c, columns[c]);
  }
}

}  // namespace npuops
