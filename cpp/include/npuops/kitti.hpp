// KITTI's object detection score, as its devkit computes it, except that 0 / 0 is 0.
#pragma once

#include <array>

#include "npuops/evaluate.hpp"

namespace npuops {

// The first three are scored.
enum class KittiClass : std::uint8_t {
  Car,
  Pedestrian,
  Cyclist,
  Van,
  PersonSitting,
  DontCare,
  Other
};
inline constexpr int kScoredKittiClasses = 3;

inline constexpr Named<KittiClass> kKittiClassNames[] = {
    {"Car", KittiClass::Car},
    {"Pedestrian", KittiClass::Pedestrian},
    {"Cyclist", KittiClass::Cyclist},
    {"Van", KittiClass::Van},
    {"Person_sitting", KittiClass::PersonSitting},
    {"DontCare", KittiClass::DontCare},
    {"Other", KittiClass::Other},
};

// The overlap that a match must exceed, for each scored class.
inline constexpr std::array<double, kScoredKittiClasses> kKittiThresholds{0.7, 0.5, 0.5};

// The numbers on a line of KITTI's, in the camera's frame. Unknown places are -1000, and an unknown
// alpha is -10.
struct KittiRow {
  double truncation, occlusion, alpha;
  double left, top, right, bottom;
  double height, width, length;
  double x, y, z;  // of the middle of its floor; y points down
  double rotation_y;
};

struct KittiObjects {
  std::span<const KittiRow> rows;
  std::span<const Index> images;
  std::span<const KittiClass> classes;
};

struct KittiEvaluation {
  // By names such as "3d/Car/moderate", for "bbox", "aos", "bev" and "3d". A class that has no
  // detection for a metric has no score.
  std::vector<std::pair<std::string, double>> summary;
  // The rest is at moderate difficulty, for "3d"; or if that has no score, for "bbox".
  bool is_3d = false;
  std::vector<Index> matches;                       // as in Evaluation, when all detections count
  std::vector<std::uint8_t> must_be_found;          // for each object
  std::vector<double> found_cuboids, true_cuboids;  // as Format::Cuboid, with z up
};

// `recall_positions` is 40 or 11.
NPUOPS_API KittiEvaluation evaluate_kitti(const KittiObjects& found, std::span<const double> scores,
                                          const KittiObjects& truth, int recall_positions = 40);

}  // namespace npuops
