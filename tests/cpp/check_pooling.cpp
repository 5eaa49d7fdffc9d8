// RoI align against its definition, sample by sample, and its gradient against the same sums.
#include <algorithm>
#include <cmath>
#include <vector>

#include "checks.hpp"
#include "npuops/roi_align.hpp"

namespace npuops::tests {
namespace {

struct Case {
  FeatureShape shape;
  RoiAlignOptions options;
  bool rotated;
  std::vector<double> rows;

  Index columns() const { return rotated ? 6 : 5; }
  Index regions() const { return std::ssize(rows) / columns(); }
  Index bins() const { return options.output_height * options.output_width; }
  Index element(Index image, Index channel, Index pixel) const {
    const Index pixels = shape.height * shape.width;
    if (shape.channels_last) return (image * pixels + pixel) * shape.channels + channel;
    return (image * shape.channels + channel) * pixels + pixel;
  }
};

// The ranges are irregular, so that a fuzzer's zeros put no sample exactly where the map ends.
Case draw_case(Choices& choices) {
  Case drawn{.shape = {1 + choices.below(3), choices.pick<Index>({1, 3, 4, 8, 15, 16, 17, 40}),
                       1 + choices.below(9), 1 + choices.below(40), choices.one_in(2)},
             .options = {1 + choices.below(5), 1 + choices.below(5), choices.pick({1.0, 0.3}),
                         choices.pick<Index>({0, 0, 1, 2, 17}), choices.one_in(2)},
             .rotated = choices.one_in(2),
             .rows = {}};
  for (Index left = choices.below(4); left > 0; --left) {
    const double size = choices.pick({0.5, 6.0, 30.0, 120.0});
    const double x = choices.between(-9.1234567, 41);
    const double y = choices.between(-9.7654321, 11);
    const double w = size * choices.between(0.01317, 1);
    const double h = size * choices.between(0.01713, 1);
    const auto image = static_cast<double>(choices.below(drawn.shape.images));
    if (drawn.rotated) {
      drawn.rows.insert(drawn.rows.end(), {image, x, y, w, h, choices.between(-7, 7)});
    } else {
      drawn.rows.insert(drawn.rows.end(), {image, x - w / 2, y - h / 2, x + w / 2, y + h / 2});
    }
  }
  return drawn;
}

// Adds a sample's weights to those of the map's pixels.
void add_sample(const FeatureShape& shape, double x, double y, double share, double* weights) {
  const auto width = static_cast<double>(shape.width);
  const auto height = static_cast<double>(shape.height);
  if (x < -1 || x > width || y < -1 || y > height) return;
  x = std::clamp(x, 0.0, width - 1);
  y = std::clamp(y, 0.0, height - 1);
  for (const double row : {std::floor(y), std::floor(y) + 1}) {
    for (const double column : {std::floor(x), std::floor(x) + 1}) {
      if (row >= height || column >= width) continue;
      weights[static_cast<Index>(row * width + column)] +=
          share * (1 - std::abs(x - column)) * (1 - std::abs(y - row));
    }
  }
}

// For each bin, the weight of each pixel.
std::vector<double> weights_of(const Case& drawn, const double* row) {
  const auto [bin_rows, bin_columns, scale, ratio, aligned] = drawn.options;
  const double least = aligned ? 0 : 1;
  const double w = std::max(scale * (drawn.rotated ? row[3] : row[3] - row[1]), least);
  const double h = std::max(scale * (drawn.rotated ? row[4] : row[4] - row[2]), least);
  const double x = scale * row[1] - (aligned ? 0.5 : 0) + (drawn.rotated ? 0 : w / 2);
  const double y = scale * row[2] - (aligned ? 0.5 : 0) + (drawn.rotated ? 0 : h / 2);
  const double angle = drawn.rotated ? row[5] : 0;
  const auto real = [](Index count) { return static_cast<double>(count); };
  const Index across = ratio > 0 ? ratio : static_cast<Index>(std::ceil(w / real(bin_columns)));
  const Index down = ratio > 0 ? ratio : static_cast<Index>(std::ceil(h / real(bin_rows)));
  const Index pixels = drawn.shape.height * drawn.shape.width;
  std::vector<double> weights(drawn.bins() * pixels);
  for (Index j = 0; j < down * bin_rows; ++j) {
    for (Index i = 0; i < across * bin_columns; ++i) {
      const double u = w * ((real(i) + 0.5) / real(across * bin_columns) - 0.5);
      const double v = h * ((real(j) + 0.5) / real(down * bin_rows) - 0.5);
      add_sample(drawn.shape, x + u * std::cos(angle) - v * std::sin(angle),
                 y + u * std::sin(angle) + v * std::cos(angle), 1 / real(across * down),
                 &weights[(j / down * bin_columns + i / across) * pixels]);
    }
  }
  return weights;
}

template <class T>
void check_case(Choices& choices, Case drawn, double tolerance) {
  const FeatureShape& shape = drawn.shape;
  const Index pixels = shape.height * shape.width;
  const Guarded<T> features(shape.images * shape.channels * pixels, choices.one_in(2));
  const Guarded<T> gradient(std::ssize(features), choices.one_in(2));
  const Guarded<T> pooled(drawn.regions() * shape.channels * drawn.bins(), choices.one_in(2));
  const Guarded<T> upstream(std::ssize(pooled), choices.one_in(2));
  for (T& value : features.all()) value = static_cast<T>(choices.between(-1, 1));
  for (T& value : upstream.all()) value = static_cast<T>(choices.between(-1, 1));
  std::ranges::fill(gradient.all(), 1);
  const auto run = [&](bool lenient) {
    const Rois rois{.rows = drawn.rows, .rotated = drawn.rotated, .lenient = lenient};
    roi_align(features.all(), shape, rois, drawn.options, pooled.all());
    add_roi_align_gradient(upstream.all(), shape, rois, drawn.options, gradient.all());
  };
  run(false);

  std::vector<double> expected_gradient(features.size(), 1);
  for (Index k = 0, at = 0; k < drawn.regions(); ++k) {
    const double* row = &drawn.rows[k * drawn.columns()];
    const std::vector<double> weights = weights_of(drawn, row);
    for (Index channel = 0; channel < shape.channels; ++channel) {
      for (Index bin = 0; bin < drawn.bins(); ++bin, ++at) {
        double sum = 0;
        for (Index pixel = 0; pixel < pixels; ++pixel) {
          const Index element = drawn.element(static_cast<Index>(row[0]), channel, pixel);
          sum += weights[bin * pixels + pixel] * features[element];
          expected_gradient[element] += weights[bin * pixels + pixel] * upstream[at];
        }
        expect(std::abs(pooled[at] - sum) <= tolerance, "a bin is the mean of its samples");
      }
    }
  }
  for (Index k = 0; k < std::ssize(gradient); ++k) {
    expect(std::abs(gradient[k] - expected_gradient[k]) <= 100 * tolerance,
           "the gradient is the transpose of pooling");
  }

  // Whatever the numbers, a lenient call stays within its arrays and ends.
  for (Index k = 0; k < std::ssize(drawn.rows); ++k) {
    if (k % drawn.columns() == 0 || !choices.one_in(3)) continue;
    drawn.rows[k] =
        choices.pick({0.0, 1e-300, 1e4, 1e9, 1e12, 1e18, 1e308, HUGE_VAL, std::nan("")}) *
        choices.pick({1, -1});
  }
  run(true);
  expect(std::ranges::all_of(gradient.all(), [](T value) { return std::isfinite(value); }),
         "a bad region adds nothing bad to the gradient");
}

}  // namespace

void check_pooling(Choices& choices) {
  if (choices.one_in(2)) return check_case<float>(choices, draw_case(choices), 1e-5);
  check_case<double>(choices, draw_case(choices), 1e-11);
}

}  // namespace npuops::tests
