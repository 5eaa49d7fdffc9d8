// Borrowed views of the caller's memory, which must outlive the call that reads them.
// Throughout the library a bad argument is a std::invalid_argument that names it.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <span>
#include <type_traits>

#ifdef NPUOPS_SHARED
#define NPUOPS_API __attribute__((visibility("default")))
#else
#define NPUOPS_API
#endif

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
inline constexpr Index kMaxElements = Index{1} << 53;  // so that a double holds any count

constexpr int size_of(DType dtype) {
  constexpr int kSizes[kDTypeCount] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8};
  return kSizes[static_cast<int>(dtype)];
}

template <class T>
  requires std::is_arithmetic_v<T> && (sizeof(T) <= 8)
constexpr DType dtype_of() {
  if (std::is_same_v<T, bool>) return DType::Bool;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DType::Float32 : DType::Float64;
  constexpr DType kSigned[] = {DType::Int8, DType::Int16, DType::Int32, DType::Int32, DType::Int64};
  return static_cast<DType>(static_cast<int>(kSigned[sizeof(T) / 2]) + std::is_unsigned_v<T>);
}

// A vector, an array or a span of T.
template <class Range, class T>
concept RangeOf =
    std::is_same_v<std::remove_cvref_t<decltype(*std::data(std::declval<Range&>()))>, T>;

template <class Range, class T>
concept WritableRangeOf = std::is_same_v<decltype(std::data(std::declval<Range&>())), T*>;

// A strided array, as NumPy lays it out. The data need not be aligned.
class NPUOPS_API ArrayView {
 public:
  // Steps are in bytes and may be negative or zero. Without them the array is C-contiguous.
  ArrayView(const void* first, DType type, std::span<const Index> extents,
            std::span<const Index> steps = {}, bool swapped = false);

  // C-contiguous values, which must fill the shape.
  template <class Range>
  ArrayView(const Range& values, std::initializer_list<Index> extents)
      : ArrayView(std::data(values), dtype_of<std::remove_cvref_t<decltype(values[0])>>(),
                  {extents.begin(), extents.size()}) {
    check_fills(std::size(values));
  }

  const void* const data;
  const DType dtype;
  const bool byte_swapped;
  const int rank;
  const Index size;
  Index shape[kMaxRank];
  Index strides[kMaxRank];

 private:
  void check_fills(std::size_t values) const;
};

// Contiguous floats or doubles to read.
struct FloatInput {
  template <class Range>
    requires RangeOf<Range, float> || RangeOf<Range, double>
  FloatInput(const Range& values)
      : data(std::data(values)), size(std::ssize(values)), wide(RangeOf<Range, double>) {}

  const void* data;
  Index size;
  bool wide;  // doubles
};

// Contiguous floats or doubles to write. Where a result is optional, {} leaves it out.
struct FloatOutput {
  FloatOutput() = default;
  template <class Range>
    requires WritableRangeOf<Range, float> || WritableRangeOf<Range, double>
  FloatOutput(Range&& values)  // NOLINT(bugprone-forwarding-reference-overload): constrained
      : data(std::data(values)), size(std::ssize(values)), wide(RangeOf<Range, double>) {}

  void* data = nullptr;
  Index size = 0;
  bool wide = false;  // doubles
};

}  // namespace npuops
