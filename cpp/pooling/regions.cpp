#include "pooling/regions.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <tuple>

#include "pooling/kernels/table.hpp"
#include "runtime/checks.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/ieee_mode.hpp"

namespace npuops {
namespace {

// Where the number of samples follows the size, a longer side gets none. A map is then too small
// a part of a bin to show in its mean, and below this a sample's place is still accurate.
constexpr double kLongestSampledSide = 0x1p40;

using RoiRow = std::span<const double>;

bool is_finite(RoiRow row) {
  return std::ranges::all_of(row, [](double value) { return std::isfinite(value); });
}

[[noreturn]] void refuse(Index number, RoiRow row, const std::string& problem) {
  std::string values;
  for (const double value : row) values += (values.empty() ? "" : ", ") + text_of(value, 6);
  fail("rois[" + std::to_string(number) + "] = [" + values + "] " + problem + ".");
}

void check_image(Index number, RoiRow row, Index images) {
  const double image = row[0];
  if (image >= 0 && image < static_cast<double>(images) && image == std::floor(image)) return;
  refuse(number, row,
         "has the image index " + text_of(image, 6) +
             "; expected a whole number from 0 and below " + std::to_string(images) +
             ", the number of images. The index comes before the box");
}

SampleAxis axis_of(double length, Index bins, const RoiAlignOptions& options) {
  if (options.sampling_ratio > 0) return {length, bins, options.sampling_ratio};
  if (length <= 0 || length > kLongestSampledSide) return {length, bins, 0};
  return {length, bins, static_cast<Index>(std::ceil(length / static_cast<double>(bins)))};
}

Region region_of(Index number, RoiRow row, const Rois& rois, const RoiAlignOptions& options) {
  const double scale = options.spatial_scale;
  double width = (rois.rotated ? row[3] : row[3] - row[1]) * scale;
  double height = (rois.rotated ? row[4] : row[4] - row[2]) * scale;
  if (!options.aligned) {
    width = std::max(width, 1.0);
    height = std::max(height, 1.0);
  }
  if (!rois.lenient && (width < 0 || height < 0)) {
    refuse(number, row,
           rois.rotated ? "has a negative side; expected sides >= 0"
                        : "has x2 < x1 or y2 < y1; expected image, left, top, right, bottom");
  }
  const double shift = options.aligned ? 0.5 : 0;
  Region region{.row = number,
                .image = static_cast<Index>(row[0]),
                .x = row[1] * scale - shift,
                .y = row[2] * scale - shift,
                .columns = axis_of(width, options.output_width, options),
                .rows = axis_of(height, options.output_height, options)};
  if (rois.rotated) {
    const double angle = rois.angles.clockwise ? row[5] : -row[5];
    kernels<PoolingKernels>().direction(angle, rois.angles.degrees, region.cos, region.sin);
  } else {
    region.x += width / 2;
    region.y += height / 2;
  }
  return region;
}

}  // namespace

void check_options(const RoiAlignOptions& options) {
  const auto rows = static_cast<double>(options.output_height);
  const auto columns = static_cast<double>(options.output_width);
  check_in_range("output_height", rows, 1, HUGE_VAL);
  check_in_range("output_width", columns, 1, HUGE_VAL);
  if (!std::isfinite(options.spatial_scale) || options.spatial_scale <= 0) {
    fail("spatial_scale is " + text_of(options.spatial_scale) +
         "; expected a finite number above 0.");
  }
  const auto ratio = static_cast<double>(std::max<Index>(options.sampling_ratio, 1));
  if (rows * columns * ratio * ratio > kMaxRegionSamples) {
    fail("an output of " + text_of(rows) + " x " + text_of(columns) + " with sampling_ratio " +
         std::to_string(options.sampling_ratio) + " takes too many samples; expected at most " +
         std::to_string(kMaxRegionSamples) + " a region.");
  }
}

std::vector<Region> read_regions(const Rois& rois, Index images, const RoiAlignOptions& options) {
  const IeeeMode mode;
  const Index columns = rois.rotated ? 6 : 5;
  if (rois.rows.size % columns != 0) {
    fail("rois has " + std::to_string(rois.rows.size) + " elements; expected rows of " +
         std::to_string(columns) + ".");
  }
  std::vector<Region> regions(rois.rows.size / columns);
  for (Index number = 0; number < std::ssize(regions); ++number) {
    double values[6] = {};
    if (rois.rows.wide) {
      std::copy_n(static_cast<const double*>(rois.rows.data) + number * columns, columns, values);
    } else {
      std::copy_n(static_cast<const float*>(rois.rows.data) + number * columns, columns, values);
    }
    const RoiRow row(values, columns);
    if (is_finite(row)) {
      check_image(number, row, images);
      regions[number] = region_of(number, row, rois, options);
    } else if (rois.lenient) {
      regions[number] = {.row = number, .image = kNoImage};
    } else {
      refuse(number, row, "holds a NaN or an infinity; expected finite numbers");
    }
  }
  std::ranges::sort(regions, {}, [](const Region& region) {
    return std::tuple(region.image, std::isnan(region.y) ? 0 : region.y, region.row);
  });
  return regions;
}

}  // namespace npuops
