// What the variance of an array and that of its summarized parts share.
#pragma once

#include <algorithm>
#include <limits>

#include "reductions/kernels/table.hpp"

namespace npuops {

inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// Squares that overflow are summed again with every value scaled by this, which is exact, and
// brings the square of any double into range.
inline constexpr double kScaleDown = 0x1p-600;

inline double divisor_for(double count, VarianceOptions options) {
  return std::max(count - options.correction, 0.0);
}

// Moments of one output, in the first lane of a vector on any target.
struct OneLane {
  static constexpr Index kLanes = 8;
  double mean[kLanes] = {}, mean_rest[kLanes] = {}, squares[kLanes] = {};

  Moments moments() { return {mean, mean_rest, squares}; }
};

// All but `variances` may be left out.
struct VarianceOutputs {
  FloatOutput variances, means, mean_rests;
};

void write_variance(const ArrayView& x, VarianceOptions options, VarianceOutputs out);

}  // namespace npuops
