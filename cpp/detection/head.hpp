// A detector's output in any layout and dtype, read as channels by anchors.
#pragma once

#include <optional>
#include <string>

#include "npuops/decode.hpp"
#include "reductions/kernels/table.hpp"

namespace npuops {

class Head {
 public:
  static constexpr Index kBoxChannels = 4;
  static constexpr Index kClassChannel = 5;  // of final rows, after the score

  // Throws if the array fits no layout, or not the one named.
  Head(const ArrayView& array, std::optional<HeadLayout> layout, bool has_angle);

  bool is_final() const { return layout_ == HeadLayout::Final; }
  bool has_angle() const { return has_angle_; }
  Index images() const { return array_.shape[0]; }
  Index channels() const { return array_.shape[channel_axis()]; }
  Index anchors() const { return array_.shape[3 - channel_axis()]; }
  // The channels that hold scores.
  Index classes() const {
    return is_final() ? 1 : channels() - kBoxChannels - (has_angle_ ? 1 : 0);
  }

  // Each anchor's best score and its class. Both have room for a vector past the last anchor.
  void best_scores(Index image, double* scores, Index* best_classes) const;
  // `count` of an anchor's channels from `first` on. Writes whole vectors.
  void read(Index image, Index anchor, Index first, Index count, double* to) const;
  double at(Index image, Index anchor, Index channel) const;
  // As the caller would index the anchor.
  std::string name_of(Index image, Index anchor) const;

 private:
  int channel_axis() const { return layout_ == HeadLayout::Channels ? 1 : 2; }
  const char* address(Index image, Index anchor, Index channel) const;
  bool looks_final() const;
  [[noreturn]] void refuse(const std::string& advice) const;

  const ArrayView& array_;
  const ElementKernels& element_;
  HeadLayout layout_;
  bool has_angle_;
};

}  // namespace npuops
