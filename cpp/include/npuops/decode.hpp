// From the raw output of an oriented YOLO to final detections.
#pragma once

#include <vector>

#include "npuops/array.hpp"

namespace npuops {

struct Decoding {
  double score_threshold;  // keeps scores >= this
  double iou_threshold;
  Index max_output;
  bool agnostic;  // boxes of different classes suppress each other
  bool degrees;
  bool clockwise;
};

// Best score first.
struct Decoded {
  std::vector<double> boxes;  // five values each
  std::vector<double> scores;
  std::vector<Index> labels;
};

// `head` is (images, 4 + classes + 1, anchors): cx, cy, w, h, the class scores, and the angle.
std::vector<Decoded> decode_obb(const ArrayView& head, const Decoding& decoding);

}  // namespace npuops
