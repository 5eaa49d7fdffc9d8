#include "detection/head_array.hpp"

#include <algorithm>
#include <vector>

#include "runtime/arithmetic.hpp"
#include "runtime/dispatch.hpp"

namespace npuops {

HeadArray::HeadArray(const ArrayView& array, const char* name, Quantization quantization,
                     HeadLayout layout)
    : array_(array),
      element_(kernels<ReductionKernels>().of[static_cast<int>(array.dtype)]),
      name_(name),
      quantization_(quantization),
      layout_(layout) {}

const char* HeadArray::address(Index image, Index anchor, Index channel) const {
  return static_cast<const char*>(array_.data) + image * array_.strides[0] +
         anchor * array_.strides[anchor_axis()] + channel * array_.strides[channel_axis()];
}

void HeadArray::convert(const char* raw, Index count, double* to) const {
  element_.to_doubles(raw, count, to);
  if (quantization_.scale == 0) return;
  const auto scale = static_cast<float>(quantization_.scale);
  const double zero_point = quantization_.zero_point;
  for (Index k = 0; k < count; ++k) to[k] = static_cast<float>(to[k] - zero_point) * scale;
}

void HeadArray::read(Index image, Index anchor, Index first, Index count, double* to) const {
  constexpr Index kPiece = 8;
  constexpr Index kLongPiece = 128;
  const auto read_in = [&]<std::size_t kBytes>(char (&raw)[kBytes]) {
    constexpr Index kRoom = kBytes / sizeof(double);
    for (Index done = 0; done < count; done += kRoom) {
      const Run run{std::min(kRoom, count - done), array_.strides[channel_axis()]};
      element_.pack({address(image, anchor, first + done), {1, 0}, run, array_.byte_swapped, 0},
                    raw);
      convert(raw, run.count, to + done);
    }
  };
  if (count <= kPiece) {  // clearing the long buffer would take most of the time
    alignas(64) char raw[kPiece * sizeof(double)] = {};
    read_in(raw);
  } else {
    alignas(64) char raw[kLongPiece * sizeof(double)] = {};
    read_in(raw);
  }
}

double HeadArray::at(Index image, Index anchor, Index channel) const {
  double values[kMaxVectorLanes];
  read(image, anchor, channel, 1, values);
  return values[0];
}

// A scale is positive, so the largest integer is the largest value.
void HeadArray::largest(Index image, Index first, Index count, double* values,
                        Index* places) const {
  const Index extents[] = {count, anchors()};
  const Index strides[] = {array_.strides[channel_axis()], array_.strides[anchor_axis()]};
  std::vector<std::byte> raw(round_up(anchors(), kMaxVectorLanes) * size_of(array_.dtype));
  arg_extremum({address(image, 0, first), array_.dtype, extents, strides, array_.byte_swapped},
               {places, places + anchors()}, {.axes = axis(0)},
               std::span(raw).first(anchors() * size_of(array_.dtype)));
  convert(reinterpret_cast<const char*>(raw.data()), anchors(), values);
}

double HeadArray::extreme(Index image, Index channel, bool largest) const {
  const Index extents[] = {anchors()};
  const Index strides[] = {array_.strides[anchor_axis()]};
  Index anchor = 0;
  arg_extremum({address(image, 0, channel), array_.dtype, extents, strides, array_.byte_swapped},
               {&anchor, 1}, {.largest = largest});
  return at(image, anchor, channel);
}

std::string HeadArray::name_of(Index image, Index anchor) const {
  return std::string(name_) + "[" + std::to_string(image) +
         (layout_ == HeadLayout::Channels ? "].T[" : ", ") + std::to_string(anchor) + "]";
}

}  // namespace npuops
