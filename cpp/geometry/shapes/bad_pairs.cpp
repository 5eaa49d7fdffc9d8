#include "geometry/shapes/bad_pairs.hpp"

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

}  // namespace

void for_each_bad_pair(const Boxes& a, const Boxes& b, bool aligned,
                       const std::function<void(Broadcast::Place)>& visit) {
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

void mark_bad_results(const Boxes& a, const Boxes& b, bool aligned, FloatOutput results) {
  for_each_bad_pair(a, b, aligned, [&](Broadcast::Place place) { put(results, place.out, NAN); });
}

}  // namespace npuops
