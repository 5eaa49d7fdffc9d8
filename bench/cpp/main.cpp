#include <cmath>
#include <numbers>
#include <random>

#include "cases.hpp"
#include "npuops/runtime.hpp"

namespace npuops::bench {

void add_case(const std::string& name, const std::function<void(benchmark::State&)>& run) {
  for (const std::string& target : supported_targets()) {
    const auto on_target = [=](benchmark::State& state) {
      use_target(target);
      run(state);
    };
    benchmark::RegisterBenchmark((name + "/").append(target).c_str(), on_target)
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
  }
}

std::vector<float> scene(Index objects, double side, int copies, unsigned seed) {
  std::mt19937 random(seed);
  const auto uniform = [&](double low, double high) {
    return static_cast<float>(std::uniform_real_distribution(low, high)(random));
  };
  std::vector<float> rows;
  for (Index object = 0; object < objects; ++object) {
    const float x = uniform(0, side);
    const float y = uniform(0, side);
    const float length = uniform(20, 100);
    const float width = length * uniform(0.2, 0.6);
    const float angle = uniform(-1.57, 1.57);
    for (int copy = 0; copy < copies; ++copy) {
      rows.insert(rows.end(), {x + uniform(-3, 3), y + uniform(-3, 3), length * uniform(0.9, 1.1),
                               width * uniform(0.9, 1.1), angle + uniform(-0.08, 0.08)});
    }
  }
  return rows;
}

std::vector<float> outlines(const std::vector<float>& scene, int corners) {
  std::mt19937 random(1);
  std::vector<float> xy;
  for (const float* box = scene.data(); box < scene.data() + scene.size(); box += 5) {
    for (int corner = 0; corner < corners; ++corner) {
      const double turn = 2 * std::numbers::pi * corner / corners;
      const double radius = std::uniform_real_distribution(0.3, 0.5)(random);
      const double x = box[2] * radius * std::cos(turn);
      const double y = box[3] * radius * std::sin(turn);
      xy.push_back(static_cast<float>(box[0] + x * std::cos(box[4]) - y * std::sin(box[4])));
      xy.push_back(static_cast<float>(box[1] + x * std::sin(box[4]) + y * std::cos(box[4])));
    }
  }
  return xy;
}

SceneAs::SceneAs(const std::string& kind, std::vector<float> scene) {
  constexpr int kCorners = 16;
  if (kind == "polygon") {
    values_ = outlines(scene, kCorners);
    polygons_.emplace(Rings(values_, std::ssize(scene) / 5, kCorners));
  } else if (kind == "upright") {
    for (Index k = 0; k < std::ssize(scene); ++k) {
      if (k % 5 < 4) values_.push_back(scene[k]);
    }
    format_ = Format::Cxcywh;
  } else {
    values_ = std::move(scene);
  }
}

void set_rate(benchmark::State& state, const std::string& name, Index count) {
  state.counters[name] = {static_cast<double>(count),
                          benchmark::Counter::kIsIterationInvariantRate};
}

}  // namespace npuops::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  npuops::bench::add_cases();
  benchmark::RunSpecifiedBenchmarks();
}
