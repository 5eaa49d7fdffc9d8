// Dense overlaps: every shape with every other, or row by row. Any planar formats can be mixed.
#pragma once

#include <span>
#include <vector>

#include "npuops/boxes.hpp"

namespace npuops {

struct OverlapOptions {
  Mode mode = Mode::Iou;
  bool aligned = false;  // row by row
};

// (..., N, K) for sets with the axes (..., N) and (..., K), or (..., N) if aligned. Axes broadcast.
NPUOPS_API std::vector<Index> overlap_shape(std::span<const Index> a, std::span<const Index> b,
                                            bool aligned);

// `out` has that shape, and shares no memory with the boxes.
NPUOPS_API void overlap(const Boxes& a, const Boxes& b, FloatOutput out,
                        OverlapOptions options = {});

// Each is laid out as the rows of its set, or the points of its polygons, and may be left out.
struct Gradients {
  FloatOutput by_a{}, by_b{};
};

// The derivatives of sum(weights * overlaps). A pair that shares nothing adds 0. Where edges
// coincide, it adds the mean of the two one-sided derivatives.
NPUOPS_API void overlap_gradients(const Boxes& a, const Boxes& b, FloatInput weights, Gradients out,
                                  OverlapOptions options = {});

}  // namespace npuops
