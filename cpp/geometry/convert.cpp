#include "npuops/convert.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "geometry/shape_set.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

constexpr Index kBlock = 256;

// Times a row; parallel_for decides by them whether threads pay.
constexpr double kCornersNanoseconds = 10;
constexpr double kEncloseNanoseconds = 100;
constexpr double kNormalizeNanoseconds = 15;

using RotatedRow = std::array<double, 5>;

void expect_format(const Boxes& boxes, Format format) {
  if (boxes.format == format) return;
  fail(std::string(boxes.options.name) + " has format \"" + info_of(boxes.format).name +
       "\"; expected \"" + info_of(format).name + "\".");
}

template <class Convert>
void write_rectangles(const Boxes& boxes, double nanoseconds_each, FloatOutput out,
                      Convert convert) {
  check_size("out", out.size, 5 * boxes.count);
  validate(boxes);
  parallel_blocks(boxes.count, kBlock, nanoseconds_each, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const RotatedRow rectangle = convert(row);
      for (int column = 0; column < 5; ++column) put(out, 5 * row + column, rectangle[column]);
    }
  });
}

struct Bounds {
  Point low, high;
};

// The bounds of the corners along `axis` and across it, in multiples of its length.
Bounds bounds_along(Point axis, const Point (&corners)[4]) {
  Point low{0, 0};  // corner 0 is the origin
  Point high{0, 0};
  for (const Point corner : corners) {
    const Point seen{dot(axis, corner), cross(axis, corner)};
    low = {std::min(low.x, seen.x), std::min(low.y, seen.y)};
    high = {std::max(high.x, seen.x), std::max(high.y, seen.y)};
  }
  return {low, high};
}

// The least rectangle has a side along an edge of the hull, so along some pair of corners.
Point best_axis(const Point (&corners)[4]) {
  Point best{1, 0};
  double least = std::numeric_limits<double>::infinity();
  for (int i = 0; i < 3; ++i) {
    for (int j = i + 1; j < 4; ++j) {
      const Point axis = corners[j] - corners[i];
      const auto [low, high] = bounds_along(axis, corners);
      const double area = (high.x - low.x) * (high.y - low.y) / dot(axis, axis);  // NaN for no axis
      if (area < least) {
        least = area;
        best = axis;
      }
    }
  }
  return best;
}

RotatedRow enclosing(const Boxes& boxes, Index row) {
  const Point origin = point_at(boxes, row, 0);
  Point corners[4];
  for (int k = 0; k < 4; ++k) corners[k] = point_at(boxes, row, 2 * k) - origin;

  // Without a first edge, the width lies a quarter turn before the second.
  const Point wanted =
      dot(corners[1], corners[1]) > 0 ? corners[1] : -1 * quarter_turned(corners[2]);
  Point axis = best_axis(corners);
  if (std::abs(cross(axis, wanted)) > std::abs(dot(axis, wanted))) axis = quarter_turned(axis);
  if (dot(axis, wanted) < 0) axis = -1 * axis;
  const double length = std::sqrt(dot(axis, axis));
  axis = {axis.x / length, axis.y / length};

  const auto [low, high] = bounds_along(axis, corners);
  const Point middle = 0.5 * (low + high);
  const Point centre = origin + (middle.x * axis + middle.y * quarter_turned(axis));
  // Adding 0 turns -0 into 0, so that a half turn is positive.
  const double radians =
      std::atan2((boxes.options.angles.clockwise ? axis.y : -axis.y) + 0.0, axis.x);
  const double angle = boxes.options.angles.degrees ? radians / std::numbers::pi * 180 : radians;
  return {centre.x, centre.y, high.x - low.x, high.y - low.y, angle};
}

// The range is taken as the output's type rounds it, so that a normal box stays as it is.
RotatedRow normalized(const Boxes& boxes, Index row, Convention convention, bool wide) {
  const auto rounded = [&](double x) { return wide ? x : static_cast<float>(x); };
  const bool long_edge =
      convention == Convention::LongEdge90 || convention == Convention::LongEdge135;
  const double quarter = half_turn(boxes.options.angles) / 2;
  const double period = long_edge ? 2 * quarter : quarter;
  // The one range that is closed above is handled negated.
  const double sign = convention == Convention::Acute ? -1 : 1;
  const double low = convention == Convention::LongEdge135 ? -quarter / 2 : -quarter;

  const Point centre = point_at(boxes, row, 0);
  const Point sides = point_at(boxes, row, 2);
  bool swapped = long_edge && sides.x < sides.y;
  double angle =
      sign * unwound(value_at(boxes, row, 4), boxes.options.angles) + (swapped ? quarter : 0);
  if (rounded(angle) < rounded(low) || rounded(angle) >= rounded(low + period)) {
    double periods = std::floor((angle - low) / period);
    angle = std::max(angle - periods * period, low);
    if (rounded(angle) >= rounded(low + period)) {
      angle = low;
      ++periods;
    }
    if (!long_edge) swapped = std::fmod(periods, 2) != 0;
  }
  return {centre.x, centre.y, swapped ? sides.y : sides.x, swapped ? sides.x : sides.y,
          sign * angle};
}

}  // namespace

void to_corners(const Boxes& rectangles, FloatOutput corners) {
  expect_format(rectangles, Format::Rotated);
  check_size("out", corners.size, 8 * rectangles.count);
  validate(rectangles);
  parallel_blocks(rectangles.count, kBlock, kCornersNanoseconds, [&](Index begin, Index end) {
    ShapeSet quads(ShapeKind::Quad);
    quads.assign(rectangles, slice(all_rows(rectangles), begin, end));
    for (Index row = begin; row < end; ++row) {
      for (int k = 0; k < 4; ++k) {
        const Point corner = quads.origin(row - begin) + quads.corner(row - begin, k);
        put(corners, 8 * row + 2 * k, corner.x);
        put(corners, 8 * row + 2 * k + 1, corner.y);
      }
    }
  });
}

void to_rectangles(const Boxes& corners, FloatOutput rectangles) {
  expect_format(corners, Format::Quad);
  write_rectangles(corners, kEncloseNanoseconds, rectangles,
                   [&](Index row) { return enclosing(corners, row); });
}

void normalize(const Boxes& rectangles, FloatOutput out, Convention convention) {
  expect_format(rectangles, Format::Rotated);
  check_choice("convention", convention, Convention::NegativeAcute);
  write_rectangles(rectangles, kNormalizeNanoseconds, out,
                   [&](Index row) { return normalized(rectangles, row, convention, out.wide); });
}

}  // namespace npuops
