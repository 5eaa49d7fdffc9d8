// How an image was fitted into a network's input: scaled to fit, then padded on both sides.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "geometry/shapes/plane.hpp"
#include "npuops/decode.hpp"

namespace npuops {

// Rounds as Ultralytics does: the scaled sides to whole pixels, and an odd pixel of padding to the
// right or the bottom.
class Letterbox {
 public:
  Letterbox(ImageSize input, ImageSize image) : image_{image.width, image.height} {
    const double gain = std::min(input.width / image.width, input.height / image.height);
    const Point scaled{std::max(std::nearbyint(image.width * gain), 1.0),
                       std::max(std::nearbyint(image.height * gain), 1.0)};
    gain_ = {scaled.x / image.width, scaled.y / image.height};
    pad_ = {std::floor((input.width - scaled.x) / 2), std::floor((input.height - scaled.y) / 2)};
  }

  void undo_rotated(std::span<double> box) const {
    box[0] = (box[0] - pad_.x) / gain_.x;
    box[1] = (box[1] - pad_.y) / gain_.y;
    box[2] /= gain_.x;
    box[3] /= gain_.y;
  }

  void undo_xyxy(std::span<double> box) const {
    for (const int k : {0, 2}) {
      box[k] = std::clamp((box[k] - pad_.x) / gain_.x, 0.0, image_.x);
      box[k + 1] = std::clamp((box[k + 1] - pad_.y) / gain_.y, 0.0, image_.y);
    }
  }

 private:
  Point image_, gain_{}, pad_{};
};

}  // namespace npuops
