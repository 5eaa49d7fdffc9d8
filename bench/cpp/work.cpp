// The time of each class of work in runtime/work.hpp, beside the figure that the library assumes.
#include "runtime/work.hpp"

#include <algorithm>
#include <memory>
#include <random>

#include "cases.hpp"
#include "npuops/convert.hpp"
#include "npuops/nms.hpp"
#include "npuops/overlap.hpp"
#include "npuops/pairs.hpp"
#include "npuops/reductions.hpp"
#include "npuops/runtime.hpp"

namespace npuops::bench {
namespace {

// The figures matter for calls that are only just worth threads, so the cases are that small.
constexpr Index kBoxes = 2000;

std::vector<float> random_values(Index count, float most) {
  std::vector<float> values(count);
  std::mt19937 random(1);
  std::ranges::generate(values, [&] { return std::uniform_real_distribution(0.0F, most)(random); });
  return values;
}

// Ten detections an object, few of which touch another object.
std::vector<float> detected_scene() { return scene(kBoxes / 10, 1400, 10, 1); }

// Times a call that does `items` of one class.
void measure(benchmark::State& state, double assumed, Index items,
             const std::function<void()>& call) {
  set_num_threads(1);
  while (state.KeepRunning()) call();
  state.counters["an_item"] = {
      static_cast<double>(items),
      benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
  state.counters["assumed_ns"] = assumed;
}

void bytes(benchmark::State& state) {
  constexpr Index kRows = 64;
  constexpr Index kColumns = 4096;
  const std::vector<float> values = random_values(kRows * kColumns, 1);
  const ArrayView x(values, {kRows, kColumns});
  std::vector<Index> indices(kRows);
  measure(state, work::kByte, x.size * size_of(x.dtype),
          [&] { arg_extremum(x, indices, {.axes = axis(1)}); });
}

void elements(benchmark::State& state) {
  constexpr Index kShapes = 64;
  constexpr Index kPoints = 2048;
  const std::vector<float> rows = scene(kShapes, 640, 1, 1);
  const std::vector<float> xy = random_values(2 * kPoints, 640);
  const Index extents[] = {kPoints, 2};
  const auto inside = std::make_unique<std::array<bool, kShapes * kPoints>>();
  measure(state, work::kElement, kShapes * kPoints,
          [&] { contains({rows, Format::Rotated}, {xy, extents}, *inside); });
}

void cells(benchmark::State& state) {
  constexpr Index kSide = 256;
  const std::vector<float> a = scene(kSide, 320, 1, 1);
  const std::vector<float> b = scene(kSide, 320, 1, 2);
  std::vector<float> out(kSide * kSide);
  measure(state, work::kCell, kSide * kSide,
          [&] { overlap({a, Format::Rotated}, {b, Format::Rotated}, out); });
}

void rows(benchmark::State& state) {
  const std::vector<float> boxes = detected_scene();
  std::vector<float> areas(kBoxes);
  measure(state, work::kRow, kBoxes, [&] { to_sizes({boxes, Format::Rotated}, areas); });
}

void geometry(benchmark::State& state) {
  const std::vector<float> a = scene(kBoxes, 50, 1, 1);
  const std::vector<float> b = scene(kBoxes, 50, 1, 2);
  std::vector<float> out(kBoxes);
  measure(state, work::kGeometry, kBoxes,
          [&] { overlap({a, Format::Rotated}, {b, Format::Rotated}, out, {.aligned = true}); });
}

void detections(benchmark::State& state) {
  const std::vector<float> boxes = detected_scene();
  const std::vector<float> scores = random_values(kBoxes, 1);
  measure(state, work::kDetection, kBoxes,
          [&] { benchmark::DoNotOptimize(nms({{boxes, Format::Rotated}, scores})); });
}

void searches(benchmark::State& state) {
  const std::vector<float> boxes = detected_scene();
  const LabelledBoxes all{{boxes, Format::Rotated}};
  measure(state, work::kSearch, kBoxes,
          [&] { benchmark::DoNotOptimize(OverlappingPairs(all).size()); });
}

}  // namespace

void add_cases() {
  add_case("byte", bytes);
  add_case("element", elements);
  add_case("cell", cells);
  add_case("row", rows);
  add_case("geometry", geometry);
  add_case("detection", detections);
  add_case("search", searches);
}

}  // namespace npuops::bench
