#include "evaluation/keypoints.hpp"

#include <algorithm>
#include <limits>

#include "geometry/shapes/rows.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

constexpr Index kValues = 3;  // of a keypoint: x, y and visibility

double area_of(const Boxes& boxes, Row row) {
  return side_at(boxes, row, 0) * side_at(boxes, row, 1);
}

}  // namespace

void check_keypoints(const Objects& found, const Objects& truth, std::span<const double> sigmas) {
  for (const double sigma : sigmas) check_in_range("one of sigmas", sigma, 1e-9, 1e9);
  for (const Objects* objects : {&found, &truth}) {
    if (objects->boxes.format != Format::Xyxy && objects->boxes.format != Format::Xywh)
      fail("keypoints need boxes of the format \"xyxy\" or \"xywh\".");
    check_size("keypoints", std::ssize(objects->keypoints),
               objects->boxes.count * std::ssize(sigmas) * kValues);
  }
}

double KeypointSimilarity::size_of_detection(Index place) const {
  return area_of(task_.found.boxes, found_[place].row);
}

double KeypointSimilarity::size_of_object(Index place) const {
  return area_of(task_.truth.boxes, truth_[place].row);
}

// An object without labelled keypoints is met by any that lie in its box, grown by a side each way.
void KeypointSimilarity::aim_at(Row object, double size) {
  const Index count = std::ssize(task_.sigmas);
  const double* points = &task_.truth.keypoints[object * count * kValues];
  const auto weight = [&](Index k) {
    const double sigma = task_.sigmas[k];
    return 1 / (8 * sigma * sigma * (size + std::numeric_limits<double>::epsilon()));
  };
  targets_.clear();
  for (Index k = 0; k < count; ++k) {
    const double* point = points + k * kValues;
    if (point[2] > 0) targets_.push_back({k, point[0], point[1], point[0], point[1], weight(k)});
  }
  if (!targets_.empty()) return;
  const Boxes& boxes = task_.truth.boxes;
  const Point corner = point_at(boxes, object, 0);
  const Point sides{side_at(boxes, object, 0), side_at(boxes, object, 1)};
  const Point low = corner - sides;
  const Point high = corner + 2 * sides;
  for (Index k = 0; k < count; ++k)
    targets_.push_back({k, low.x, low.y, high.x, high.y, weight(k)});
}

double KeypointSimilarity::similarity_to(Row detection) {
  const double* points = &task_.found.keypoints[detection * task_.sigmas.size() * kValues];
  const auto count = static_cast<double>(targets_.size());
  exponents_.resize(targets_.size());
  double bound = 0;  // exp(-e) is at most 1 / (1 + e + e * e / 2), which rules most pairs out
  for (std::size_t k = 0; k < targets_.size(); ++k) {
    const Target& target = targets_[k];
    const double* point = points + target.keypoint * kValues;
    const double dx = point[0] - std::clamp(point[0], target.left, target.right);
    const double dy = point[1] - std::clamp(point[1], target.top, target.bottom);
    const double e = (dx * dx + dy * dy) * target.per_squared_distance;
    exponents_[k] = std::isnan(e) ? HUGE_VAL : e;  // a keypoint that is no number is missed
    bound += 1 / (1 + exponents_[k] * (1 + 0.5 * exponents_[k]));
  }
  if (bound <= task_.least_similarity * count) return 0;
  double sum = 0;
  for (const double e : exponents_) sum += std::exp(-e);
  return sum / count;
}

void KeypointSimilarity::add_pairs(Places detections, Places objects, Similarities& to) {
  InterruptBudget budget;
  for (Index object = objects.begin; object < objects.end; ++object) {
    budget.spend(detections.size());
    aim_at(to.objects[object].row, to.objects[object].size);
    for (const Keyed& detection : found_.subspan(detections.begin, detections.size())) {
      const double similarity = similarity_to(detection.row);
      if (similarity > task_.least_similarity)
        to.pairs.push_back({similarity, detection.tag, static_cast<Row>(object)});
    }
  }
}

}  // namespace npuops
