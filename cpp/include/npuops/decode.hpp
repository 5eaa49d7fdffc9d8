// From a detector's outputs to final detections.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "npuops/boxes.hpp"
#include "npuops/head.hpp"
#include "npuops/masks.hpp"
#include "npuops/resize.hpp"

namespace npuops {

// For B images, C classes and A anchors, with the channels of Family::Yolo and Task::Obb.
enum class HeadLayout : std::uint8_t {
  Channels,  // (B, 4 + C + 1, A): cx, cy, w, h, the class scores, the angle
  Anchors,   // (B, A, 4 + C + 1): the same, transposed
  // (B, K, 7): cx, cy, w, h, score, class, angle; or (B, K, 6): x1, y1, x2, y2, score, class.
  // Mask coefficients or keypoints follow the class. Rows of zeros are padding.
  Final,
};
inline constexpr Named<HeadLayout> kHeadLayoutNames[] = {
    {"channels", HeadLayout::Channels},
    {"anchors", HeadLayout::Anchors},
    {"final", HeadLayout::Final},
};

struct DecodeOptions {
  // By default Final, if the last axis fits and the classes are whole numbers. Otherwise the
  // family's own, unless only the other one has the head's `num_classes`.
  std::optional<HeadLayout> layout{};
  double score_threshold = 0.25;  // keeps scores >= this
  double iou_threshold = 0.45;    // final rows and a DETR's queries are not suppressed
  std::optional<Index> max_output = 300;
  bool agnostic = false;  // boxes of different classes suppress each other
  Angles angles{};
  std::optional<std::vector<Index>> classes{};  // the labels to keep
  bool multi_label = false;                     // an anchor stands for each class that passes
  std::optional<ImageSize> input_size{};  // the network's; only stretched fractions do without
  bool normalized = false;                // coordinates are fractions of it
  // One for all images, or one each. Results are then in their pixels, and upright boxes clipped.
  std::vector<ImageSize> image_sizes{};
  std::optional<ResizeMode> resize{};  // by default, what the family's own library does
  bool masks = true;                   // whether Task::Segment makes them
};

// Best score first.
struct Decoded {
  std::vector<double> boxes;  // rows of Format::Rotated, or of Format::Xyxy
  std::vector<double> scores;
  std::vector<Index> labels;
  std::vector<Index> anchors;             // the anchor, query or final row that each came from
  std::vector<double> keypoints;          // of Task::Pose: a KeypointShape for each
  std::vector<double> mask_coefficients;  // of Task::Segment: one for each prototype, for each
  // Of Task::Segment, in the boxes' pixels: where the weighted prototypes, sampled bilinearly, are
  // above 0, at the pixels with x1 <= x < x2 and y1 <= y < y2. For that the box is rounded to
  // float32, unless the first output holds doubles, or integers that are not quantised.
  std::optional<Masks> masks;
};

// One result for each image, from the model's outputs in their order. A negative side counts by its
// size. Throws for outputs that do not fit the head, or that look like another task's or family's.
NPUOPS_API std::vector<Decoded> decode(std::span<const ArrayView> outputs, const Head& head,
                                       const DecodeOptions& options = {});

// Throws if `decode` would, whatever the outputs.
NPUOPS_API void validate(const Head& head, const DecodeOptions& options);

// `decode` for Family::Yolo, with Task::Obb and Task::Detect.
NPUOPS_API std::vector<Decoded> decode_obb(const ArrayView& array,
                                           const DecodeOptions& options = {});
NPUOPS_API std::vector<Decoded> decode_boxes(const ArrayView& array,
                                             const DecodeOptions& options = {});

}  // namespace npuops
