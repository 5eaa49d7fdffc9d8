#include "detection/head.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "detection/candidates.hpp"
#include "runtime/arithmetic.hpp"
#include "runtime/checks.hpp"
#include "runtime/dispatch.hpp"

namespace npuops {

Head::Head(const ArrayView& array, std::optional<HeadLayout> layout, bool has_angle)
    : array_(array),
      element_(kernels<ReductionKernels>().of[static_cast<int>(array.dtype)]),
      layout_(layout.value_or(HeadLayout::Final)),
      has_angle_(has_angle) {
  check_choice("layout", layout_, HeadLayout::Final);
  const Index fewest_channels = kBoxChannels + (has_angle ? 2 : 1);
  if (array.rank != 3) refuse(array.rank == 2 ? " For one image, pass head[None]." : "");
  if (array.dtype < DType::Int32) {
    fail(
        "head holds integers of 16 bits or fewer, and looks like a quantised model's output; "
        "expected scores in [0, 1]. Pass (head.astype(\"float32\") - zero_point) * scale, with "
        "that output's own scale and zero point.");
  }
  const bool fits_final = array.shape[2] == fewest_channels + 1;
  if (!layout && !(fits_final && looks_final())) layout_ = HeadLayout::Channels;
  if (is_final() && !fits_final) refuse(" The last axis does not fit layout=\"final\".");
  if (channels() < fewest_channels) {
    refuse(" That is at least " + std::to_string(fewest_channels) + " channels.");
  }
  checked_count("head", std::span(array.shape + 3 - channel_axis(), 1), kMaxBoxes);
}

Head Head::as(HeadLayout layout) const {
  Head other = *this;
  other.layout_ = layout;
  return other;
}

void Head::refuse(const std::string& advice) const {
  const std::string channels = has_angle_ ? "4 + C + 1" : "4 + C";
  fail("head has shape " + text_of(shape()) + "; expected (B, " + channels +
       ", A) for layout=\"channels\", (B, A, " + channels + ") for \"anchors\", or for \"final\" " +
       (has_angle_ ? "(B, K, 7): cx, cy, w, h, score, class, angle."
                   : "(B, K, 6): x1, y1, x2, y2, score, class.") +
       advice);
}

bool Head::looks_final() const {
  for (Index image = 0; image < images(); ++image) {
    for (Index anchor = 0; anchor < anchors(); ++anchor) {
      const double label = at(image, anchor, kClassChannel);
      if (label != std::trunc(label)) return false;
    }
  }
  return true;
}

const char* Head::address(Index image, Index anchor, Index channel) const {
  return static_cast<const char*>(array_.data) + image * array_.strides[0] +
         anchor * array_.strides[3 - channel_axis()] + channel * array_.strides[channel_axis()];
}

BestScores Head::best_scores(Index image, double threshold) const {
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
      best.passing.push_back(Index{anchor});
    } else if (std::isnan(scores[anchor])) {
      fail(name_of(image, anchor) + " has a NaN class score; expected numbers.");
    }
  }
  if (!best.passing.empty())
    best.top = std::ranges::max(best.passing, {}, [&](Index anchor) { return scores[anchor]; });
  return best;
}

double Head::extreme(Index image, Index channel, bool largest) const {
  const Index extents[] = {anchors()};
  const Index strides[] = {array_.strides[3 - channel_axis()]};
  Index anchor = 0;
  arg_extremum({address(image, 0, channel), array_.dtype, extents, strides, array_.byte_swapped},
               {&anchor, 1}, {.largest = largest});
  return at(image, anchor, channel);
}

void Head::read(Index image, Index anchor, Index first, Index count, double* to) const {
  constexpr Index kPiece = 8;
  for (Index done = 0; done < count; done += kPiece) {
    alignas(64) char raw[kPiece * sizeof(double)] = {};
    const Run run{std::min(kPiece, count - done), array_.strides[channel_axis()]};
    element_.pack({address(image, anchor, first + done), {1, 0}, run, array_.byte_swapped, 0}, raw);
    element_.to_doubles(raw, run.count, to + done);
  }
}

double Head::at(Index image, Index anchor, Index channel) const {
  double values[kMaxVectorLanes];
  read(image, anchor, channel, 1, values);
  return values[0];
}

std::string Head::name_of(Index image, Index anchor) const {
  return "head[" + std::to_string(image) + (layout_ == HeadLayout::Channels ? "].T[" : ", ") +
         std::to_string(anchor) + "]";
}

}  // namespace npuops
