// RoI align: the features under upright or rotated regions, pooled to a fixed grid of bins.
// Results are the same to the bit on every instruction set and thread count.
#pragma once

#include <cstdint>

#include "npuops/boxes.hpp"

namespace npuops {

inline constexpr Index kMaxMapPixels = INT32_MAX;
// Of a region's bins, times the square of a fixed sampling ratio.
inline constexpr Index kMaxRegionSamples = Index{1} << 24;

// The extents of contiguous feature maps, which are laid out as NCHW or as NHWC.
struct FeatureShape {
  Index images, channels, height, width;
  bool channels_last = false;
};

// Contiguous rows of image, x1, y1, x2, y2; or if rotated, of image, cx, cy, w, h, angle.
struct Rois {
  FloatInput rows;
  bool rotated = false;
  Angles angles{};
  // Takes the rows that are otherwise refused, as training needs: one that is not finite pools to
  // NaN and has no gradient, and a negative side is mirrored, or has no samples without a ratio.
  bool lenient = false;
};

struct RoiAlignOptions {
  Index output_height, output_width;
  double spatial_scale = 1;  // from the regions' units to the maps' pixels
  // Samples along each side of a bin. For 0 or less, that side's length in pixels, rounded up.
  Index sampling_ratio = 0;
  // Pixel centres lie at halves. Otherwise they lie at whole numbers, and a side is at least 1.
  bool aligned = true;
};

// Throws if they are out of range, as the calls below would.
NPUOPS_API void check_options(const RoiAlignOptions& options);

// `out` is (regions, channels, output_height, output_width), of the features' type. A bin is the
// mean of its bilinear samples. The border repeats for one pixel, and a sample beyond that is 0.
NPUOPS_API void roi_align(FloatInput features, const FeatureShape& shape, const Rois& rois,
                          const RoiAlignOptions& options, FloatOutput out);

// Adds the gradient of `sum(weights * roi_align(features))` to `gradient`, which is laid out as the
// features are.
NPUOPS_API void add_roi_align_gradient(FloatInput weights, const FeatureShape& shape,
                                       const Rois& rois, const RoiAlignOptions& options,
                                       FloatOutput gradient);

}  // namespace npuops
