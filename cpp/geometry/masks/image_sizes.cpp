#include "geometry/masks/image_sizes.hpp"

#include <unordered_map>

#include "geometry/masks/mask_store.hpp"
#include "geometry/shapes/pairing.hpp"
#include "geometry/shapes/validate.hpp"
#include "runtime/checks.hpp"

namespace npuops {
namespace {

bool may_differ(const Boxes& a, const Boxes& b) {
  const MaskStore* first = masks_in(a);
  const MaskStore* second = masks_in(b);
  if (first == nullptr || second == nullptr || a.count == 0 || b.count == 0) return false;
  return !first->has_one_image_size || !second->has_one_image_size ||
         first->masks[0].image != second->masks[0].image;
}

Index label_of(const LabelledRows& set, Row row) {
  return set.labels.empty() ? 0 : set.labels[row];
}

// Compares each row of b with the first row of a that has its label.
void check_against_firsts(const LabelledRows& a, const LabelledRows& b) {
  std::unordered_map<Index, Row> firsts;
  for (Index place = 0; place < a.rows.count; ++place) {
    const Row row = row_at(a.rows, place);
    firsts.try_emplace(label_of(a, row), row);
  }
  for (Index place = 0; place < b.rows.count; ++place) {
    const Row row = row_at(b.rows, place);
    if (const auto first = firsts.find(label_of(b, row)); first != firsts.end())
      check_same_image_size(a.shapes, first->second, b.shapes, row);
  }
}

}  // namespace

void check_same_image_size(const Boxes& a, Index row_a, const Boxes& b, Index row_b) {
  const MaskStore* first = masks_in(a);
  const MaskStore* second = masks_in(b);
  if (first == nullptr || second == nullptr) return;
  const PixelSize size_a = first->masks[row_a].image;
  const PixelSize size_b = second->masks[row_b].image;
  if (size_a == size_b) return;
  fail(a.options.name + subscript(a.axes(), row_a) + " is a mask of " + text_of(size_a) +
       " pixels, and " + b.options.name + subscript(b.axes(), row_b) + " of " + text_of(size_b) +
       "; expected one image size for masks that are compared.");
}

void check_image_sizes(const Boxes& a, const Boxes& b, bool aligned) {
  if (!may_differ(a, b)) return;
  const Broadcast pairs = pairs_of(a, b, aligned);
  for (Index k = 0; k < pairs.count(); ++k) check_same_image_size(a, pairs[k].a, b, pairs[k].b);
}

void check_image_sizes(const LabelledRows& a, const LabelledRows& b) {
  if (!may_differ(a.shapes, b.shapes)) return;
  check_against_firsts(a, b);
  check_against_firsts(b, a);
}

}  // namespace npuops
