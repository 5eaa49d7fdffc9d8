// What the benchmark binaries share.
#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <string>
#include <vector>

#include "npuops/boxes.hpp"

namespace npuops::bench {

// Each binary defines this, and calls `add_case` from it.
void add_cases();

// Registers the case once for each SIMD target that this CPU runs.
void add_case(const std::string& name, const std::function<void(benchmark::State&)>& run);

// Rows of cx, cy, w, h, radians: objects 20 to 100 long in a square, `copies` jittered ones of
// each.
std::vector<float> scene(Index objects, double side, int copies, unsigned seed);

}  // namespace npuops::bench
