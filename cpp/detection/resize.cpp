#include "npuops/resize.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "runtime/checks.hpp"
#include "runtime/ieee_mode.hpp"

namespace npuops {

void validate(ImageSize size, const char* name) {
  for (const double side : {size.height, size.width})
    check_in_range(std::string("a side of ") + name, side, 1, kMaxBoxes);
}

Resize Resize::letterbox(ImageSize input, ImageSize image) {
  const IeeeMode mode;
  validate(input, "input_size");
  validate(image, "image_size");
  const double gain = std::min(input.width / image.width, input.height / image.height);
  const auto centred = [gain](double input_side, double image_side) {
    const double scaled = std::max(std::nearbyint(image_side * gain), 1.0);
    return Axis{.image_side = image_side,
                .gain = scaled / image_side,
                .padding = std::floor((input_side - scaled) / 2)};
  };
  return {centred(input.width, image.width), centred(input.height, image.height)};
}

void Resize::undo(std::span<double> boxes, Format format) const {
  const IeeeMode mode;
  if (format != Format::Xyxy && format != Format::Rotated)
    fail("format is neither xyxy nor cxcywhr; a resize is undone only for those.");
  const std::size_t columns = info_of(format).columns;
  if (boxes.size() % columns != 0) {
    fail("boxes has " + std::to_string(boxes.size()) + " elements; expected rows of " +
         std::to_string(columns) + ".");
  }
  for (std::size_t first = 0; first < boxes.size(); first += columns) {
    double* box = &boxes[first];
    if (format == Format::Rotated) {
      box[0] = x_.to_image(box[0]);
      box[1] = y_.to_image(box[1]);
      box[2] /= x_.gain;
      box[3] /= y_.gain;
      continue;
    }
    for (double* corner : {box, box + 2}) {
      corner[0] = std::clamp(x_.to_image(corner[0]), 0.0, x_.image_side);
      corner[1] = std::clamp(y_.to_image(corner[1]), 0.0, y_.image_side);
    }
  }
}

}  // namespace npuops
