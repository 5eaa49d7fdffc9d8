#include "npuops/decode.hpp"

#include <algorithm>
#include <cmath>
#include <exception>
#include <stdexcept>

#include "detection/head.hpp"
#include "detection/head_checks.hpp"
#include "detection/letterbox.hpp"
#include "detection/ranking.hpp"
#include "geometry/shapes/validate.hpp"
#include "runtime/arithmetic.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

constexpr double kElementNanoseconds = 0.4;  // of the head; parallel_for decides by it

// One image's anchors that pass the threshold. Only these have their boxes read.
struct Passing {
  Decoded rows;
  std::vector<Index> anchors;
};

Index final_label(const Head& head, Index image, Index anchor) {
  const double label = head.at(image, anchor, Head::kClassChannel);
  if (label == std::trunc(label) && std::abs(label) < 0x1p63) return static_cast<Index>(label);
  fail(head.name_of(image, anchor) + " has class " + text_of(label) + "; expected a whole number.");
}

Format format_of(const Head& head) { return head.has_angle() ? Format::Rotated : Format::Xyxy; }

// In that format, and in the network's pixels. `given` has the head's first four channels.
std::array<double, 5> box_of(const Head& head, const double* given, double angle,
                             const DecodeOptions& options) {
  const ImageSize scale =
      options.normalized ? options.input_size.value_or(ImageSize{}) : ImageSize{1, 1};
  const Point p{given[0] * scale.width, given[1] * scale.height};
  const Point q{given[2] * scale.width, given[3] * scale.height};
  const Point sides{std::abs(q.x), std::abs(q.y)};
  if (head.has_angle()) return {p.x, p.y, sides.x, sides.y, angle};
  const Point a = head.is_final() ? p : p - 0.5 * sides;
  const Point b = head.is_final() ? q : p + 0.5 * sides;
  return {b.x < a.x ? b.x : a.x, b.y < a.y ? b.y : a.y, b.x < a.x ? a.x : b.x,
          b.y < a.y ? a.y : b.y, 0};
}

Passing passing_anchors(const Head& head, Index image, const DecodeOptions& options) {
  const BestScores best = head.best_scores(image, options.score_threshold);
  if (const Objection objection = check_head(head, image, best, options)) fail(*objection);
  const ScoreThreshold threshold = options.score_threshold;
  const bool every_class = options.multi_label && !head.is_final();
  const Buffer<double> values(head.channels() + kMaxVectorLanes);
  Passing passing;
  for (const Index anchor : best.passing) {
    head.read(image, anchor, 0, Head::kBoxChannels + (every_class ? head.classes() : 0),
              values.data());
    const bool is_zero = best.scores[anchor] == 0 &&
                         std::all_of(&values[0], &values[4], [](double x) { return x == 0; });
    if (head.is_final() && is_zero) continue;
    const double angle = head.has_angle() ? head.at(image, anchor, head.channels() - 1) : 0;
    const std::array box = box_of(head, values.data(), angle, options);
    const auto add = [&](Index label, double score) {
      const auto& wanted = options.classes;
      if (wanted && std::find(wanted->begin(), wanted->end(), label) == wanted->end()) return;
      passing.rows.boxes.insert(passing.rows.boxes.end(), box.data(),
                                box.data() + info_of(format_of(head)).columns);
      passing.rows.scores.push_back(score);
      passing.rows.labels.push_back(label);
      passing.anchors.push_back(anchor);
    };
    if (!every_class)
      add(head.is_final() ? final_label(head, image, anchor) : best.classes[anchor],
          best.scores[anchor]);
    for (Index label = 0; every_class && label < head.classes(); ++label) {
      const double score = values[Head::kBoxChannels + label];
      if (passes(score, threshold)) add(label, score);
    }
  }
  return passing;
}

NmsOptions suppression_of(const DecodeOptions& options) {
  return {.iou_threshold = options.iou_threshold,
          .score_threshold = options.score_threshold,
          .max_output = options.max_output};
}

