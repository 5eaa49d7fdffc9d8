// Pairs a second of the IoU matrix.
#include "npuops/overlap.hpp"

#include "cases.hpp"

namespace npuops::bench {
namespace {

void add_scene(const std::string& name, Index count, double side) {
  add_case("iou/" + name, [=](benchmark::State& state) {
    const std::vector<float> a = scene(count, side, 1, 1);
    const std::vector<float> b = scene(count, side, 1, 2);
    std::vector<float> out(count * count);
    while (state.KeepRunning()) {
      overlap({a, Format::Rotated}, {b, Format::Rotated}, out);
    }
    state.counters["pairs"] = {static_cast<double>(out.size()),
                               benchmark::Counter::kIsIterationInvariantRate};
  });
}

}  // namespace

void add_cases() {
  add_scene("all_touching", 1000, 10);
  add_scene("crowded", 1000, 100);
  add_scene("tile", 2000, 1024);
  add_scene("small", 64, 640);
}

}  // namespace npuops::bench
