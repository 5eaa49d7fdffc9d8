// The box coders against their formulas, on arrays that end at a guard page.
#include <cmath>
#include <numbers>

#include "checks.hpp"
#include "npuops/coders.hpp"

namespace npuops::tests {

void check_coders(Choices& choices) {
  const bool is_rotated = choices.one_in(2);
  const Index count = choices.below(40);
  const Index size = (is_rotated ? 5 : 4) * count;
  const auto at = [&](Index box, Index column) {
    return is_rotated ? column * count + box : 4 * box + column;
  };
  const Guarded<float> anchors(size, choices.one_in(2));
  const Guarded<float> boxes(size, choices.one_in(2));
  for (const Guarded<float>* set : {&anchors, &boxes}) {
    for (Index box = 0; box < count; ++box) {
      for (Index axis = 0; axis < 2; ++axis) {
        (*set)[at(box, axis)] = static_cast<float>(choices.between(0, 90));
        (*set)[at(box, axis + 2)] = static_cast<float>(choices.between(100, 200));
      }
      if (is_rotated) (*set)[at(box, 4)] = static_cast<float>(choices.between(-80, 80));
    }
  }

  const Guarded<float> deltas(size, choices.one_in(2));
  const Guarded<double> decoded(size, choices.one_in(2));
  if (is_rotated) {
    encode_rotated(anchors.all(), boxes.all(), {}, deltas.all());
    decode_rotated(anchors.all(), deltas.all(), {}, decoded.all());
  } else {
    encode_upright(anchors.all(), boxes.all(), {}, deltas.all());
    decode_upright(anchors.all(), deltas.all(), {}, {300, 300}, 0.016, decoded.all());
  }
  for (Index box = 0; box < count; ++box) {
    const auto height = [&](const Guarded<float>& set) {
      return double{set[at(box, 3)]} - set[at(box, 1)] + (is_rotated ? 0 : 1);
    };
    expect(std::abs(deltas[at(box, 3)] - std::log(height(boxes) / height(anchors))) < 1e-6,
           "a side's offset is the logarithm of a ratio");
    if (!is_rotated) continue;
    const auto slope = [&](const Guarded<float>& set) {
      return std::tan(set[at(box, 4)] * std::numbers::pi / 180);
    };
    expect(std::abs(deltas[at(box, 4)] - (slope(boxes) - slope(anchors))) < 1e-6,
           "an angle's offset is a difference of tangents");
  }
  for (Index k = 0; k < size; ++k)
    expect(std::abs(decoded[k] - boxes[k]) < 1e-3, "decoding inverts encoding");
}

}  // namespace npuops::tests
