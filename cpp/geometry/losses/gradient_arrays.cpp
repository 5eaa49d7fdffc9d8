#include "geometry/losses/gradient_arrays.hpp"

#include "geometry/polygons/polygon_store.hpp"
#include "geometry/shapes/bad_pairs.hpp"
#include "runtime/checks.hpp"

namespace npuops {
namespace {

void mark_row(const Boxes& boxes, Index row, FloatOutput out) {
  if (out.data == nullptr) return;
  const Index end = values_before(boxes, row + 1);
  for (Index k = values_before(boxes, row); k < end; ++k) put(out, k, NAN);
}

}  // namespace

Index values_before(const Boxes& boxes, Index row) {
  if (boxes.store == nullptr) return row * info_of(boxes.format).columns;
  const Rings& rings = as_polygons(*boxes.store).rings();
  return 2 * rings.first_point(rings.first_ring(row));
}

void check_gradient_size(const Boxes& boxes, FloatOutput gradient) {
  if (gradient.data != nullptr)
    check_size("a gradient", gradient.size, values_before(boxes, boxes.count));
}

void mark_bad_gradients(const Boxes& a, const Boxes& b, bool aligned, const FloatInput* weights,
                        Gradients out) {
  for_each_bad_pair(a, b, aligned, [&](Broadcast::Place place) {
    if (weights != nullptr && get(*weights, place.out) == 0) return;
    mark_row(a, place.a, out.by_a);
    mark_row(b, place.b, out.by_b);
  });
}

}  // namespace npuops
