// The pairs that have a row which is bad under BadRows::NaN.
#pragma once

#include <functional>

#include "geometry/shapes/broadcast.hpp"
#include "npuops/boxes.hpp"

namespace npuops {

void for_each_bad_pair(const Boxes& a, const Boxes& b, bool aligned,
                       const std::function<void(Broadcast::Place)>& visit);

// Writes their NaNs, after a pass that took those rows for padding.
void mark_bad_results(const Boxes& a, const Boxes& b, bool aligned, FloatOutput results);

}  // namespace npuops
