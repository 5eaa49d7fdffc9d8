// From a YOLO export's output to final detections.
#pragma once

#include <optional>
#include <vector>

#include "npuops/boxes.hpp"

namespace npuops {

// For B images, C classes and A anchors.
enum class HeadLayout : std::uint8_t {
  Channels,  // (B, 4 + C + 1, A): cx, cy, w, h, the class scores, the angle
  Anchors,   // (B, A, 4 + C + 1): the same, transposed
  Final,     // (B, K, 7): cx, cy, w, h, score, class, angle; rows of zeros are padding
};

struct DecodeOptions {
  // By default Final, if the last axis fits and the classes are whole numbers, else Channels.
  std::optional<HeadLayout> layout{};
  double score_threshold = 0.25;  // keeps scores >= this
  double iou_threshold = 0.45;    // final rows are not suppressed
  std::optional<Index> max_output = 300;
  bool agnostic = false;  // boxes of different classes suppress each other
  Angles angles{};
};

// Best score first.
struct Decoded {
  std::vector<double> boxes;  // five values each
  std::vector<double> scores;
  std::vector<Index> labels;
};

// One result for each image. A negative side counts by its size.
NPUOPS_API std::vector<Decoded> decode_obb(const ArrayView& array,
                                           const DecodeOptions& options = {});

}  // namespace npuops
