#include "npuops/array.hpp"

#include <algorithm>

#include "runtime/checks.hpp"

namespace npuops {

ArrayView::ArrayView(const void* first, DType type, std::span<const Index> extents,
                     std::span<const Index> steps, bool swapped)
    : data(first),
      dtype(type),
      byte_swapped(swapped),
      rank(static_cast<int>(extents.size())),
      size(checked_count("the array", extents, kMaxElements)) {
  check_choice("dtype", dtype, DType::Float64);
  if (data == nullptr && size > 0) fail("the array has elements, but its data is null.");
  if (!steps.empty()) check_size("strides", std::ssize(steps), rank);
  std::copy(extents.begin(), extents.end(), shape);
  Index contiguous = size_of(dtype);
  for (int k = rank - 1; k >= 0; --k) {
    strides[k] = steps.empty() ? contiguous : steps[k];
    if (size > 0) contiguous *= shape[k];
  }
}

void ArrayView::check_fills(std::size_t values) const {
  check_size("the array", static_cast<Index>(values), size);
}

}  // namespace npuops
