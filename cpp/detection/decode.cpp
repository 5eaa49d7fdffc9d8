#include "npuops/decode.hpp"

#include <algorithm>
#include <cmath>
#include <exception>
#include <stdexcept>

#include "detection/head.hpp"
#include "detection/ranking.hpp"
#include "geometry/validate.hpp"
#include "runtime/arithmetic.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

constexpr double kElementNanoseconds = 0.4;  // of the head; parallel_for decides by it
constexpr Index kColumns = 5;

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

Passing passing_anchors(const Head& head, Index image, const DecodeOptions& options) {
  const Buffer<Index> labels(head.anchors() + kMaxVectorLanes);
  const Buffer<double> scores(head.anchors() + kMaxVectorLanes);
  head.best_scores(image, scores.data(), labels.data());
  const ScoreThreshold threshold = options.score_threshold;
  Passing passing;
  for (Index anchor = 0; anchor < head.anchors(); ++anchor) {
    const double score = scores[anchor];
    if (std::isnan(score)) {
      fail(head.name_of(image, anchor) + " has a NaN class score; expected numbers.");
    }
    if (!passes(score, threshold)) continue;
    double box[kMaxVectorLanes];
    head.read(image, anchor, 0, Head::kBoxChannels, box);
    box[4] = head.at(image, anchor, head.channels() - 1);
    const bool is_zero = score == 0 && std::all_of(box, box + 4, [](double x) { return x == 0; });
    if (head.is_final() && is_zero) continue;
    passing.rows.boxes.insert(passing.rows.boxes.end(),
                              {box[0], box[1], std::abs(box[2]), std::abs(box[3]), box[4]});
    passing.rows.scores.push_back(score);
    passing.rows.labels.push_back(head.is_final() ? final_label(head, image, anchor)
                                                  : labels[anchor]);
    passing.anchors.push_back(anchor);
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
  const Boxes boxes(rows.boxes, Format::Rotated, {.angles = options.angles});
  if (const auto row = first_bad_row(boxes, all_rows(boxes))) {
    refuse_row(boxes, *row, head.name_of(image, anchors[*row]));
  }
  const std::span<const Index> groups = options.agnostic ? std::span<const Index>{} : rows.labels;
  const std::vector<Index> kept =
      head.is_final()
          ? best_first(rows.scores, all_rows(boxes), std::vector<std::uint8_t>(boxes.count, 1),
                       options.max_output.value_or(boxes.count))
          : nms({boxes, rows.scores, groups}, suppression_of(options));
  Decoded decoded;
  for (const Index row : kept) {
    const double* box = &rows.boxes[kColumns * row];
    decoded.boxes.insert(decoded.boxes.end(), box, box + kColumns);
    decoded.scores.push_back(rows.scores[row]);
    decoded.labels.push_back(rows.labels[row]);
  }
  return decoded;
}

}  // namespace

std::vector<Decoded> decode_obb(const ArrayView& array, const DecodeOptions& options) {
  const IeeeMode mode;
  check_options(suppression_of(options));
  const Head head(array, options.layout, true);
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

}  // namespace npuops
