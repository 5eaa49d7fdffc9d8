// Points a second that are located in shapes, or enclosed in least rectangles.
#include <algorithm>
#include <random>

#include "cases.hpp"
#include "npuops/convert.hpp"
#include "npuops/pairs.hpp"

namespace npuops::bench {
namespace {

constexpr Index kPoints = 500'000;

void add_location(const std::string& kind) {
  add_case("locate/" + kind, [=](benchmark::State& state) {
    constexpr float kSide = 4000;
    const SceneAs shapes(kind, scene(5000, kSide, 1, 1));
    std::vector<float> xy(2 * kPoints);
    std::mt19937 random(2);
    std::ranges::generate(xy, [&] { return std::uniform_real_distribution(0.0F, kSide)(random); });
    const Index extents[] = {kPoints, 2};
    std::vector<Index> holders(kPoints);
    while (state.KeepRunning()) locate_points({xy, extents}, shapes.boxes(), holders);
    set_rate(state, "points", kPoints);
  });
}

void add_rectangles(int corners) {
  add_case("rectangles/" + std::to_string(corners), [=](benchmark::State& state) {
    const Index count = kPoints / corners;
    const std::vector<float> xy = outlines(scene(count, 1024, 1, 1), corners);
    std::vector<float> rectangles(5 * count);
    while (state.KeepRunning()) to_rectangles({xy, count, corners}, rectangles);
    set_rate(state, "points", count * corners);
  });
}

}  // namespace

void add_cases() {
  for (const char* kind : kShapeKinds) add_location(kind);
  for (const int corners : {4, 32, 1000}) add_rectangles(corners);
}

}  // namespace npuops::bench
