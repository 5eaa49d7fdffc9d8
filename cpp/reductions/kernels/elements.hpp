// The C++ type behind each DType.
#pragma once

#include "reductions/kernels/table.hpp"
#include "simd/simd.hpp"

namespace npuops::NPUOPS_TARGET {

// Calls fill.operator()<T>(kernels of T) for every element type T.
template <class Table, class Fill>
void for_each_element(Table& table, Fill fill) {
  const auto visit = [&]<class T>(DType dtype, As<T> /*type*/) {
    fill.template operator()<T>(table.of[static_cast<int>(dtype)]);
  };
  visit(DType::Bool, As<Bool>{});
  visit(DType::Int8, As<std::int8_t>{});
  visit(DType::UInt8, As<std::uint8_t>{});
  visit(DType::Int16, As<std::int16_t>{});
  visit(DType::UInt16, As<std::uint16_t>{});
  visit(DType::Int32, As<std::int32_t>{});
  visit(DType::UInt32, As<std::uint32_t>{});
  visit(DType::Int64, As<std::int64_t>{});
  visit(DType::UInt64, As<std::uint64_t>{});
  visit(DType::Float16, As<Float16>{});
  visit(DType::BFloat16, As<BFloat16>{});
  visit(DType::Float32, As<float>{});
  visit(DType::Float64, As<double>{});
}

// The unsigned integer as wide as T.
template <class T>
using Word = std::conditional_t<
    sizeof(T) == 1, std::uint8_t,
    std::conditional_t<sizeof(T) == 2, std::uint16_t,
                       std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>>;

// A column kernel covers its lanes with whole vectors, the last of which overlaps the one before.
// That one accumulates in a slot of its own; this moves it to where its lanes belong.
template <class T>
NPUOPS_INLINE void settle_last_vector(T* slots, Index lanes) {
  constexpr Index kWidth = kLanes<T>;
  store(slots + lanes - kWidth, load<Vector<T>>(slots + (lanes - 1) / kWidth * kWidth));
}

}  // namespace npuops::NPUOPS_TARGET
