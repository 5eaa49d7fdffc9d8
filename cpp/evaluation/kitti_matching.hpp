// KITTI's matcher and accumulator, for one metric, class and difficulty. Unlike the other
// protocols' it lets the objects choose, and matches anew for each cut of the scores.
#pragma once

#include <array>
#include <vector>

#include "npuops/kitti.hpp"

namespace npuops {

// Sorted by object, then by detection.
struct KittiPairs {
  std::vector<Index> objects, detections;
  std::vector<double> overlaps;
};

struct KittiTask {
  const KittiObjects& found;
  std::span<const double> scores;
  const KittiObjects& truth;
  const KittiPairs& pairs;
  // For each detection, the largest share of it that lies in a DontCare region.
  std::span<const double> shares_excused;
};

struct KittiDifficulty {
  const char* name;
  double least_height;  // in pixels
  double most_occlusion, most_truncation;
};

inline constexpr int kKittiPositions = 41;  // of recall: 0, 1/40, ..., 1

struct KittiCurves {
  std::array<double, kKittiPositions> precision{}, orientation{};
};

class KittiMatching {
 public:
  KittiMatching(const KittiTask& task, KittiClass label, const KittiDifficulty& difficulty);

  KittiCurves curves();
  // Sets the entries of this class, for all its detections.
  void write_matches(KittiEvaluation& to);

 private:
  struct Match {
    Index object, detection;
  };

  bool is_too_short(Index detection) const;
  bool must_be_found(Index object) const;
  bool is_false_if_unused(Index detection) const;
  // Without a cut each object takes its best score, and with one its best overlap.
  void match(std::optional<double> cut);
  std::vector<double> cuts();

  const KittiTask& task_;
  KittiClass label_;
  const KittiDifficulty& difficulty_;
  double threshold_;
  std::vector<Index> pairs_;  // those of the task that can match
  std::vector<std::uint8_t> is_used_;
  std::vector<Index> used_;
  std::vector<Match> true_positives_;
};

}  // namespace npuops
