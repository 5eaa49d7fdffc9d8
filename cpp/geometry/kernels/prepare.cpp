// From the caller's rows to shapes of their own kind, or of a wider one.
#include "geometry/kernels/scan.hpp"
#include "geometry/kernels/sincos.hpp"

namespace npuops::NPUOPS_TARGET {
namespace {

NPUOPS_INLINE Xyxy to_shape(As<Xyxy> /*kind*/, const UprightBox<Xyxy>& box, Angles /*angles*/) {
  return box.shape;
}

NPUOPS_INLINE Upright to_shape(As<Upright> /*kind*/, const UprightBox<Xyxy>& box,
                               Angles /*angles*/) {
  return {box.shape.edges.low, {Point{}, box.shape.edges.extent()}};
}

NPUOPS_INLINE Upright to_shape(As<Upright> /*kind*/, const UprightBox<Upright>& box,
                               Angles /*angles*/) {
  return box.shape;
}

template <class S>
NPUOPS_INLINE Quad to_shape(As<Quad> /*kind*/, const UprightBox<S>& box, Angles angles) {
  return as_quad(to_shape(As<Upright>{}, box, angles));
}

NPUOPS_INLINE Indirect to_shape(As<Indirect> /*kind*/, const IndirectBox& box, Angles /*angles*/) {
  return box.shape;
}

NPUOPS_INLINE Rectangle to_shape(As<Rectangle> /*kind*/, const RotatedBox& box, Angles angles) {
  const Direction turn = direction_of(angles.clockwise ? box.angle : -box.angle, angles.degrees);
  return {box.centre, {0.5 * box.sides.x, 0.5 * box.sides.y}, {turn.cos, turn.sin}};
}

NPUOPS_INLINE Cuboid to_shape(As<Cuboid> /*kind*/, const RotatedBox& box, Angles angles) {
  return {to_shape(As<Rectangle>{}, box, angles), box.z, box.depth};
}

NPUOPS_INLINE Quad to_shape(As<Quad> /*kind*/, const RotatedBox& box, Angles angles) {
  return as_quad(to_shape(As<Rectangle>{}, box, angles));
}

NPUOPS_INLINE Quad to_shape(As<Quad> /*kind*/, const CornerBox& box, Angles /*angles*/) {
  return box.quad;
}

template <class S, class Box>
concept CanHold = requires(Box box) { to_shape(As<S>{}, box, Angles{}); };

template <class S>
Index prepare(const Boxes& boxes, RowRange range, Shapes out) {
  const Angles angles = boxes.options.angles;
  return scan(boxes, range, [out, angles]<class Box>(Index place, const Box& rows) {
    if constexpr (CanHold<S, Box>) {
      store_shapes(out, place, to_shape(As<S>{}, rows, angles));
    } else {
      __builtin_trap();  // `common_kind` never asks for it
    }
  });
}

template <class S>
void sizes(Shapes shapes, Index count, double* out) {
  for (Index k = 0; k < count; k += kDoubles) store(out + k, load_shapes<S>(shapes, k).size());
}

Index first_bad_row(const Boxes& boxes, RowRange range) {
  return scan(boxes, range, [](Index /*place*/, const auto& /*rows*/) {});
}

// Needs no angle's sine, so it is several times as fast as preparing the shapes.
Index row_sizes(const Boxes& boxes, RowRange range, double* out) {
  const bool is_solid = boxes.format == Format::Cuboid;
  return scan(boxes, range, [out, is_solid]<class Box>(Index place, const Box& rows) {
    if constexpr (std::is_same_v<Box, RotatedBox>) {
      const F64 area = rows.sides.x * rows.sides.y;
      store(out + place, is_solid ? area * rows.depth : area);
    } else if constexpr (std::is_same_v<Box, CornerBox>) {
      store(out + place, rows.quad.size());
    } else {
      store(out + place, rows.shape.size());
    }
  });
}

}  // namespace

void add_prepare(GeometryKernels& table) {
  for_each_shape(table, []<class S>(ShapeKernels& kernels) {
    kernels.prepare = prepare<S>;
    kernels.sizes = sizes<S>;
  });
  table.first_bad_row = first_bad_row;
  table.row_sizes = row_sizes;
}

}  // namespace npuops::NPUOPS_TARGET
