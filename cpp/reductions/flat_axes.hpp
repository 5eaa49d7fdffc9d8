// Finds single elements of a reduction's input by their output and flat index.
#pragma once

#include <algorithm>
#include <string>

#include "reductions/kernels/table.hpp"
#include "runtime/checks.hpp"

namespace npuops {

struct Counts {
  Index outputs = 1;
  Index reduced = 1;  // elements an output
};

inline Counts counts_of(const ArrayView& x, AxisSet axes) {
  if (axes != kAllAxes && x.rank < kMaxRank && axes >> x.rank != 0) {
    fail("axes names an axis that x lacks; expected axes below " + std::to_string(x.rank) + ".");
  }
  Counts counts;
  for (int k = 0; k < x.rank; ++k) {
    ((axes >> k & 1) != 0 ? counts.reduced : counts.outputs) *= x.shape[k];
  }
  return counts;
}

// Some axes of an array, counted through in C order. None may be empty.
class FlatAxes {
 public:
  FlatAxes(const ArrayView& x, AxisSet axes) {
    for (int k = x.rank - 1; k >= 0; --k) {
      if ((axes >> k & 1) != 0 && x.shape[k] > 1) runs_[rank_++] = {x.shape[k], x.strides[k]};
    }
    if (rank_ == 0) runs_[rank_++] = {1, 0};
  }

  Index offset_of(Index flat) const {
    Index offset = 0;
    for (int k = 0; k + 1 < rank_; ++k) {
      offset += flat % runs_[k].count * runs_[k].stride;
      flat /= runs_[k].count;
    }
    return offset + flat * runs_[rank_ - 1].stride;
  }

  // Calls loop(function), where the function is `offset_of`, as a plain product if it can be.
  template <class Loop>
  void with_offsets(Loop loop) const {
    if (rank_ == 1) return loop([stride = runs_[0].stride](Index flat) { return flat * stride; });
    loop([this](Index flat) { return offset_of(flat); });
  }

  // The evenly spaced elements from `flat` on, at most `limit` of them.
  Run run_from(Index flat, Index limit) const {
    return {std::min(limit, runs_[0].count - flat % runs_[0].count), runs_[0].stride};
  }

 private:
  Run runs_[kMaxRank];  // innermost first
  int rank_ = 0;
};

}  // namespace npuops
