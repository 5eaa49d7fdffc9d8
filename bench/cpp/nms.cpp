// Boxes a second of NMS, on ten detections an object.
#include "npuops/nms.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "cases.hpp"

namespace npuops::bench {
namespace {

void add_scene(const std::string& kind, Index count) {
  add_case("nms/" + kind + "/" + std::to_string(count), [=](benchmark::State& state) {
    const Index objects = count / 10;
    const SceneAs shapes(kind, scene(objects, 100 * std::sqrt(objects), 10, 1));
    std::vector<float> scores(count);
    std::iota(scores.begin(), scores.end(), 1.0F);
    std::shuffle(scores.begin(), scores.end(), std::mt19937(1));
    const Detections detections{shapes.boxes(), scores};
    while (state.KeepRunning()) benchmark::DoNotOptimize(nms(detections, {.iou_threshold = 0.5}));
    set_rate(state, "boxes", count);
  });
}

}  // namespace

void add_cases() {
  for (const char* kind : kShapeKinds) {
    for (const Index count : {300, 5000, 100'000, 1'000'000}) add_scene(kind, count);
  }
}

}  // namespace npuops::bench
