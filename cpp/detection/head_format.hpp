// What the channels of a detector's head mean, as data. They always come in this order: four of the
// box, those of the classes, and any extra ones.
#pragma once

#include <cstdint>

#include "detection/head_checks.hpp"

namespace npuops {

enum class BoxCoding : std::uint8_t {
  CentreAndSides,  // cx, cy, w, h
  Corners,         // x1, y1, x2, y2
};

enum class ClassCoding : std::uint8_t {
  ScoreEach,      // a probability for each class
  ScoreAndLabel,  // a probability, and the number of its class; a row of zeros is padding
};

enum class ExtraChannels : std::uint8_t {
  None,
  Angle,  // it turns a box of BoxCoding::CentreAndSides
};

// Which of the candidates that pass the score threshold become detections.
enum class Selection : std::uint8_t {
  Nms,
  BestScores,  // the network has left no duplicates
};

struct HeadFormat {
  BoxCoding boxes;
  ClassCoding classes;
  ExtraChannels extras;
  Selection selection;
  HeadCheck check;  // tells such a head from the arrays that have its shape
};

// A family of detectors, in one task.
struct HeadFamily {
  HeadFormat raw;         // for HeadLayout::Channels and Anchors
  HeadFormat final_rows;  // for HeadLayout::Final
};

// YOLOv8 and later.
inline constexpr HeadFamily kYolo{
    .raw = {BoxCoding::CentreAndSides, ClassCoding::ScoreEach, ExtraChannels::None, Selection::Nms,
            check_raw_yolo},
    .final_rows = {BoxCoding::Corners, ClassCoding::ScoreAndLabel, ExtraChannels::None,
                   Selection::BestScores, check_final_yolo},
};

inline constexpr HeadFamily kYoloObb{
    .raw = {BoxCoding::CentreAndSides, ClassCoding::ScoreEach, ExtraChannels::Angle, Selection::Nms,
            check_raw_yolo},
    .final_rows = {BoxCoding::CentreAndSides, ClassCoding::ScoreAndLabel, ExtraChannels::Angle,
                   Selection::BestScores, check_final_yolo},
};

}  // namespace npuops
