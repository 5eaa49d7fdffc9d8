// The NaNs of BadRows::NaN. Each function follows a pass that took those rows for padding.
#pragma once

#include "npuops/overlap.hpp"

namespace npuops {

void mark_bad_results(const Boxes& a, const Boxes& b, bool aligned, FloatOutput results);

// Without weights, every pair has one.
void mark_bad_gradients(const Boxes& a, const Boxes& b, bool aligned, const FloatInput* weights,
                        Gradients out);

}  // namespace npuops
