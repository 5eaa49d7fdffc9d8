#include "npuops/decode.hpp"

#include <cmath>
#include <exception>
#include <stdexcept>
#include <string>

#include "npuops/nms.hpp"
#include "npuops/reductions.hpp"
#include "runtime/arithmetic.hpp"
#include "runtime/buffer.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

// Only the anchors that pass the threshold have their boxes read.
Decoded decode_image(const ArrayView& head, Index image, const Decoding& decoding) {
  const ElementKernels& element = kernels().reductions.of[static_cast<int>(head.dtype)];
  const Index size = size_of(head.dtype);
  const Index anchors = head.shape[2];
  const Index channel = head.strides[1];
  const char* first = static_cast<const char*>(head.data) + image * head.strides[0];
  // An anchor is a row of this, as error messages name it.
  const std::string name = "head[" + std::to_string(image) + "].T";

  const Index padded = round_up(anchors, kMaxVectorLanes);
  const Index shape[] = {head.shape[1] - 5, anchors};
  const Buffer<Index> labels(anchors);
  const Buffer<double> scores(padded);
  std::vector<char> raw_scores(padded * size);
  arg_extremum({first + 4 * channel, head.dtype, head.byte_swapped, 2, shape, head.strides + 1}, 1,
               {true, false}, labels.data(), raw_scores.data());
  element.to_doubles(raw_scores.data(), anchors, scores.data());

  const Buffer<double> boxes(5 * anchors + kMaxVectorLanes);
  std::vector<Index> rows;
  for (Index anchor = 0; anchor < anchors; ++anchor) {
    if (scores[anchor] < decoding.score_threshold) continue;
    if (std::isnan(scores[anchor])) {
      throw std::invalid_argument(name + "[" + std::to_string(anchor) +
                                  "] has a NaN class score; expected numbers.");
    }
    alignas(64) char raw[8 * sizeof(double)] = {};
    const char* column = first + anchor * head.strides[2];
    element.pack({column, {1, 0}, {4, channel}, head.byte_swapped, 0}, raw);
    element.pack({column + (head.shape[1] - 1) * channel, {1, 0}, {1, 0}, head.byte_swapped, 0},
                 raw + 4 * size);
    element.to_doubles(raw, 5, &boxes[5 * anchor]);  // spills into later rows, not yet written
    rows.push_back(anchor);
  }

  const Angles angles{decoding.degrees, decoding.clockwise};
  const Detections detections{
      {boxes.data(), true, anchors, BoxFormat::Rectangle, angles, false, name.c_str(), {}},
      scores.data(),
      DType::Float64,
      decoding.agnostic ? nullptr : labels.data(),
      rows};
  Decoded decoded;
  for (const Index row :
       nms(detections, {Measure::OverUnion, decoding.iou_threshold}, decoding.max_output)) {
    decoded.boxes.insert(decoded.boxes.end(), &boxes[5 * row], &boxes[5 * row + 5]);
    decoded.scores.push_back(scores[row]);
    decoded.labels.push_back(labels[row]);
  }
  return decoded;
}

}  // namespace

std::vector<Decoded> decode_obb(const ArrayView& head, const Decoding& decoding) {
  const Index images = head.shape[0];
  std::vector<Decoded> decoded(images);
  std::vector<std::exception_ptr> errors(images);  // so that the first bad image is the one named
  const double nanoseconds = nanoseconds_for(images * head.shape[1] * head.shape[2], 0.4);
  parallel_for(images, nanoseconds, [&](Index begin, Index end) {
    for (Index image = begin; image < end; ++image) {
      try {
        decoded[image] = decode_image(head, image, decoding);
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