Decoded decode_image(const Head& head, Index image, const DecodeOptions& options) {
  const auto [rows, anchors] = passing_anchors(head, image, options);
  const Boxes boxes(rows.boxes, format_of(head), {.angles = options.angles});
  if (const auto row = first_bad_row(boxes, all_rows(boxes))) {
    refuse_row(boxes, *row, head.name_of(image, anchors[*row]));
  }
  const std::span<const Index> groups = options.agnostic ? std::span<const Index>{} : rows.labels;
  const std::vector<Index> kept =
      head.is_final()
          ? best_first(rows.scores, all_rows(boxes), std::vector<std::uint8_t>(boxes.count, 1),
                       options.max_output.value_or(boxes.count))
          : nms({boxes, rows.scores, groups}, suppression_of(options));
  const int columns = info_of(boxes.format).columns;
  Decoded decoded;
  for (const Index row : kept) {
    const double* box = &rows.boxes[columns * row];
    decoded.boxes.insert(decoded.boxes.end(), box, box + columns);
    decoded.scores.push_back(rows.scores[row]);
    decoded.labels.push_back(rows.labels[row]);
  }
  if (options.input_size && !options.image_sizes.empty()) {
    const Letterbox letterbox(*options.input_size,
                              options.image_sizes[image % options.image_sizes.size()]);
    for (std::size_t first = 0; first < decoded.boxes.size(); first += columns) {
      const std::span box = std::span(decoded.boxes).subspan(first, columns);
      head.has_angle() ? letterbox.undo_rotated(box) : letterbox.undo_xyxy(box);
    }
  }
  return decoded;
}

void check_sizes(const DecodeOptions& options, Index images) {
  const auto check = [](const char* name, ImageSize size) {
    for (const double side : {size.height, size.width}) check_in_range(name, side, 1, kMaxBoxes);
  };
  if (options.input_size) {
    check("a side of input_size", *options.input_size);
  } else if (options.normalized || !options.image_sizes.empty()) {
    fail(std::string(options.normalized ? "normalized=True" : "image_size") +
         " needs input_size, the height and width that the network takes.");
  }
  const Index count = std::ssize(options.image_sizes);
  if (count > 1 && count != images) {
    fail("image_size has " + std::to_string(count) + " sizes; expected one, or one for each of " +
         std::to_string(images) + " images.");
  }
  for (const ImageSize size : options.image_sizes) check("a side of image_size", size);
}

// For a head whose layout was not named. Real ones have far more anchors than channels.
void check_not_transposed(const Head& head, const DecodeOptions& options) {
  constexpr Index kFewChannels = 32;  // so many are never taken for anchors
  const bool has_far_more_channels = head.channels() > std::max(2 * head.anchors(), kFewChannels);
  if (head.is_final() || !has_far_more_channels || head.anchors() < Head::kBoxChannels) return;
  const Head transposed = head.as(HeadLayout::Anchors);
  if (transposed.classes() < 1) {
    head.refuse(
        " It looks like rows of boxes without enough scores, such as DETR's boxes. Only if it is a "
        "head with so few anchors, pass layout=\"channels\".");
  }
  // A layout is offered only if the values could be read in it.
  for (Index image = 0; image < head.images(); ++image) {
    const auto objection_to = [&](const Head& reading) {
      const BestScores best = reading.best_scores(image, options.score_threshold);
      return check_head(reading, image, best, options);
    };
    const Objection objection = objection_to(transposed);
    if (objection && (head.anchors() < kFewestRealAnchors || objection_to(head))) fail(*objection);
  }
  head.refuse(
      " It has far more channels than anchors. If it is the head of a YOLOv8 or later, pass "
      "layout= to say which it is. YOLOv5, YOLOX and RT-DETR give such shapes too, and are not "
      "decoded in any layout.");
}

std::vector<Decoded> decode(const ArrayView& array, const DecodeOptions& options, bool has_angle) {
  const IeeeMode mode;
  check_options(suppression_of(options));
  const Head head(array, options.layout, has_angle);
  check_sizes(options, head.images());
  if (!options.layout) check_not_transposed(head, options);
  std::vector<Decoded> decoded(head.images());
  std::vector<std::exception_ptr> errors(head.images());  // so that the first bad image is named
  const double nanoseconds = nanoseconds_for(array.size, kElementNanoseconds);
  parallel_for(head.images(), nanoseconds, [&](Index begin, Index end) {
    for (Index image = begin; image < end; ++image) {
      try {
        decoded[image] = decode_image(head, image, options);
      } catch (const std::invalid_argument&) {
        errors[image] = std::current_exception();
      }
    }
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
  return decoded;
}

}  // namespace

std::vector<Decoded> decode_obb(const ArrayView& array, const DecodeOptions& options) {
  return decode(array, options, true);
}

std::vector<Decoded> decode_boxes(const ArrayView& array, const DecodeOptions& options) {
  return decode(array, options, false);
}

}  // namespace npuops
