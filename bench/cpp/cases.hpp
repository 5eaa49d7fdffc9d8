// What the benchmark binaries share.
#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "npuops/boxes.hpp"
#include "npuops/polygons.hpp"

namespace npuops::bench {

// Each binary defines this, and calls `add_case` from it.
void add_cases();

// Registers the case once for each SIMD target that this CPU runs.
void add_case(const std::string& name, const std::function<void(benchmark::State&)>& run);

// Rows of cx, cy, w, h, radians: objects 20 to 100 long in a square, `copies` jittered ones of
// each.
std::vector<float> scene(Index objects, double side, int copies, unsigned seed);

// Concave rings of x, y within the boxes of a scene.
std::vector<float> outlines(const std::vector<float>& scene, int corners);

inline constexpr const char* kShapeKinds[] = {"upright", "rotated", "polygon"};

// A scene's boxes as one of those kinds: unturned, as they are, or as outlines of 16 corners.
class SceneAs {
 public:
  SceneAs(const std::string& kind, std::vector<float> scene);

  Boxes boxes() const { return polygons_ ? Boxes(*polygons_) : Boxes(values_, format_); }

 private:
  std::vector<float> values_;
  Format format_ = Format::Rotated;
  std::optional<Polygons> polygons_;
};

// Reports `count` of these a second.
void set_rate(benchmark::State& state, const std::string& name, Index count);

}  // namespace npuops::bench
