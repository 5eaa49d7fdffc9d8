#include "npuops/points.hpp"

#include "geometry/shapes/pairing.hpp"
#include "geometry/shapes/point_block.hpp"
#include "runtime/arithmetic.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

constexpr Index kPointsATask = 1024;
constexpr Index kShapesATask = 64;

std::span<const Index> axes_of(FloatInput rows, std::span<const Index> extents) {
  check_size("points", rows.size, checked_count("points", extents, kMaxElements));
  if (extents.size() < 2)
    fail("points has shape " + text_of(extents) +
         "; expected (M, 2). For one point, pass [points].");
  return extents.first(extents.size() - 1);
}

}  // namespace

Points::Points(FloatInput rows, std::span<const Index> extents)
    : values(rows), axes(axes_of(rows, extents)), columns(extents.back()) {}

int dimensions_for(const Boxes& shapes, const Points& points) {
  const int dimensions = shapes.format == Format::Cuboid ? 3 : 2;
  if (points.columns >= dimensions) return dimensions;
  fail("points has " + std::to_string(points.columns) + " columns; expected at least " +
       (dimensions == 3 ? "x, y and z. To see the cuboids from above, pass format=\"bev\"."
                        : "x and y."));
}

void contains(const Boxes& shapes, const Points& points, std::span<bool> out) {
  const int dimensions = dimensions_for(shapes, points);
  check_size("out", std::ssize(out), overlap_count(shapes.axes(), points.axes, false));
  ShapeSet set(info_of(shapes.format).kind);
  if (!set.assign(shapes, all_rows(shapes))) validate(shapes);
  if (out.empty()) return;

  const Broadcast batches(batch_axes(shapes), points.axes.first(points.axes.size() - 1));
  const Index rows = shapes.axes().back();
  const Index columns = points.axes.back();
  const Index down = divide_up(rows, kShapesATask);
  const Index across = divide_up(columns, kPointsATask);
  const double nanoseconds =
      nanoseconds_for(std::ssize(out), work::kElement) * std::sqrt(pair_cost(shapes, shapes));
  parallel_for(batches.count() * down * across, nanoseconds, [&](Index begin, Index end) {
    PointBlock block(points, dimensions, kPointsATask);
    for (Index task = begin; task < end; ++task) {
      const Broadcast::Place batch = batches[task / (down * across)];
      const Index first_row = task / across % down * kShapesATask;
      const Index j = task % across * kPointsATask;
      const Index count = std::min(kPointsATask, columns - j);
      block.assign(count, [&](Index k) { return batch.b * columns + j + k; });
      for (Index i = first_row; i < std::min(first_row + kShapesATask, rows); ++i) {
        set.kernels().contains(set.shapes(), batch.a * rows + i, block.columns(0, count),
                               &out[(batch.out * rows + i) * columns + j]);
      }
    }
  });
}

}  // namespace npuops
