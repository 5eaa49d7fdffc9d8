// Reductions over any strides. Outputs are C-contiguous over the axes that are kept.
#pragma once

#include <cstdint>

#include "npuops/array.hpp"

namespace npuops {

inline constexpr Index kMaxElements = Index{1} << 53;  // so that a double holds any count

// Bit k stands for axis k.
using AxisSet = std::uint64_t;

struct Extremum {
  bool largest;
  bool last;  // which of equal extremes wins
};

// Writes where each extreme lies, counted in C order over `axes`, which must not be empty of
// elements. A NaN beats every number. `values`, unless null, gets the elements in native byte
// order.
void arg_extremum(const ArrayView& x, AxisSet axes, Extremum which, Index* indices, void* values);

struct Spread {
  double correction;  // the divisor is max(N - correction, 0)
  bool root;          // the standard deviation instead of the variance
};

// All but `spreads` may have null data. A rest is what float64 rounds off its mean, which joining
// the results of several arrays needs.
struct SpreadOutputs {
  FloatOutput spreads, means, mean_rests;
};

// Reads `x` once.
void variance(const ArrayView& x, AxisSet axes, Spread spread, SpreadOutputs out);

}  // namespace npuops
