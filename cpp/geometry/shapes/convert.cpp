#include "npuops/convert.hpp"

#include <algorithm>

#include "geometry/shapes/corners.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

constexpr Index kBlock = 256;

// Checks the arguments, and calls write(rows) on short ranges.
template <class Write>
void for_each_block(const Boxes& boxes, FloatOutput out, int columns, Write write) {
  check_size("out", out.size, columns * boxes.count);
  validate(boxes);
  parallel_blocks(boxes.count, kBlock, 2 * work::kRow,
                  [&](Index begin, Index end) { write(slice(all_rows(boxes), begin, end)); });
}

struct SidesAndAngle {
  Point sides;
  double angle;
};

// The range is taken as the output's type rounds it, so that a normal box stays as it is.
SidesAndAngle normalized(const Boxes& boxes, Index row, Convention convention, bool wide) {
  const auto rounded = [&](double x) { return wide ? x : static_cast<float>(x); };
  const bool long_edge =
      convention == Convention::LongEdge90 || convention == Convention::LongEdge135;
  const double quarter = half_turn(boxes.options.angles) / 2;
  const double period = long_edge ? 2 * quarter : quarter;
  // The one range that is closed above is handled negated.
  const double sign = convention == Convention::Acute ? -1 : 1;
  const double low = convention == Convention::LongEdge135 ? -quarter / 2 : -quarter;

  const FormatInfo info = info_of(boxes.format);
  const Point sides = point_at(boxes, row, info.first_side);
  bool swapped = long_edge && sides.x < sides.y;
  double angle = sign * unwound(value_at(boxes, row, info.columns - 1), boxes.options.angles) +
                 (swapped ? quarter : 0);
  if (rounded(angle) < rounded(low) || rounded(angle) >= rounded(low + period)) {
    double periods = std::floor((angle - low) / period);
    angle = std::max(angle - periods * period, low);
    if (rounded(angle) >= rounded(low + period)) {
      angle = low;
      ++periods;
    }
    if (!long_edge) swapped = std::fmod(periods, 2) != 0;
  }
  return {swapped ? Point{sides.y, sides.x} : sides, sign * angle};
}

}  // namespace

void to_sizes(const Boxes& shapes, FloatOutput sizes) {
  for_each_block(shapes, sizes, 1, [&](RowRange rows) {
    ShapeSet set(info_of(shapes.format).kind);
    set.assign(shapes, rows);
    double values[kBlock];
    set.kernels().sizes(set.shapes(), rows.count, values);
    for (Index k = 0; k < rows.count; ++k) put(sizes, rows.first + k, values[k]);
  });
}

void to_bounds(const Boxes& shapes, FloatOutput bounds) {
  for_each_block(shapes, bounds, 4, [&](RowRange rows) {
    const Corners corners(shapes, rows);
    for (Index k = 0; k < rows.count; ++k) {
      const auto [low, high] = bounds_of(corners[k]);
      put_row(bounds, rows.first + k, std::array{low.x, low.y, high.x, high.y});
    }
  });
}

void to_corners(const Boxes& boxes, FloatOutput corners) {
  if (boxes.store != nullptr)
    fail(std::string(boxes.options.name) + " holds " + boxes.store->name + "; expected boxes.");
  const bool is_solid = boxes.format == Format::Cuboid;
  for_each_block(boxes, corners, is_solid ? 24 : 8, [&](RowRange rows) {
    const Corners footprints(boxes, rows);
    for (Index k = 0, row = rows.first; k < rows.count; ++k, ++row) {
      const std::array<Point, 4> p = footprints[k];
      for (int c = 0; !is_solid && c < 4; ++c)
        put_row(corners, 4 * row + c, std::array{p[c].x, p[c].y});
      for (int c = 0; is_solid && c < 8; ++c) {
        const auto [low, high] = z_range(boxes, row);
        put_row(corners, 8 * row + c, std::array{p[c % 4].x, p[c % 4].y, c < 4 ? low : high});
      }
    }
  });
}

void normalize(const Boxes& rectangles, FloatOutput out, Convention convention) {
  const FormatInfo info = info_of(rectangles.format);
  if ((info.kind != ShapeKind::Rectangle && info.kind != ShapeKind::Cuboid) || info.by_far_corner) {
    fail(std::string(rectangles.options.name) + " has format \"" + format_name(rectangles) +
         "\"; expected one with two sides and an angle.");
  }
  check_choice("convention", convention, Convention::NegativeAcute);
  for_each_block(rectangles, out, info.columns, [&](RowRange rows) {
    for (Index row = rows.first; row < rows.first + rows.count; ++row) {
      const auto [sides, angle] = normalized(rectangles, row, convention, out.wide);
      const Index first = row * info.columns;
      for (int c = 0; c < info.columns; ++c) put(out, first + c, value_at(rectangles, row, c));
      put(out, first + info.first_side, sides.x);
      put(out, first + info.first_side + 1, sides.y);
      put(out, first + info.columns - 1, angle);
    }
  });
}

}  // namespace npuops
