// How an image was fitted into a network's input, and the way back.
#pragma once

#include <span>

#include "npuops/boxes.hpp"

namespace npuops {

struct ImageSize {
  double height, width;
};

// Throws unless both sides are in [1, kMaxBoxes]. The message calls the size `name`.
NPUOPS_API void validate(ImageSize size, const char* name);

// Along each axis, a coordinate of the input is that of the image times a gain, plus a padding.
class NPUOPS_API Resize {
 public:
  // Scaled to fit, and padded on both sides. Rounds as Ultralytics does: the scaled sides to whole
  // pixels, and an odd pixel of padding to the right or the bottom.
  static Resize letterbox(ImageSize input, ImageSize image);

  // From the input's pixels to the image's, in place. Rows are of Format::Xyxy, which are then
  // clipped to the image, or of Format::Rotated, which keep their angle.
  void undo(std::span<double> boxes, Format format) const;

 private:
  struct Axis {
    double image_side, gain, padding;

    double to_image(double coordinate) const { return (coordinate - padding) / gain; }
  };

  Resize(Axis x, Axis y) : x_(x), y_(y) {}

  Axis x_, y_;
};

}  // namespace npuops
