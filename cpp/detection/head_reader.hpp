// Reads a detector's output, in any layout and dtype, as its HeadFormat says.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "detection/head_format.hpp"
#include "npuops/decode.hpp"
#include "reductions/kernels/table.hpp"
#include "runtime/buffer.hpp"

namespace npuops {

// Of one image.
struct BestScores {
  Buffer<double> scores;       // each anchor's best
  Buffer<Index> classes;       // and the class that has it
  std::vector<Index> passing;  // the anchors whose best score passes the threshold
  std::optional<Index> top;    // the best of those
};

struct Range {
  double least, most;
};

class HeadReader {
 public:
  static constexpr Index kBoxChannels = 4;
  static constexpr Index kClassChannel = 5;  // of ClassCoding::ScoreAndLabel

  // Throws if the array fits no layout, or not the one named.
  HeadReader(const ArrayView& array, const HeadFamily& family, std::optional<HeadLayout> layout);
  // The same array in another layout, which the caller has seen to fit.
  HeadReader as(HeadLayout layout) const;

  HeadLayout layout() const { return layout_; }
  bool is_final() const { return layout_ == HeadLayout::Final; }
  const HeadFormat& format() const { return is_final() ? family_.final_rows : family_.raw; }
  bool has_angle() const { return format().extras == ExtraChannels::Angle; }
  Format box_format() const { return has_angle() ? Format::Rotated : Format::Xyxy; }
  std::span<const Index> shape() const { return {array_.shape, array_.shape + array_.rank}; }
  Index images() const { return array_.shape[0]; }
  Index channels() const { return array_.shape[channel_axis()]; }
  Index anchors() const { return array_.shape[3 - channel_axis()]; }
  Index classes() const;  // the channels that hold scores

  // Throws for a NaN score.
  BestScores best_scores(Index image, double threshold) const;
  // What the passing anchors stand for, in their order and in the network's pixels.
  Decoded candidates(Index image, const BestScores& best, const DecodeOptions& options) const;

  // Of one channel, over all anchors, of which there must be some.
  double least_of(Index image, Index channel) const { return extreme(image, channel, false); }
  Range range_of(Index image, Index channel) const {
    return {extreme(image, channel, false), extreme(image, channel, true)};
  }
  // `count` of an anchor's channels from `first` on. Writes whole vectors.
  void read(Index image, Index anchor, Index first, Index count, double* to) const;
  double at(Index image, Index anchor, Index channel) const;
  // As the caller would index the anchor.
  std::string name_of(Index image, Index anchor) const;
  // Throws a message that gives the shape, those of each layout, and then the advice.
  [[noreturn]] void refuse(const std::string& advice) const;

 private:
  int channel_axis() const { return layout_ == HeadLayout::Channels ? 1 : 2; }
  const char* address(Index image, Index anchor, Index channel) const;
  double extreme(Index image, Index channel, bool largest) const;
  Index extra_channels() const;
  Index label_at(Index image, Index anchor) const;
  bool looks_final() const;

  const ArrayView& array_;
  const ElementKernels& element_;
  const HeadFamily& family_;
  HeadLayout layout_;
};

}  // namespace npuops
