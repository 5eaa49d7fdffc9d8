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

}  // namespace npuops::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  npuops::bench::add_cases();
  benchmark::RunSpecifiedBenchmarks();
}
