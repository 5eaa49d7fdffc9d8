#include "npuops/decode.hpp"

#include <algorithm>
#include <exception>
#include <stdexcept>

#include "detection/head_checks.hpp"
#include "detection/head_reader.hpp"
#include "detection/ranking.hpp"
#include "geometry/shapes/validate.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

NmsOptions suppression_of(const DecodeOptions& options) {
  return {.iou_threshold = options.iou_threshold,
          .score_threshold = options.score_threshold,
          .max_output = options.max_output};
}

// The rows of the candidates that become detections, best first.
std::vector<Index> select(Selection selection, const Boxes& boxes, const Decoded& candidates,
                          const DecodeOptions& options) {
  switch (selection) {
    case Selection::Nms: {
      const std::span<const Index> groups =
          options.agnostic ? std::span<const Index>{} : candidates.labels;
      return nms({boxes, candidates.scores, groups}, suppression_of(options));
    }
    case Selection::BestScores:
      return best_first(candidates.scores, all_rows(boxes),
                        std::vector<std::uint8_t>(boxes.count, 1),
                        options.max_output.value_or(boxes.count));
  }
  __builtin_unreachable();
}

// In the network's pixels.
Decoded decode_image(const HeadReader& head, Index image, const DecodeOptions& options) {
  if (head.anchors() == 0) return {};
  const BestScores best = head.best_scores(image, options.score_threshold);
  if (const Objection objection = head.format().check(head, image, best, options)) fail(*objection);
  const Decoded candidates = head.candidates(image, best, options);
  const Boxes boxes(candidates.boxes, head.box_format(), {.angles = options.angles});
  if (const auto row = first_bad_row(boxes, all_rows(boxes))) {
    refuse_row(boxes, *row, head.name_of(image, candidates.anchors[*row]));
  }
  const int columns = info_of(boxes.format).columns;
  Decoded decoded;
  for (const Index row : select(head.format().selection, boxes, candidates, options)) {
    const double* box = &candidates.boxes[columns * row];
    decoded.boxes.insert(decoded.boxes.end(), box, box + columns);
    decoded.scores.push_back(candidates.scores[row]);
    decoded.labels.push_back(candidates.labels[row]);
    decoded.anchors.push_back(candidates.anchors[row]);
  }
  return decoded;
}

// Checks the sizes. Gives no resize, one for all images, or one for each.
std::vector<Resize> resizes_of(const DecodeOptions& options, Index images) {
  if (!options.input_size) {
    if (!options.normalized && options.image_sizes.empty()) return {};
    fail(std::string(options.normalized ? "normalized=True" : "image_size") +
         " needs input_size, the height and width that the network takes.");
  }
  validate(*options.input_size, "input_size");
  const Index count = std::ssize(options.image_sizes);
  if (count > 1 && count != images) {
    fail("image_size has " + std::to_string(count) + " sizes; expected one, or one for each of " +
         std::to_string(images) + " images.");
  }
  std::vector<Resize> resizes;
  resizes.reserve(count);
  for (const ImageSize size : options.image_sizes)
    resizes.push_back(Resize::letterbox(*options.input_size, size));
  return resizes;
}

std::vector<Decoded> decode(const ArrayView& array, const HeadFamily& family,
                            const DecodeOptions& options) {
  const IeeeMode mode;
  check_options(suppression_of(options));
  const HeadReader head(array, family, options.layout);
  const std::vector<Resize> resizes = resizes_of(options, head.images());
  if (!options.layout) check_not_transposed(head, options);
  std::vector<Decoded> decoded(head.images());
  std::vector<std::exception_ptr> errors(head.images());  // so that the first bad image is named
  const double nanoseconds = nanoseconds_for(array.size, work::kElement);
  parallel_for(head.images(), nanoseconds, [&](Index begin, Index end) {
    for (Index image = begin; image < end; ++image) {
      try {
        decoded[image] = decode_image(head, image, options);
        if (!resizes.empty())
          resizes[image % resizes.size()].undo(decoded[image].boxes, head.box_format());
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
  return decode(array, kYoloObb, options);
}

std::vector<Decoded> decode_boxes(const ArrayView& array, const DecodeOptions& options) {
  return decode(array, kYolo, options);
}

}  // namespace npuops
