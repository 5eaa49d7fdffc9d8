// A mask is where the weighted sum of the prototypes, sampled bilinearly, is above 0 inside the
// box. Down a column of pixels that logit is linear between two rows of cells, so each run's ends
// can be solved for. No pixel is sampled, and the work follows the box's cells and the mask's
// outline.
#include "detection/segment_masks.hpp"

#include <algorithm>
#include <cmath>

#include "detection/prototypes.hpp"
#include "geometry/masks/builder.hpp"
#include "geometry/masks/mask_store.hpp"
#include "runtime/checks.hpp"

namespace npuops {
namespace {

// One axis of the image on the prototypes' grid, where cell k lies at k and the edges repeat.
class GridAxis {
 public:
  GridAxis(const Resize::Axis& resize, double input_side, Index cells)
      : pixels_(static_cast<Index>(resize.image_side)), cells_(cells) {
    const double scale = static_cast<double>(cells) / input_side;
    step_ = resize.gain * scale;
    origin_ = resize.padding * scale + 0.5 * step_ - 0.5;
  }

  Index pixels() const { return pixels_; }

  // Those with low <= pixel < high.
  Interval pixels_between(double low, double high) const {
    const auto next = [&](double place) {
      return static_cast<Index>(std::ceil(std::clamp(place, 0.0, static_cast<double>(pixels_))));
    };
    return {next(low), next(high)};
  }

  // Of the pixel's centre.
  double place_of(Index pixel) const {
    const double place = origin_ + static_cast<double>(pixel) * step_;
    return std::clamp(place, 0.0, static_cast<double>(cells_ - 1));
  }

  // The pixel, with a fraction, whose centre would lie there.
  double pixel_at(double place) const { return (place - origin_) / step_; }
  double pixels_a_cell() const { return 1 / step_; }

  // From which these pixels, of which there are some, are interpolated.
  Interval cells_under(Interval pixels) const {
    return {static_cast<Index>(place_of(pixels.begin)),
            static_cast<Index>(std::ceil(place_of(pixels.end - 1))) + 1};
  }

 private:
  Index pixels_, cells_;
  double origin_ = 0, step_ = 1;
};

// The pixels of a box, and the cells under them.
struct Window {
  Interval x, y, columns{}, rows{};

  bool is_empty() const { return x.size() <= 0 || y.size() <= 0; }
};

struct Segmenting {
  const HeadReader& head;
  Index image;
  const Decoded& detections;
  Prototypes prototypes;
  GridAxis x, y;

  Window window_of(Index detection) const {
    // A box that rounding moves onto a whole number gains or loses a line of pixels. So the mask
    // goes by the box as the results' dtype holds it.
    const auto side = [&](int column) -> double {
      const double value = detections.boxes[4 * detection + column];
      return head.outputs().has_wide_results() ? value : static_cast<float>(value);
    };
    Window window{x.pixels_between(side(0), side(2)), y.pixels_between(side(1), side(3))};
    if (window.is_empty()) return window;
    window.columns = x.cells_under(window.x);
    window.rows = y.cells_under(window.y);
    return window;
  }
};

// The logits of two neighbouring cells of a row.
struct CellPair {
  double left, right;

  // In this form the result keeps a sign that both have.
  double at(double weight) const { return (1 - weight) * left + weight * right; }
};

// Four cells of which some are above 0 and some are not, so that the outline passes between them.
struct BorderSquare {
  CellPair upper, lower;
  double upper_y;  // of the upper cells, in pixels
};

class MaskTracer {
 public:
  Mask trace(const Segmenting& call, Index detection) {
    builder_.start({call.y.pixels(), call.x.pixels()});
    window_ = call.window_of(detection);
    if (window_.is_empty()) return builder_.finish();
    weigh(call, detection);
    pixels_a_row_ = call.y.pixels_a_cell();
    Index listed = -1;
    for (Index x = window_.x.begin; x < window_.x.end; ++x) {
      const double place = call.x.place_of(x);
      const auto column = static_cast<Index>(place);
      if (column != listed) list_border(call.y, column - window_.columns.begin);
      listed = column;
      add_runs(x, place - static_cast<double>(column));
    }
    return builder_.finish();
  }

 private:
  // Fills `logits_`, and repeats each row's last one so that every cell has a right neighbour.
  void weigh(const Segmenting& call, Index detection) {
    const Index count = call.prototypes.count();
    const double* coefficients = &call.detections.mask_coefficients[detection * count];
    const Index columns = window_.columns.size();
    pitch_ = columns + 1;
    logits_.reserve(window_.rows.size() * pitch_ + kLeastWeighedCells);
    border_.reserve(window_.rows.size());
    for (Index row = 0; row < window_.rows.size(); ++row) {
      double* logits = &logits_[row * pitch_];
      call.prototypes.weigh(coefficients, window_.rows.begin + row, window_.columns, scratch_,
                            logits);
      logits[columns] = logits[columns - 1];
      if (!are_finite({logits, logits + columns}))
        refuse(call, detection, are_finite({coefficients, coefficients + count}));
      budget_.spend(columns);
    }
  }

