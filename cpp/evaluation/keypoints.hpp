// The similarity of keypoints: COCO's OKS.
#pragma once

#include "evaluation/similarities.hpp"

namespace npuops {

// Throws unless both sets have upright boxes and keypoints for these sigmas.
void check_keypoints(const Objects& found, const Objects& truth, std::span<const double> sigmas);

// It has the interface of Overlaps.
class KeypointSimilarity {
 public:
  KeypointSimilarity(const Task& task, std::span<const Keyed> found, std::span<const Keyed> truth)
      : task_(task), found_(found), truth_(truth) {}

  double size_of_detection(Index place) const;
  double size_of_object(Index place) const;
  void add_pairs(Places detections, Places objects, Similarities& to);

 private:
  // A keypoint is as good as found anywhere within these bounds.
  struct Target {
    Index keypoint;
    double left, top, right, bottom;
    double per_squared_distance;
  };

  void aim_at(Row object, double size);
  // Some value up to `least_similarity` if it is no more than that.
  double similarity_to(Row detection);

  const Task& task_;
  std::span<const Keyed> found_, truth_;
  std::vector<Target> targets_;
  std::vector<double> exponents_;
};

}  // namespace npuops
