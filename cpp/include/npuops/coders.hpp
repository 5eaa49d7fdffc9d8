// Between boxes and their offsets from anchors, as torch_npu's coders define them. The arithmetic
// is in doubles. No box is refused: a side of 0, or one of the wrong sign, gives an infinity or
// NaN.
#pragma once

#include <array>
#include <span>

#include "npuops/resize.hpp"

namespace npuops {

// An offset is the shift of the centre in the anchor's sides, or the logarithm of a ratio of sides;
// less its mean, over its standard deviation.
struct UprightCoder {
  std::array<double, 4> means{};
  std::array<double, 4> stds{1, 1, 1, 1};
};

// All arrays are (N, 4). Boxes are x1, y1, x2, y2, and a width is x2 - x1 + 1.
NPUOPS_API void encode_upright(std::span<const float> anchors, std::span<const float> boxes,
                               const UprightCoder& coder, FloatOutput deltas);
// The inverse. A side is scaled by a factor between `wh_ratio_clip` and its reciprocal, and corners
// are clipped to the image's pixels.
NPUOPS_API void decode_upright(std::span<const float> anchors, std::span<const float> deltas,
                               const UprightCoder& coder, ImageSize image, double wh_ratio_clip,
                               FloatOutput boxes);

// The offsets are those above, and the difference of the angles' tangents; each times its weight.
struct RotatedCoder {
  Index images = 1;
  std::array<double, 5> weights{1, 1, 1, 1, 1};
};

// All arrays are (images, 5, N). Boxes are x1, y1, x2, y2 and degrees, and a width is x2 - x1.
NPUOPS_API void encode_rotated(std::span<const float> anchors, std::span<const float> boxes,
                               const RotatedCoder& coder, FloatOutput deltas);
// The inverse, with angles between -90 and 90.
NPUOPS_API void decode_rotated(std::span<const float> anchors, std::span<const float> deltas,
                               const RotatedCoder& coder, FloatOutput boxes);

}  // namespace npuops