  static bool are_finite(std::span<const double> values) {
    return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
  }

  [[noreturn]] static void refuse(const Segmenting& call, Index detection, bool blames_prototypes) {
    const std::string anchor = call.head.name_of(call.image, call.detections.anchors[detection]);
    if (!blames_prototypes)
      fail(anchor + " has a NaN or infinite mask coefficient; expected finite numbers.");
    fail("prototypes[" + std::to_string(call.image) + "] has a NaN or an infinity in the box of " +
         anchor + "; expected finite numbers.");
  }

  // Between this column of the window's cells and the next, from top to bottom.
  void list_border(const GridAxis& y, Index column) {
    const double* logits = &logits_[column];
    const auto count_inside = [](CellPair cells) {
      return static_cast<int>(cells.left > 0) + static_cast<int>(cells.right > 0);
    };
    top_ = {logits[0], logits[1]};
    border_size_ = 0;
    CellPair upper = top_;
    for (Index row = window_.rows.begin; row + 1 < window_.rows.end; ++row) {
      logits += pitch_;
      const CellPair lower{logits[0], logits[1]};
      if ((count_inside(upper) + count_inside(lower)) % 4 != 0)
        border_[border_size_++] = {upper, lower, y.pixel_at(static_cast<double>(row))};
      upper = lower;
    }
  }

  // Of the column of pixels x, which lies `weight` of the way between the listed cells.
  void add_runs(Index x, double weight) {
    const auto add = [&](Index begin, Index end) {
      begin = std::max(begin, window_.y.begin);
      end = std::min(end, window_.y.end);
      if (begin >= end) return;
      builder_.add({static_cast<std::int32_t>(x), static_cast<std::int32_t>(begin),
                    static_cast<std::int32_t>(end)});
    };
    bool is_inside = top_.at(weight) > 0;
    Index run_begin = 0;
    for (const BorderSquare& square : std::span(border_.data(), border_size_)) {
      const double lower = square.lower.at(weight);
      if ((lower > 0) == is_inside) continue;
      const double upper = square.upper.at(weight);
      const double zero = square.upper_y + pixels_a_row_ * (upper / (upper - lower));
      // A pixel that lies on the zero is outside.
      if (is_inside) {
        add(run_begin, first_pixel_from(zero));
      } else {
        run_begin = first_pixel_after(zero);
      }
      is_inside = !is_inside;
    }
    if (is_inside) add(run_begin, window_.y.end);
    budget_.spend(1 + border_size_);
  }

  // These two stay within the largest image, and take a NaN for 0.
  static Index first_pixel_after(double y) {
    return y >= 0 ? static_cast<Index>(std::min<double>(y, kMaxImageSide)) + 1 : 0;
  }
  static Index first_pixel_from(double y) {
    const Index after = first_pixel_after(y);
    return static_cast<double>(after - 1) == y ? after - 1 : after;
  }

  Window window_{};
  Buffer<double> logits_;  // of the window's cells, in rows that start `pitch_` apart
  Index pitch_ = 0;
  double pixels_a_row_ = 1;
  CellPair top_{};  // of the listed column
  Buffer<BorderSquare> border_;
  Index border_size_ = 0;
  Buffer<char> scratch_;
  MaskBuilder builder_;
  InterruptBudget budget_;
};

}  // namespace

Masks segment_masks(const HeadReader& head, Index image, const Decoded& detections,
                    const Resize& resize, ImageSize input) {
  const Prototypes prototypes(head.outputs().prototypes(), image, head.outputs().quantization(1));
  const Segmenting call{head,
                        image,
                        detections,
                        prototypes,
                        GridAxis(resize.x(), input.width, prototypes.width()),
                        GridAxis(resize.y(), input.height, prototypes.height())};
  const Index count = std::ssize(detections.scores);
  double nanoseconds = 0;
  for (Index detection = 0; detection < count; ++detection) {
    const Window window = call.window_of(detection);
    if (window.is_empty()) continue;
    const double cell = nanoseconds_for(prototypes.count(), work::kElement);
    nanoseconds += nanoseconds_for(window.rows.size() * window.columns.size(), cell) +
                   nanoseconds_for(window.x.size(), work::kGeometry);
  }
  return make_masks<MaskTracer>(count, nanoseconds, [&](MaskTracer& tracer, Index detection) {
    return tracer.trace(call, detection);
  });
}

}  // namespace npuops
