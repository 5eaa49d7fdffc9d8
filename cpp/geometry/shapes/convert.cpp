#include "npuops/convert.hpp"

#include <algorithm>
#include <atomic>

#include "geometry/shapes/corners.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

constexpr Index kBlock = 256;

// Calls work(pointer to the output's first float or double), so that no loop asks which it holds.
template <class Work>
void with_elements(FloatOutput out, Work work) {
  if (out.wide) {
    work(static_cast<double*>(out.data));
  } else {
    work(static_cast<float*>(out.data));
  }
}

template <class T>
void put_point(Point p, T* out) {
  out[0] = static_cast<T>(p.x);
  out[1] = static_cast<T>(p.y);
}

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
  check_size("out", sizes.size, shapes.count);
  const auto row_sizes = kernels<GeometryKernels>().row_sizes;
  std::atomic<bool> is_clean{true};
  parallel_blocks(shapes.count, kBlock, 2 * work::kElement, [&](Index begin, Index end) {
    double values[kBlock];
    if (row_sizes(shapes, slice(all_rows(shapes), begin, end), values) >= 0) is_clean = false;
    with_elements(sizes, [&](auto* out) { std::copy_n(values, end - begin, out + begin); });
  });
  if (!is_clean) validate(shapes);
}

void to_bounds(const Boxes& shapes, FloatOutput bounds) {
  for_each_block(shapes, bounds, 4, [&](RowRange rows) {
    const Corners corners(shapes, rows);
    with_elements(bounds, [&](auto* out) {
      corners.for_each([&](Index k, const std::array<Point, 4>& p) {
        const auto [low, high] = bounds_of(p);
        put_point(low, out + 4 * (rows.first + k));
        put_point(high, out + 4 * (rows.first + k) + 2);
      });
    });
  });
}

void to_corners(const Boxes& boxes, FloatOutput corners) {
  if (boxes.store != nullptr)
    fail(std::string(boxes.options.name) + " holds " + boxes.store->name + "; expected boxes.");
  const bool is_solid = boxes.format == Format::Cuboid;
  for_each_block(boxes, corners, is_solid ? 24 : 8, [&](RowRange rows) {
    const Corners footprints(boxes, rows);
    with_elements(corners, [&](auto* out) {
      footprints.for_each([&](Index k, const std::array<Point, 4>& p) {
        const Index row = rows.first + k;
        if (!is_solid) {
          for (int c = 0; c < 4; ++c) put_point(p[c], out + 8 * row + 2 * c);
          return;
        }
        const auto [low, high] = z_range(boxes, row);
        for (int c = 0; c < 8; ++c)
          put_row(corners, 8 * row + c, std::array{p[c % 4].x, p[c % 4].y, c < 4 ? low : high});
      });
    });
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
