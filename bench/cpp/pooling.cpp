// Regions a second that are pooled to 7 x 7 from a map of 256 channels, and whose gradient is
// spread.
#include <algorithm>
#include <random>

#include "cases.hpp"
#include "npuops/roi_align.hpp"

namespace npuops::bench {
namespace {

constexpr Index kChannels = 256;
constexpr Index kSide = 256;
constexpr RoiAlignOptions kOptions{
    .output_height = 7, .output_width = 7, .spatial_scale = 0.25, .sampling_ratio = 2};

std::vector<float> regions(Index count, bool rotated) {
  const std::vector<float> boxes = scene(count, 4 * kSide, 1, 1);
  std::vector<float> rows;
  for (const float* box = boxes.data(); box < boxes.data() + boxes.size(); box += 5) {
    if (rotated) {
      rows.insert(rows.end(), {0, box[0], box[1], box[2], box[3], box[4]});
    } else {
      rows.insert(rows.end(), {0, box[0], box[1], box[0] + box[2], box[1] + box[3]});
    }
  }
  return rows;
}

std::vector<float> noise(Index count) {
  std::vector<float> values(count);
  std::mt19937 random(2);
  std::ranges::generate(values, [&] { return std::uniform_real_distribution(0.0F, 1.0F)(random); });
  return values;
}

void add_pooling(Index count, bool rotated, bool channels_last, bool backward) {
  const std::string name = std::string(backward ? "backward/" : "forward/") +
                           (rotated ? "rotated/" : "upright/") +
                           (channels_last ? "nhwc/" : "nchw/") + std::to_string(count);
  add_case(name, [=](benchmark::State& state) {
    const FeatureShape shape{1, kChannels, kSide, kSide, channels_last};
    const std::vector<float> rows = regions(count, rotated);
    const Rois rois{.rows = rows, .rotated = rotated};
    std::vector<float> maps = noise(kChannels * kSide * kSide);
    std::vector<float> bins =
        noise(count * kChannels * kOptions.output_height * kOptions.output_width);
    while (state.KeepRunning()) {
      if (backward) {
        add_roi_align_gradient(bins, shape, rois, kOptions, maps);
      } else {
        roi_align(maps, shape, rois, kOptions, bins);
      }
    }
    set_rate(state, "regions", count);
  });
}

}  // namespace

void add_cases() {
  for (const bool backward : {false, true}) {
    for (const bool rotated : {false, true}) {
      add_pooling(10, rotated, false, backward);
      add_pooling(1000, rotated, false, backward);
      add_pooling(1000, rotated, true, backward);
    }
  }
}

}  // namespace npuops::bench
