#include "detection/head_reader.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "detection/candidates.hpp"
#include "geometry/shapes/plane.hpp"
#include "runtime/arithmetic.hpp"
#include "runtime/checks.hpp"
#include "runtime/dispatch.hpp"

namespace npuops {
namespace {

// Swaps what is inverted, and keeps a NaN where it is.
std::array<double, 5> ordered_corners(Point a, Point b) {
  if (b.x < a.x) std::swap(a.x, b.x);
  if (b.y < a.y) std::swap(a.y, b.y);
  return {a.x, a.y, b.x, b.y};
}

// From an anchor's four box channels to a row of Format::Rotated if there is an angle, else of
// Format::Xyxy. `unit` is the size of the head's 1, in pixels.
std::array<double, 5> box_of(BoxCoding coding, const double* channels, std::optional<double> angle,
                             ImageSize unit) {
  const Point first{channels[0] * unit.width, channels[1] * unit.height};
  const Point second{channels[2] * unit.width, channels[3] * unit.height};
  switch (coding) {
    case BoxCoding::CentreAndSides: {
      const Point sides{std::abs(second.x), std::abs(second.y)};
      if (angle) return {first.x, first.y, sides.x, sides.y, *angle};
      return ordered_corners(first - 0.5 * sides, first + 0.5 * sides);
    }
    case BoxCoding::Corners:
      return ordered_corners(first, second);
  }
  __builtin_unreachable();
}

}  // namespace

HeadReader::HeadReader(const ArrayView& array, const HeadFamily& family,
                       std::optional<HeadLayout> layout)
    : array_(array),
      element_(kernels<ReductionKernels>().of[static_cast<int>(array.dtype)]),
      family_(family),
      layout_(layout.value_or(HeadLayout::Final)) {
  check_choice("layout", layout_, HeadLayout::Final);
  if (array.rank != 3) refuse(array.rank == 2 ? " For one image, pass head[None]." : "");
  if (array.dtype < DType::Int32) {
    fail(
        "head holds integers of 16 bits or fewer, and looks like a quantised model's output; "
        "expected scores in [0, 1]. Pass (head.astype(\"float32\") - zero_point) * scale, with "
        "that output's own scale and zero point.");
  }
  const bool fits_final = array.shape[2] == kClassChannel + 1 + extra_channels();
  if (!layout && !(fits_final && looks_final())) layout_ = HeadLayout::Channels;
  if (is_final() && !fits_final) refuse(" The last axis does not fit layout=\"final\".");
  const Index fewest_channels = kBoxChannels + 1 + extra_channels();
  if (channels() < fewest_channels) {
    refuse(" That is at least " + std::to_string(fewest_channels) + " channels.");
  }
  checked_count("head", std::span(array.shape + 3 - channel_axis(), 1), kMaxBoxes);
}

HeadReader HeadReader::as(HeadLayout layout) const {
  HeadReader other = *this;
  other.layout_ = layout;
  return other;
}

Index HeadReader::extra_channels() const {
  switch (format().extras) {
    case ExtraChannels::None:
      return 0;
    case ExtraChannels::Angle:
      return 1;
  }
  __builtin_unreachable();
}

Index HeadReader::classes() const {
  switch (format().classes) {
    case ClassCoding::ScoreEach:
      return channels() - kBoxChannels - extra_channels();
    case ClassCoding::ScoreAndLabel:
      return 1;
  }
  __builtin_unreachable();
}

void HeadReader::refuse(const std::string& advice) const {
  const std::string channels = has_angle() ? "4 + C + 1" : "4 + C";
  fail("head has shape " + text_of(shape()) + "; expected (B, " + channels +
       ", A) for layout=\"channels\", (B, A, " + channels + ") for \"anchors\", or for \"final\" " +
       (has_angle() ? "(B, K, 7): cx, cy, w, h, score, class, angle."
                    : "(B, K, 6): x1, y1, x2, y2, score, class.") +
       advice);
}

bool HeadReader::looks_final() const {
  for (Index image = 0; image < images(); ++image) {
    for (Index anchor = 0; anchor < anchors(); ++anchor) {
      const double label = at(image, anchor, kClassChannel);
      if (label != std::trunc(label)) return false;
    }
  }
  return true;
}

const char* HeadReader::address(Index image, Index anchor, Index channel) const {
  return static_cast<const char*>(array_.data) + image * array_.strides[0] +
         anchor * array_.strides[3 - channel_axis()] + channel * array_.strides[channel_axis()];
}

BestScores HeadReader::best_scores(Index image, double threshold) const {
  BestScores best;
  best.scores.reserve(anchors() + kMaxVectorLanes);
  best.classes.reserve(anchors() + kMaxVectorLanes);
  const Index extents[] = {classes(), anchors()};
  const Index strides[] = {array_.strides[channel_axis()], array_.strides[3 - channel_axis()]};
  std::vector<std::byte> raw(round_up(anchors(), kMaxVectorLanes) * size_of(array_.dtype));
  arg_extremum(
      {address(image, 0, kBoxChannels), array_.dtype, extents, strides, array_.byte_swapped},
      {best.classes.data(), best.classes.data() + anchors()}, {.axes = axis(0)},
      std::span(raw).first(anchors() * size_of(array_.dtype)));
  element_.to_doubles(reinterpret_cast<const char*>(raw.data()), anchors(), best.scores.data());
  const std::span<const double> scores(best.scores.data(), anchors());
  const ScoreThreshold least = threshold;
  for (Index anchor = 0; anchor < std::ssize(scores); ++anchor) {
    if (passes(scores[anchor], least)) {
      best.passing.push_back(anchor);
    } else if (std::isnan(scores[anchor])) {
      fail(name_of(image, anchor) + " has a NaN class score; expected numbers.");
    }
  }
  if (!best.passing.empty())
    best.top = std::ranges::max(best.passing, {}, [&](Index anchor) { return scores[anchor]; });
  return best;
}

Index HeadReader::label_at(Index image, Index anchor) const {
  const double label = at(image, anchor, kClassChannel);
  if (label == std::trunc(label) && std::abs(label) < 0x1p63) return static_cast<Index>(label);
  fail(name_of(image, anchor) + " has class " + text_of(label) + "; expected a whole number.");
}

Decoded HeadReader::candidates(Index image, const BestScores& best,
                               const DecodeOptions& options) const {
  const ImageSize unit =
      options.normalized ? options.input_size.value_or(ImageSize{}) : ImageSize{1, 1};
  const bool has_label = format().classes == ClassCoding::ScoreAndLabel;
  const bool every_class = options.multi_label && !has_label;
  const ScoreThreshold threshold = options.score_threshold;
  const Buffer<double> values(channels() + kMaxVectorLanes);
  Decoded found;
  for (const Index anchor : best.passing) {
    read(image, anchor, 0, kBoxChannels + (every_class ? classes() : 0), values.data());
    const bool is_padding = has_label && best.scores[anchor] == 0 &&
                            std::count(&values[0], &values[kBoxChannels], 0.0) == kBoxChannels;
    if (is_padding) continue;
    std::optional<double> angle;
    if (has_angle()) angle = at(image, anchor, channels() - 1);
    const std::array box = box_of(format().boxes, values.data(), angle, unit);
    const auto add = [&](Index label, double score) {
      const auto& wanted = options.classes;
      if (wanted && std::find(wanted->begin(), wanted->end(), label) == wanted->end()) return;
      found.boxes.insert(found.boxes.end(), box.data(), box.data() + info_of(box_format()).columns);
      found.scores.push_back(score);
      found.labels.push_back(label);
      found.anchors.push_back(anchor);
    };
    if (has_label) {
      add(label_at(image, anchor), best.scores[anchor]);
    } else if (every_class) {
      for (Index label = 0; label < classes(); ++label) {
        const double score = values[kBoxChannels + label];
        if (passes(score, threshold)) add(label, score);
      }
    } else {
      add(best.classes[anchor], best.scores[anchor]);
    }
  }
  return found;
}

double HeadReader::extreme(Index image, Index channel, bool largest) const {
  const Index extents[] = {anchors()};
  const Index strides[] = {array_.strides[3 - channel_axis()]};
  Index anchor = 0;
  arg_extremum({address(image, 0, channel), array_.dtype, extents, strides, array_.byte_swapped},
               {&anchor, 1}, {.largest = largest});
  return at(image, anchor, channel);
}

void HeadReader::read(Index image, Index anchor, Index first, Index count, double* to) const {
  constexpr Index kPiece = 8;
  for (Index done = 0; done < count; done += kPiece) {
    alignas(64) char raw[kPiece * sizeof(double)] = {};
    const Run run{std::min(kPiece, count - done), array_.strides[channel_axis()]};
    element_.pack({address(image, anchor, first + done), {1, 0}, run, array_.byte_swapped, 0}, raw);
    element_.to_doubles(raw, run.count, to + done);
  }
}

double HeadReader::at(Index image, Index anchor, Index channel) const {
  double values[kMaxVectorLanes];
  read(image, anchor, channel, 1, values);
  return values[0];
}

std::string HeadReader::name_of(Index image, Index anchor) const {
  return "head[" + std::to_string(image) + (layout_ == HeadLayout::Channels ? "].T[" : ", ") +
         std::to_string(anchor) + "]";
}

}  // namespace npuops
