// A detector's output in any layout and dtype, read as channels by anchors.
#pragma once

#include <optional>
#include <string>
#include <vector>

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

class Head {
 public:
  static constexpr Index kBoxChannels = 4;
  static constexpr Index kClassChannel = 5;  // of final rows, after the score

  // Throws if the array fits no layout, or not the one named.
  Head(const ArrayView& array, std::optional<HeadLayout> layout, bool has_angle);
  // The same array in another layout, which the caller has seen to fit.
  Head as(HeadLayout layout) const;

  HeadLayout layout() const { return layout_; }
  bool is_final() const { return layout_ == HeadLayout::Final; }
  bool has_angle() const { return has_angle_; }
  std::span<const Index> shape() const { return {array_.shape, array_.shape + array_.rank}; }
  Index images() const { return array_.shape[0]; }
  Index channels() const { return array_.shape[channel_axis()]; }
  Index anchors() const { return array_.shape[3 - channel_axis()]; }
  // The channels that hold scores.
  Index classes() const {
    return is_final() ? 1 : channels() - kBoxChannels - (has_angle_ ? 1 : 0);
  }

  // Throws for a NaN score.
  BestScores best_scores(Index image, double threshold) const;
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
  bool looks_final() const;

  const ArrayView& array_;
  const ElementKernels& element_;
  HeadLayout layout_;
  bool has_angle_;
};

}  // namespace npuops
