// The caller's arrays of gradients, which have one entry for each number of a set's shapes.
#pragma once

#include "npuops/overlap.hpp"

namespace npuops {

// How many numbers the caller wrote for the shapes before this row.
Index values_before(const Boxes& boxes, Index row);

// Throws unless the gradient is left out, or fits the set.
void check_gradient_size(const Boxes& boxes, FloatOutput gradient);

// Writes the NaNs of BadRows::NaN, after a pass that took those rows for padding. Without weights,
// every pair has one.
void mark_bad_gradients(const Boxes& a, const Boxes& b, bool aligned, const FloatInput* weights,
                        Gradients out);

}  // namespace npuops
