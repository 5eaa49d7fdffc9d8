#include "geometry/masks/changes.hpp"

#include <bit>
#include <cmath>

#include "runtime/dispatch.hpp"

namespace npuops {
namespace {

template <class T>
T read(const char* element, bool byte_swapped) {
  char bytes[sizeof(T)];
  std::memcpy(bytes, element, sizeof(T));
  if (byte_swapped) std::reverse(bytes, bytes + sizeof(T));
  return std::bit_cast<T>(bytes);
}

double half_value(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  const double sign = bits >> 15 != 0 ? -1 : 1;
  if (exponent == 31) return fraction == 0 ? sign * HUGE_VAL : NAN;
  return sign *
         (exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25));
}

template <class Word>
void copy_strided(const char* from, Index step, Index count, char* to) {
  for (Index k = 0; k < count; ++k)
    std::memcpy(to + k * sizeof(Word), from + k * step, sizeof(Word));
}

}  // namespace

Plane::Plane(const ArrayView& array, Index index)
    : data(static_cast<const char*>(array.data) + index * array.strides[0]),
      size{array.shape[array.rank - 2], array.shape[array.rank - 1]},
      row_stride(array.strides[array.rank - 2]),
      column_stride(array.strides[array.rank - 1]),
      dtype(array.dtype),
      byte_swapped(array.byte_swapped) {}

Index Plane::integer_at(const char* element) const {
  switch (dtype) {
    case DType::Bool:
      return *element != 0 ? 1 : 0;
    case DType::Int8:
      return read<std::int8_t>(element, false);
    case DType::UInt8:
      return read<std::uint8_t>(element, false);
    case DType::Int16:
      return read<std::int16_t>(element, byte_swapped);
    case DType::UInt16:
      return read<std::uint16_t>(element, byte_swapped);
    case DType::Int32:
      return read<std::int32_t>(element, byte_swapped);
    case DType::UInt32:
      return read<std::uint32_t>(element, byte_swapped);
    default:
      return read<std::int64_t>(element, byte_swapped);
  }
}

double Plane::value_at(const char* element) const {
  switch (dtype) {
    case DType::Float16:
      return half_value(read<std::uint16_t>(element, byte_swapped));
    case DType::BFloat16:
      return std::bit_cast<float>(std::uint32_t{read<std::uint16_t>(element, byte_swapped)} << 16);
    case DType::Float32:
      return read<float>(element, byte_swapped);
    case DType::Float64:
      return read<double>(element, byte_swapped);
    case DType::UInt64:
      return static_cast<double>(read<std::uint64_t>(element, byte_swapped));
    default:
      return static_cast<double>(integer_at(element));
  }
}

double Plane::nanoseconds() const {
  const bool has_packed_lines = row_stride == size_of(dtype) || column_stride == size_of(dtype);
  const double each = has_packed_lines ? 3 * work::kByte * size_of(dtype) : 2 * work::kElement;
  return nanoseconds_for(size.height * size.width, each) +
         nanoseconds_for(size.height + size.width, work::kRow);
}

void ChangeFinder::start(const Plane& plane) {
  by_rows_ = std::abs(plane.column_stride) <= std::abs(plane.row_stride);
  length_ = by_rows_ ? plane.size.width : plane.size.height;
  lines_ = by_rows_ ? plane.size.height : plane.size.width;
  if (length_ == 0) lines_ = 0;
  line_stride_ = by_rows_ ? plane.row_stride : plane.column_stride;
  step_ = by_rows_ ? plane.column_stride : plane.row_stride;
  element_size_ = size_of(plane.dtype);
  data_ = plane.data;
  changes_.reserve(length_ + 1);
  const Index bytes = length_ * element_size_;
  copies_.reserve(2 * bytes + 1);
  std::memset(&copies_[bytes], 0, bytes);
  current_ = &copies_[bytes];
}

// The line before it stays readable.
const char* ChangeFinder::packed(Index line) {
  const char* first = data_ + line * line_stride_;
  if (step_ == element_size_) return first;
  char* copy = &copies_[line % 2 * length_ * element_size_];
  if (element_size_ == 1) copy_strided<std::uint8_t>(first, step_, length_, copy);
  if (element_size_ == 2) copy_strided<std::uint16_t>(first, step_, length_, copy);
  if (element_size_ == 4) copy_strided<std::uint32_t>(first, step_, length_, copy);
  if (element_size_ == 8) copy_strided<std::uint64_t>(first, step_, length_, copy);
  return copy;
}

std::span<const std::int32_t> ChangeFinder::changes_in(Index line) {
  budget_.spend(length_ / 16);
  const auto differences = kernels<MaskKernels>().differences;
  const char* above = current_;
  current_ = packed(line);
  std::int32_t* const list = changes_.data();
  if (by_rows_) return {list, list + differences(current_, above, length_, element_size_, list)};
  // A column is compared with itself, one element on.
  const Index count =
      differences(current_ + element_size_, current_, length_ - 1, element_size_, list + 1);
  for (Index k = 1; k <= count; ++k) ++list[k];
  list[0] = 0;
  const bool starts_at_zero = std::count(current_, current_ + element_size_, 0) == element_size_;
  return {starts_at_zero ? list + 1 : list, list + 1 + count};
}

}  // namespace npuops
