// Which object each detection of one class takes.
#pragma once

#include <span>
#include <vector>

#include "index/shape_index.hpp"
#include "npuops/evaluate.hpp"

namespace npuops {

struct Task {
  const Objects& found;
  Scores scores;
  const Objects& truth;
  std::span<const bool> ignored;
  bool is_coco;
  Index max_detections;
  double least_overlap;  // below it no threshold is met
};

// Bit t stands for threshold t, so that one pass decides many.
using Thresholds = std::uint64_t;
inline constexpr Index kThresholdsAPass = 64;

struct Verdict {
  Thresholds hits;
  Thresholds counted;  // as a hit or as false
  Index rank;          // among the detections of its image
};

struct SizeRange {
  double low, high;

  bool holds(double size) const { return std::clamp(size, low, high) == size; }
};

class Matching {
 public:
  // Takes the rows of one class, rising. It leaves `found` in the order of the curve.
  Matching(const Task& task, std::span<Keyed> found, std::span<Keyed> truth);

  // At most kThresholdsAPass, for the decisions that follow.
  void set_thresholds(std::span<const double> thresholds);
  // Gives a verdict for each of `found`, and returns how many objects there are to find.
  // `matches`, unless null, gets the match of each at the first threshold.
  Index decide(SizeRange range, std::span<Verdict> verdicts, Index* matches);

 private:
  // An object that a detection overlaps. Those of one detection form a list, the best first.
  struct Contact {
    double overlap;
    Row object, next;
  };
  static constexpr Row kEnd = ~Row{0};

  struct Detection {
    Row first_contact, rank;
    double size;
  };

  struct Object {
    Row row;
    bool ignored;
    bool counts;  // in the range of sizes that is being decided
    double size;
    Thresholds taken;
  };

  void find_contacts(std::span<Keyed> by_image, std::span<const Keyed> truth);
  void add_contact(Row place, Row object, double overlap);
  Verdict take_best_free(const Detection& detection, SizeRange range, Index& match);
  Verdict take_best(const Detection& detection, Index& match);

  const Task& task_;
  std::vector<Detection> detections_;  // in the order of the curve
  std::vector<Object> objects_;
  std::vector<Contact> contacts_;
  Thresholds all_ = 0;
  std::vector<Thresholds> met_;  // by each contact
};

}  // namespace npuops
