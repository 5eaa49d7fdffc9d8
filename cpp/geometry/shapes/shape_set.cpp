#include "geometry/shapes/shape_set.hpp"

#include <algorithm>
#include <atomic>

#include "npuops/polygons.hpp"
#include "runtime/arithmetic.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {

ShapeKind common_kind(const Boxes& a, const Boxes& b) {
  const FormatInfo first = info_of(a.format);
  const FormatInfo second = info_of(b.format);
  if ((first.kind == ShapeKind::Cuboid) != (second.kind == ShapeKind::Cuboid)) {
    fail(std::string("the formats are \"") + first.name + "\" and \"" + second.name +
         "\"; expected two that have areas, or two that have volumes.");
  }
  const ShapeKind wider = std::max(first.kind, second.kind);
  // An upright box's centre need not fit a double, so as a rectangle it would lose precision.
  return wider == ShapeKind::Rectangle && first.kind != second.kind ? ShapeKind::Quad : wider;
}

Index pair_cost(const Boxes& a, const Boxes& b) {
  const auto mean_corners = [](const Boxes& set) {
    return set.polygons == nullptr ? 0 : set.polygons->rings.points.size / (2 * set.count + 1);
  };
  return 1 + mean_corners(a) + mean_corners(b);
}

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
  const bool lacks_edges = kind_ == ShapeKind::Polygon && boxes.format != Format::Polygon;
  return lacks_edges ? prepare_as_polygons(boxes, rows) : prepare(boxes, rows);
}

std::array<Point, 4> ShapeSet::corners_from(Point viewpoint, Index shape) const {
  const Point base = origin(shape) - viewpoint;
  const auto upright = [](Point low, Point high) {
    return std::array{low, Point{high.x, low.y}, high, Point{low.x, high.y}};
  };
  switch (kind_) {
    case ShapeKind::Xyxy:
    case ShapeKind::Polygon:
      return upright(base, point(2, shape) - viewpoint);
    case ShapeKind::Upright:
      return upright(base + point(2, shape), base + point(4, shape));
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
  const Buffer<double> areas(rows.count + kListSlack);
  quads.kernels().sizes(quads.shapes(), rows.count, areas.data());
  trees_ = std::make_unique<EdgeTrees>();
  for (Index k = 0; k < rows.count; ++k) {
    Edge edges[4];
    Bounds bounds;
    for (int c = 0; c < 4; ++c) {
      edges[c] = {quads.corner(k, c), quads.corner(k, (c + 1) % 4)};
      bounds.add(quads.origin(k) + edges[c].from);
    }
    Index place = k;
    for (const double field : {bounds.low.x, bounds.low.y, bounds.high.x, bounds.high.y, areas[k],
                               trees_->add(quads.origin(k), edges)}) {
      fields_[place] = field;
      place += pitch_;
    }
  }
  return valid;
}

bool ShapeSet::prepare(const Boxes& boxes, RowRange rows) {
  constexpr Index kRowsATask = 512;
  constexpr double kPrepareNanoseconds = 6;  // a row, by bench_overlap
  std::atomic<bool> valid{true};
  parallel_blocks(rows.count, kRowsATask, kPrepareNanoseconds, [&](Index begin, Index end) {
    if (kernels_.prepare(boxes, slice(rows, begin, end), {&fields_[begin], pitch_}) >= 0)
      valid = false;
  });
  return valid;
}

}  // namespace npuops
