// Detections a second of COCO's protocol, on ten detections an object and ten objects an image.
#include "npuops/evaluate.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "cases.hpp"

namespace npuops::bench {
namespace {

constexpr Index kCopies = 10;
constexpr Index kObjectsAnImage = 10;
constexpr Index kClasses = 4;
constexpr Index kKeypoints = 17;

// The first jittered copy of each object is its ground truth.
class Rows {
 public:
  Rows(const std::string& kind, const std::vector<float>& boxes, Index step)
      : shapes_(kind, every(step, boxes)) {
    for (Index row = 0; row < std::ssize(boxes) / 5; row += step) {
      images_.push_back(row / kCopies / kObjectsAnImage);
      classes_.push_back(row / kCopies % kClasses);
      xywh_.insert(xywh_.end(), &boxes[5 * row], &boxes[5 * row] + 4);
      for (int k = 0; k < kKeypoints; ++k)
        keypoints_.insert(keypoints_.end(), {boxes[5 * row] + 1.0 * k, boxes[5 * row + 1], 2});
    }
  }

  Objects objects(bool has_keypoints) const {
    if (!has_keypoints) return {shapes_.boxes(), images_, classes_};
    return {Boxes(xywh_, Format::Xywh), images_, classes_, {}, keypoints_};
  }

 private:
  static std::vector<float> every(Index step, const std::vector<float>& boxes) {
    std::vector<float> chosen;
    for (Index row = 0; row < std::ssize(boxes) / 5; row += step)
      chosen.insert(chosen.end(), &boxes[5 * row], &boxes[5 * row] + 5);
    return chosen;
  }

  SceneAs shapes_;
  std::vector<Index> images_, classes_;
  std::vector<double> xywh_, keypoints_;
};

void add_set(const std::string& kind, Index count) {
  add_case("evaluate/" + kind + "/" + std::to_string(count), [=](benchmark::State& state) {
    const bool has_keypoints = kind == "keypoints";
    const std::string shape = has_keypoints ? "upright" : kind;
    const std::vector<float> boxes = scene(count / kCopies, 640, kCopies, 1);
    const Rows found(shape, boxes, 1);
    const Rows truth(shape, boxes, kCopies);
    std::vector<float> scores(count);
    std::iota(scores.begin(), scores.end(), 1.0F);
    std::shuffle(scores.begin(), scores.end(), std::mt19937(1));
    const EvaluationOptions options{.sigmas = std::vector(has_keypoints ? kKeypoints : 0, 0.07)};
    while (state.KeepRunning()) {
      benchmark::DoNotOptimize(evaluate(found.objects(has_keypoints), scores,
                                        truth.objects(has_keypoints), {}, kClasses, options));
    }
    set_rate(state, "detections", count);
  });
}

}  // namespace

void add_cases() {
  for (const Index count : {1000, 200'000}) {
    for (const char* kind : kShapeKinds) add_set(kind, count);
    add_set("keypoints", count);
  }
}

}  // namespace npuops::bench
