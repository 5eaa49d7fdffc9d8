// One mask from several of one image size.
#pragma once

#include <span>

#include "geometry/kernels/table.hpp"
#include "geometry/masks/builder.hpp"

namespace npuops {

// Its memory serves one group after another.
class MaskUniter {
 public:
  // Of masks[row] for each row of the group, which is not empty.
  Mask unite(std::span<const Mask> masks, std::span<const Row> group);

 private:
  // A group's masks mostly overlap, so most runs only lengthen the latest one of their column, and
  // few are left to sort. A column without a run has 0 for both.
  std::vector<std::int32_t> tops_, bottoms_;
  RunUnion runs_;
};

}  // namespace npuops
