// From a YOLO export's output to final detections.
#pragma once

#include <optional>
#include <vector>

#include "npuops/boxes.hpp"
#include "npuops/resize.hpp"

namespace npuops {

// For B images, C classes and A anchors. An upright head has no angle.
enum class HeadLayout : std::uint8_t {
  Channels,  // (B, 4 + C + 1, A): cx, cy, w, h, the class scores, the angle
  Anchors,   // (B, A, 4 + C + 1): the same, transposed
  // (B, K, 7): cx, cy, w, h, score, class, angle; or (B, K, 6): x1, y1, x2, y2, score, class.
  // Rows of zeros are padding.
  Final,
};
inline constexpr Named<HeadLayout> kHeadLayoutNames[] = {
    {"channels", HeadLayout::Channels},
    {"anchors", HeadLayout::Anchors},
    {"final", HeadLayout::Final},
};

struct DecodeOptions {
  // By default Final, if the last axis fits and the classes are whole numbers, else Channels.
  std::optional<HeadLayout> layout{};
  double score_threshold = 0.25;  // keeps scores >= this
  double iou_threshold = 0.45;    // final rows are not suppressed
  std::optional<Index> max_output = 300;
  bool agnostic = false;  // boxes of different classes suppress each other
  Angles angles{};
  std::optional<std::vector<Index>> classes{};  // the labels to keep
  bool multi_label = false;                     // an anchor stands for each class that passes
  std::optional<ImageSize> input_size{};        // the network's; the next two need it
  bool normalized = false;                      // coordinates are fractions of it
  // One for all images, or one each. Undoes a centred letterbox, and clips upright boxes.
  std::vector<ImageSize> image_sizes{};
};

// Best score first.
struct Decoded {
  std::vector<double> boxes;  // rows of Format::Rotated, or of Format::Xyxy
  std::vector<double> scores;
  std::vector<Index> labels;
  std::vector<Index> anchors;  // the anchor, or the final row, that each came from
};

// One result for each image. A negative side counts by its size. Throws for an array that looks
// like another task's or family's head, or holds logits or quantised values.
NPUOPS_API std::vector<Decoded> decode_obb(const ArrayView& array,
                                           const DecodeOptions& options = {});
NPUOPS_API std::vector<Decoded> decode_boxes(const ArrayView& array,
                                             const DecodeOptions& options = {});

}  // namespace npuops
