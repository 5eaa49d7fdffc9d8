// Borrowed views of strided arrays, as NumPy lays them out.
#pragma once

#include <cstdint>

namespace npuops {

using Index = std::int64_t;

enum class DType : std::uint8_t {
  Bool,
  Int8,
  UInt8,
  Int16,
  UInt16,
  Int32,
  UInt32,
  Int64,
  UInt64,
  Float16,
  BFloat16,
  Float32,
  Float64,
};

inline constexpr int kDTypeCount = 13;
inline constexpr int kMaxRank = 64;

constexpr int size_of(DType dtype) {
  constexpr int kSizes[kDTypeCount] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8};
  return kSizes[static_cast<int>(dtype)];
}

// Strides are in bytes and may be negative or zero. The data need not be aligned.
struct ArrayView {
  const void* data;
  DType dtype;
  bool byte_swapped;
  int rank;
  const Index* shape;
  const Index* strides;
};

// Contiguous, aligned memory for results: doubles when `wide`, else floats.
struct FloatOutput {
  void* data;
  bool wide;
};

}  // namespace npuops
