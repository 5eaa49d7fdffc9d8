// Cuts a reduction over any axes and strides into panels that a kernel takes.
#pragma once

#include <utility>

#include "reductions/kernels/table.hpp"

namespace npuops {

inline constexpr Index kPackBytes = 16384;  // half of the smallest first-level cache

// Panel::ahead for `bytes` that were packed from `from`: while a kernel works on the buffer, it
// fetches the memory that follows them.
Index ahead_of_packed(const char* from, const char* buffer, Index bytes);

// Whether a reduction needs each element's flat index, or may take the elements in any order.
enum class Order : std::uint8_t { Kept, Free };

struct Axis {
  Index extent;
  Index stride;        // in the input, in bytes
  Index index_stride;  // of the output position (a kept axis) or of the flat index (a reduced one)
};

// The places of a nest of axes in memory order, with one axis taken a piece at a time.
class Walk {
 public:
  struct Stop {
    Index offset;    // bytes
    Index position;  // the sum of index strides
    Index extent;    // of this piece of the cut axis
  };

  void add(Axis axis);
  // Sorts the axes by stride and fuses neighbours. Reverses axes that run backwards in memory:
  // all of them, or only one that is contiguous.
  void simplify(Index element_size, bool reverse_all);
  // Cuts the axis that is nearest in memory among those long enough to be worth a loop.
  void choose_cut();
  Walk without_cut() const;
  // No piece is longer than `piece`, or shorter than `shortest` unless the axis is.
  void set_pieces(Index piece, Index shortest);

  int rank() const { return rank_; }
  const Axis& cut() const { return axes_[cut_]; }
  Index piece() const { return piece_; }
  Index count() const { return count_; }
  Stop operator[](Index n) const;

 private:
  void reverse(Axis& axis);

  Axis axes_[kMaxRank];  // nearest in memory first
  int rank_ = 0;
  int cut_ = 0;
  Index offset_ = 0, position_ = 0;
  Index piece_ = 1, pieces_ = 1, last_start_ = 0, count_ = 1;
};

// A tile is a run of outputs, one a lane. Each takes the same steps, and a step is one panel. The
// steps are shared among `parts` tasks. All of this depends on the layout alone, never on threads.
class ReductionPlan {
 public:
  // The kernels read `width` elements at a time. No axis may be empty.
  ReductionPlan(const ArrayView& x, AxisSet axes, Order order, Index width,
                const ElementKernels& kernels);

  // The panel of a tile's step: in place, or packed into `buffer`, which holds kPackBytes. A panel
  // narrower than a vector is padded with lanes of zeros.
  Panel panel(Walk::Stop tile, Walk::Stop step, char* buffer) const;
  // The elements that a step adds to each lane.
  Index depth_of(Walk::Stop step) const { return step.extent * run_.extent; }
  // The flat index of the element at this depth of a step's panel.
  Index index_at(Walk::Stop step, Index depth) const {
    if (run_.extent == 1) return step.position + depth * steps.cut().index_stride;
    const auto [outer, inner] = joined_axes(step);
    return step.position + depth / inner.extent * outer.index_stride +
           depth % inner.extent * inner.index_stride;
  }
  bool depth_is_index(Walk::Stop step) const {
    return run_.extent == 1 && step.position == 0 && steps.cut().index_stride == 1;
  }
  bool indices_rise() const { return steps.cut().index_stride >= 0; }

  Walk tiles;
  Walk steps;
  Index reduced = 1;  // elements an output
  Index parts = 1;
  bool by_rows = false;
  double nanoseconds = 0;

 private:
  bool join_short_runs();
  void choose_kernel();
  void choose_pieces();
  std::pair<Axis, Axis> joined_axes(Walk::Stop step) const;

  const char* data_;
  Index size_;
  Index width_;
  bool byte_swapped_;
  bool packed_ = false;
  Axis run_{1, 0, 0};  // a short reduced axis that is packed into one row with the cut one
  const ElementKernels& kernels_;
};

}  // namespace npuops
