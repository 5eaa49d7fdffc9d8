// Mask R-CNN's small maps, stretched over their boxes.
#include <cmath>
#include <limits>

#include "geometry/masks/builder.hpp"
#include "geometry/masks/mask_store.hpp"
#include "geometry/shapes/rows.hpp"
#include "runtime/checks.hpp"
#include "runtime/dispatch.hpp"

namespace npuops {
namespace {

// One axis of a map in its image. Cells count from 1, with a cell of zeros at either end.
struct Axis {
  struct Sample {
    Index cell;
    float weight;  // of the next cell
  };

  Axis(double low, double high, Index map_side, Index image_side)
      : start(low), length(high - low), cells(static_cast<double>(map_side)) {
    if (length == 0) return;
    const double reach = 0.5 * length / cells;  // of the last cell, as it fades to 0
    const auto pixel = [&](double place) {
      return static_cast<Index>(std::clamp(place, 0.0, static_cast<double>(image_side)));
    };
    first = pixel(std::floor(low - reach));
    last = pixel(std::ceil(high + reach));
  }

  // At the pixel's centre.
  Sample sample(Index pixel) const {
    const double place = (static_cast<double>(pixel) + 0.5 - start) * cells / length + 0.5;
    if (const bool is_near = place > 0 && place < cells + 1; !is_near) return {0, 0};
    const auto cell = static_cast<Index>(place);
    return {cell, static_cast<float>(place - static_cast<double>(cell))};
  }

  double start, length, cells;
  Index first = 0, last = 0;  // the pixels that the map reaches
};

struct Pasting {
  FloatInput probabilities;
  PixelSize map;
  const Boxes& boxes;
  float threshold;

  std::array<Axis, 2> axes(Index row, PixelSize image) const {
    const Point low = point_at(boxes, row, 0);
    const Point high = point_at(boxes, row, 2);
    return {Axis(low.x, high.x, map.width, image.width),
            Axis(low.y, high.y, map.height, image.height)};
  }
};

// Stretches two rows of the map to the box's width, and blends them for each row of pixels between.
class Paster {
 public:
  Mask paste(const Pasting& call, Index row, PixelSize image) {
    read_map(call, row);
    const auto [x, y] = call.axes(row, image);
    samples_.clear();
    for (Index pixel = x.first; pixel < x.last; ++pixel) samples_.push_back(x.sample(pixel));
    encoder_.start(image, {x.first, y.first, x.last, y.last});
    const auto blend = kernels<MaskKernels>().blend_at_least;
    Index lower_cell = -1;
    for (Index pixel = y.first; pixel < y.last; ++pixel) {
      const auto [cell, weight] = y.sample(pixel);
      if (cell + 1 != lower_cell) {
        if (cell != lower_cell) stretch(cell, lower_);
        upper_.swap(lower_);
        lower_cell = cell + 1;
        stretch(lower_cell, lower_);
      }
      blend(upper_.data(), lower_.data(), weight, call.threshold, x.last - x.first, encoder_.row());
      encoder_.add_row();
      budget_.spend((x.last - x.first) / 16);
    }
    return encoder_.finish();
  }

 private:
  void read_map(const Pasting& call, Index row) {
    pitch_ = call.map.width + 2;
    cells_.assign((call.map.height + 2) * pitch_, 0);
    Index place = row * call.map.height * call.map.width;
    for (Index y = 1; y <= call.map.height; ++y) {
      for (Index x = 1; x <= call.map.width; ++x) {
        const double value = get(call.probabilities, place++);
        if (const bool is_probability = value >= 0 && value <= 1; !is_probability) {
          fail(MaskName{"probabilities", row}.text() + " holds " + text_of(value, 6) +
               "; expected values from 0 to 1. Apply a sigmoid to logits first.");
        }
        cells_[y * pitch_ + x] = static_cast<float>(value);
      }
    }
  }

  void stretch(Index map_row, std::vector<float>& line) const {
    line.resize(samples_.size());
    const float* cells = &cells_[map_row * pitch_];
    for (std::size_t k = 0; k < samples_.size(); ++k) {
      const auto [cell, weight] = samples_[k];
      line[k] = cells[cell] + weight * (cells[cell + 1] - cells[cell]);
    }
  }

  std::vector<float> cells_, upper_, lower_;
  Index pitch_ = 0;
  std::vector<Axis::Sample> samples_;
  RowEncoder encoder_;
  InterruptBudget budget_;
};

}  // namespace

Masks Masks::paste(FloatInput probabilities, PixelSize map_size, const Boxes& boxes,
                   std::span<const PixelSize> sizes, double threshold) {
  const IeeeMode mode;
  if (boxes.format != Format::Xyxy || boxes.options.bad_rows != BadRows::Refuse ||
      boxes.options.negative_sides != NegativeSides::Bad) {
    fail("boxes must have format \"xyxy\", and admit no bad rows.");
  }
  const Index shape[] = {boxes.count, map_size.height, map_size.width};
  check_size("probabilities", probabilities.size,
             checked_count("probabilities", shape, kMaxElements));
  if (boxes.count > 0 && probabilities.size == 0)
    fail("probabilities has shape " + text_of(shape) + "; expected maps of at least one cell.");
  if (const bool is_in_range = threshold > 0 && threshold <= 1; !is_in_range)
    fail("threshold is " + text_of(threshold) + "; expected a probability above 0, up to 1.");
  validate(boxes);
  const ImageSizes images(sizes, boxes.count, "boxes");
  const float least = std::max(static_cast<float>(threshold), std::numeric_limits<float>::min());
  const Pasting call{probabilities, map_size, boxes, least};
  double nanoseconds = nanoseconds_for(probabilities.size, 2 * work::kElement);
  for (Index row = 0; row < boxes.count; ++row) {
    const auto [x, y] = call.axes(row, images[row]);
    nanoseconds += nanoseconds_for((x.last - x.first) * (y.last - y.first), work::kElement);
  }
  return make_masks<Paster>(boxes.count, nanoseconds, [&](Paster& paster, Index row) {
    return paster.paste(call, row, images[row]);
  });
}

}  // namespace npuops
