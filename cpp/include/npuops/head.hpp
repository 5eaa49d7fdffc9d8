// What a detector's outputs mean, which their shapes do not say.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "npuops/array.hpp"
#include "npuops/names.hpp"

namespace npuops {

// For B images, C classes, and A anchors or Q queries. Boxes are cx, cy, w, h.
enum class Family : std::uint8_t {
  Yolo,    // YOLOv8 and later: (B, 4 + C, A), then the task's channels
  Yolov5,  // v5 to v7: (B, A, 5 + C); a score is the objectness times a class score
  Yolox,   // the same, but boxes are offsets and logarithms, on grids of stride 8, 16 and 32
  RtDetr,  // Ultralytics': (B, Q, 4 + C), or (B, Q, 6) with a score and a class; boxes in fractions
  Detr,    // logits (B, Q, C + 1) for a softmax, the last for no object; then (B, Q, 4) fractions
  DetrSigmoid,  // logits (B, Q, C) for a sigmoid, then the same boxes
};
inline constexpr Named<Family> kFamilyNames[] = {
    {"yolo", Family::Yolo},     {"yolov5", Family::Yolov5}, {"yolox", Family::Yolox},
    {"rtdetr", Family::RtDetr}, {"detr", Family::Detr},     {"detr-sigmoid", Family::DetrSigmoid},
};

// Which channels follow those of the classes. Family::Yolo has all four tasks, and Yolov5 Segment.
enum class Task : std::uint8_t {
  Detect,   // none
  Obb,      // an angle
  Segment,  // M mask coefficients; a second output holds the prototypes, (B, M, h, w)
  Pose,     // the keypoints, one after another
};
inline constexpr Named<Task> kTaskNames[] = {
    {"detect", Task::Detect},
    {"obb", Task::Obb},
    {"segment", Task::Segment},
    {"pose", Task::Pose},
};

struct KeypointShape {
  Index points;
  Index columns;  // 2 for x and y, or 3 with a visibility
};

// An integer q stands for (q - zero_point) * scale, in float32. A scale of 0 marks an output that
// is not quantised, as in TFLite.
struct Quantization {
  double scale = 0;
  double zero_point = 0;
};

struct Head {
  Family family = Family::Yolo;
  Task task = Task::Detect;
  std::optional<Index> num_classes{};             // if given, the outputs must have so many
  std::optional<KeypointShape> keypoint_shape{};  // for Task::Pose
  std::vector<Quantization> quantization{};       // none, one for all outputs, or one each
};

// Throws for a head that no model has, such as one of a task that its family lacks.
NPUOPS_API void validate(const Head& head);

}  // namespace npuops
