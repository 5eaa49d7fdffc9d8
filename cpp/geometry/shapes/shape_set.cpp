#include "geometry/shapes/shape_set.hpp"

#include <algorithm>
#include <atomic>

#include "geometry/polygons/polygon_store.hpp"
#include "runtime/arithmetic.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {

Measure measure_of(Mode mode) {
  check_choice("mode", mode, Mode::Intersection);
  constexpr Measure kMeasures[] = {Measure::OverUnion, Measure::OverFirst, Measure::OverSmaller,
                                   Measure::Intersection};
  return kMeasures[static_cast<int>(mode)];
}

Measure exchanged(Measure measure) {
  if (measure == Measure::OverFirst) return Measure::OverSecond;
  return measure == Measure::OverSecond ? Measure::OverFirst : measure;
}

bool ShapeSet::assign(const Boxes& boxes, RowRange rows) {
  // Room for a vector that starts at the last shape; an odd number of cache lines keeps the fields
  // in different cache sets.
  constexpr Index kLine = 8;
  const int fields = kShapeFields[static_cast<int>(kind_)];
  pitch_ = (divide_up(rows.count + kLine, kLine) | 1) * kLine;
  fields_.reserve(fields * pitch_);
  for (int field = 0; field < fields; ++field) {
    std::fill_n(&fields_[field * pitch_ + rows.count], kLine, 0.0);
  }
  store_ = boxes.store;
  if (kind_ == ShapeKind::Indirect && store_ == nullptr) return prepare_as_polygons(boxes, rows);
  return prepare(boxes, rows);
}

std::array<Point, 4> ShapeSet::corners_from(Point viewpoint, Index shape) const {
  const Point base = origin(shape) - viewpoint;
  switch (kind_) {
    case ShapeKind::Xyxy:
    case ShapeKind::Upright:
    case ShapeKind::Indirect: {
      const auto [low, high] = edges_from(viewpoint, shape);
      return {low, Point{high.x, low.y}, high, Point{low.x, high.y}};
    }
    case ShapeKind::Quad:
      return {base + corner(shape, 0), base + corner(shape, 1), base + corner(shape, 2),
              base + corner(shape, 3)};
    case ShapeKind::Rectangle:
    case ShapeKind::Cuboid:
      break;
  }
  const Point along = half_sides(shape).x * width_axis(shape);
  const Point across = half_sides(shape).y * quarter_turned(width_axis(shape));
  return {base - (along + across), base + (along - across), base + (along + across),
          base - (along - across)};
}

bool ShapeSet::prepare_as_polygons(const Boxes& boxes, RowRange rows) {
  ShapeSet quads(ShapeKind::Quad);
  const bool valid = quads.assign(boxes, rows);
  boxes_as_polygons_ = std::make_unique<PolygonStore>(quads, rows.count);
  store_ = boxes_as_polygons_.get();
  for (Index k = 0; k < rows.count; ++k) {
    const auto [left, top, right, bottom, size, row] = store_->rows[k];
    Index place = k;
    for (const double field : {left, top, right, bottom, size, row}) {
      fields_[place] = field;
      place += pitch_;
    }
  }
  return valid;
}

bool ShapeSet::prepare(const Boxes& boxes, RowRange rows) {
  constexpr Index kRowsATask = 512;
  std::atomic<bool> valid{true};
  parallel_blocks(rows.count, kRowsATask, work::kRow, [&](Index begin, Index end) {
    if (kernels_.prepare(boxes, slice(rows, begin, end), {&fields_[begin], pitch_}) >= 0)
      valid = false;
  });
  return valid;
}

}  // namespace npuops
