// From the caller's rows to grids of samples on a map, whose pixel centres lie at whole numbers.
#pragma once

#include <vector>

#include "npuops/roi_align.hpp"

namespace npuops {

// The evenly spaced samples along one side of a region.
struct SampleAxis {
  double length = 0;
  Index bins = 0;
  Index per_bin = 0;

  Index count() const { return bins * per_bin; }
  // From the region's centre.
  double offset_of(Index sample) const {
    return (static_cast<double>(sample) + 0.5) * length / static_cast<double>(count()) - length / 2;
  }
};

struct Region {
  Index row = 0;    // among the caller's rows
  Index image = 0;  // kNoImage if the row is not finite
  double x = 0, y = 0;
  double cos = 1, sin = 0;  // the direction of the width
  SampleAxis columns{}, rows{};
};

inline constexpr Index kNoImage = -1;

// Checks the rows. The result is sorted by image and then from the top down, so that a region
// finds in the cache what those before it have read.
std::vector<Region> read_regions(const Rois& rois, Index images, const RoiAlignOptions& options);

}  // namespace npuops
