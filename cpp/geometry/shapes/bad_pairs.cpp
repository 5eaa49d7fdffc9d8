#include "geometry/shapes/bad_pairs.hpp"

#include "geometry/polygons/rings.hpp"
#include "geometry/shapes/pairing.hpp"
#include "geometry/shapes/validate.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

// Empty if there are none.
std::vector<bool> bad_rows_of(const Boxes& boxes) {
  if (boxes.options.bad_rows != BadRows::NaN || !first_bad_row(boxes, all_rows(boxes))) return {};
  std::vector<bool> is_bad(boxes.count);
  for (Index row = 0; row < boxes.count; ++row)
    is_bad[row] = kernels<GeometryKernels>().first_bad_row(boxes, {nullptr, row, 1}) >= 0;
  return is_bad;
}

template <class Visit>
void for_each_bad_pair(const Boxes& a, const Boxes& b, bool aligned, Visit visit) {
  const std::vector<bool> bad_a = bad_rows_of(a);
  const std::vector<bool> bad_b = bad_rows_of(b);
  if (bad_a.empty() && bad_b.empty()) return;
  const Broadcast pairs = pairs_of(a, b, aligned);
  InterruptBudget budget;
  for (Index k = 0; k < pairs.count(); ++k, budget.spend(1)) {
    const Broadcast::Place place = pairs[k];
    if ((!bad_a.empty() && bad_a[place.a]) || (!bad_b.empty() && bad_b[place.b])) visit(place);
  }
}

void mark_row(const Boxes& boxes, Index row, FloatOutput out) {
  if (out.data == nullptr) return;
  for (Index k = values_before(boxes, row); k < values_before(boxes, row + 1); ++k)
    put(out, k, NAN);
}

}  // namespace

void mark_bad_results(const Boxes& a, const Boxes& b, bool aligned, FloatOutput results) {
  for_each_bad_pair(a, b, aligned, [&](Broadcast::Place place) { put(results, place.out, NAN); });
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
