#pragma once

#include "npuops/array.hpp"

namespace npuops {

constexpr Index divide_up(Index count, Index unit) { return (count + unit - 1) / unit; }
constexpr Index round_up(Index count, Index unit) { return divide_up(count, unit) * unit; }

// The time for `count` items, as `parallel_for` takes it.
constexpr double nanoseconds_for(Index count, double each) {
  return static_cast<double>(count) * each;
}

}  // namespace npuops
