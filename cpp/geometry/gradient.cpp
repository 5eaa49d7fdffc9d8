// The chain rule from an intersection's corner gradients to an overlap's parameters.
#include <algorithm>
#include <array>

#include "geometry/shape_set.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

constexpr Index kBlock = 128;

// 1, 1/2 or 0: how much the lesser of x and y follows x.
double share_of_min(double x, double y) { return x == y ? 0.5 : static_cast<double>(x < y); }

// A box's extent in z. Boxes in the plane all have the same.
struct Slab {
  double middle = 0;
  double depth = 1;
};

Slab slab_of(const Boxes& boxes, Row row) {
  if (boxes.format != BoxFormat::Cuboid) return {};
  return {value_at(boxes, row, 2), value_at(boxes, row, 5)};
}

// The partial derivatives of an overlap.
struct Slopes {
  double by_shared, by_own_size;
};

Slopes slopes_of(Measure measure, bool is_first, double shared, double own, double other) {
  if (measure == Measure::OverUnion) {
    const double both = own + other - shared;
    return {(own + other) / both / both, -shared / both / both};
  }
  if (measure == Measure::Intersection) return {1, 0};
  const double follows = measure == Measure::OverSmaller
                             ? share_of_min(own, other)
                             : static_cast<double>(is_first == (measure == Measure::OverFirst));
  const double divisor = follows > 0 ? own : other;
  return {1 / divisor, -follows * shared / divisor / divisor};
}

using Corners = std::array<Point, 4>;

double area_of(const Corners& c) { return 0.5 * cross(c[2] - c[0], c[3] - c[1]); }

// Prepared corners may be in another order than the caller's, so each is found again by its place.
void write_for_corners(const Boxes& boxes, Row row, const Corners& corners, const Corners& gradient,
                       double* out) {
  std::array<bool, 4> used{};
  for (int given = 0; given < 4; ++given) {
    const Point offset = point_at(boxes, row, 2 * given) - point_at(boxes, row, 0);
    for (int k = 0; k < 4; ++k) {
      if (used[k] || corners[k].x != offset.x || corners[k].y != offset.y) continue;
      used[k] = true;
      out[2 * given] = gradient[k].x;
      out[2 * given + 1] = gradient[k].y;
      break;
    }
  }
}

void write_for_rectangle(const Boxes& boxes, Row row, const Corners& corners,
                         const Corners& gradient, double* out) {
  const int columns = columns_of(boxes.format);
  const int width = width_column_of(boxes.format);
  const Point sides = point_at(boxes, row, width);
  const Point along = (0.5 / sides.x) * (corners[1] - corners[0]);
  const Point across = (0.5 / sides.y) * (corners[3] - corners[0]);
  for (int k = 0; k < 4; ++k) {
    out[0] += gradient[k].x;
    out[1] += gradient[k].y;
    out[width] += (k == 1 || k == 2 ? 1 : -1) * dot(gradient[k], along);
    out[width + 1] += (k >= 2 ? 1 : -1) * dot(gradient[k], across);
    out[columns - 1] += cross(corners[k], gradient[k]) * radians_a_unit(boxes.angles);
  }
}

// One of the two sets, for a block of pairs.
struct Side {
  Side(const Boxes& of, RowRange range, const BoxKernels& kernels)
      : boxes(of), rows(range), quads(ShapeKind::Quad, kernels) {
    quads.assign(boxes, rows);
  }

  Corners corners(Index k) const {
    return {quads.corner(k, 0), quads.corner(k, 1), quads.corner(k, 2), quads.corner(k, 3)};
  }

  const Boxes& boxes;
  RowRange rows;
  ShapeSet quads;
};

// Writes the derivatives by the columns of `own`, a row for each pair.
void write_side(const Side& own, const Side& other, bool is_first, const double* areas,
                Measure measure, const BoxKernels& kernels, double* out) {
  double moves[8][kBlock];
  kernels.corner_gradients(own.quads.shapes(), other.quads.shapes(), own.rows.count,
                           {&moves[0][0], kBlock});
  const int columns = columns_of(own.boxes.format);
  std::fill_n(out, own.rows.count * columns, 0.0);
  for (Index k = 0; k < own.rows.count; ++k, out += columns) {
    const Row row = row_at(own.rows, k);
    const Slab slab = slab_of(own.boxes, row);
    const Slab other_slab = slab_of(other.boxes, row_at(other.rows, k));
    const double lift = other_slab.middle - slab.middle;
    const Point tops{slab.depth / 2, other_slab.depth / 2 + lift};
    const Point bottoms{slab.depth / 2, other_slab.depth / 2 - lift};  // measured downward
    const double depth = std::min(tops.x, tops.y) + std::min(bottoms.x, bottoms.y);
    const Corners corners = own.corners(k);
    const double area = area_of(corners);
    const double size = area * slab.depth;
    const double other_size = area_of(other.corners(k)) * other_slab.depth;
    if (!(std::min({areas[k] * depth, size, other_size}) > 0)) continue;

    const auto [by_shared, by_size] =
        slopes_of(measure, is_first, areas[k] * depth, size, other_size);
    Corners gradient;
    for (int c = 0; c < 4; ++c) {
      const Point diagonal = corners[(c + 1) % 4] - corners[(c + 3) % 4];
      gradient[c] = by_shared * depth * Point{moves[2 * c][k], moves[2 * c + 1][k]} +
                    0.5 * by_size * slab.depth * Point{diagonal.y, -diagonal.x};
    }
    const bool has_corners = own.boxes.format == BoxFormat::Corners;
    (has_corners ? write_for_corners : write_for_rectangle)(own.boxes, row, corners, gradient, out);
    if (own.boxes.format == BoxFormat::Cuboid) {
      const double top = share_of_min(tops.x, tops.y);
      const double bottom = share_of_min(bottoms.x, bottoms.y);
      out[2] = by_shared * areas[k] * (top - bottom);
      out[5] = by_shared * areas[k] * (top + bottom) / 2 + by_size * area;
    }
  }
}

}  // namespace

void overlap_gradients(const Boxes& a, const Boxes& b, Pairing rows, Measure measure, double* by_a,
                       double* by_b) {
  const BoxKernels& table = kernels().boxes;
  validate(a);
  validate(b);
  parallel_blocks(rows.count, kBlock, 150, [&](Index begin, Index end) {
    const Side first(a, slice({rows.a, 0, rows.count}, begin, end), table);
    const Side second(b, slice({rows.b, 0, rows.count}, begin, end), table);
    double areas[kBlock];
    first.quads.kernels().overlap_aligned(first.quads.shapes(), second.quads.shapes(), end - begin,
                                          Measure::Intersection, {areas, true}, 0);
    write_side(first, second, true, areas, measure, table, by_a + begin * columns_of(a.format));
    write_side(second, first, false, areas, measure, table, by_b + begin * columns_of(b.format));
  });
}

}  // namespace npuops
