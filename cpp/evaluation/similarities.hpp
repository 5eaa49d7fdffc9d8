// The first stage: for one class, the objects that each detection resembles enough to match.
#pragma once

#include <span>
#include <vector>

#include "evaluation/protocols.hpp"
#include "geometry/kernels/table.hpp"
#include "runtime/sort.hpp"

namespace npuops {

struct MatchingTask {
  const Objects& found;
  Scores scores;
  const Objects& truth;
  std::span<const bool> ignored, unlabelled;
  std::span<const double> sigmas;  // only where keypoints are compared
  const Rules& rules;
  Index max_detections;
  double least_similarity;  // up to which no threshold is met
};

// The places of one image's rows, among those of a class.
struct Places {
  Index begin, end;

  Index size() const { return end - begin; }
};

struct Similarities {
  struct Detection {
    Index first_pair, end_pair;  // its most similar object comes first
    Index rank;                  // among the detections of its image
    double size;
  };
  struct Object {
    Row row;
    bool is_ignored;
    bool is_crowd;  // any number of detections may take it
    double size;
  };
  struct Pair {
    double similarity;
    Row detection, object;  // places in the two lists
  };

  std::vector<Detection> detections;  // in the order of the curve
  std::vector<Object> objects;
  std::vector<Pair> pairs;
};

// Where a comparison appends its pairs, and the objects that it numbers.
struct PairList {
  std::span<const Similarities::Object> objects;
  std::vector<Similarities::Pair>& pairs;
};

// Takes the rows of one class, rising. It leaves `found` in the order of the curve: best first.
Similarities similarities_of(const MatchingTask& task, std::span<Keyed> found,
                             std::span<Keyed> truth);

}  // namespace npuops
