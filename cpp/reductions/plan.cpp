#include "reductions/plan.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "runtime/arithmetic.hpp"
#include "runtime/work.hpp"

namespace npuops {
namespace {

constexpr Index kLongAxis = 16;          // long enough to pay for a loop of its own
constexpr Index kRowPanelBytes = 65536;  // of a panel read in place along rows
// Shorter runs are packed together. One that has to be transposed must be shorter still.
constexpr Index kShortRunBytes = 2048;
constexpr Index kShortTransposedBytes = 256;

// Few outputs are split along the reduced axes, into parts that threads can share.
constexpr Index kEnoughTasks = 64;
constexpr Index kLeastPartBytes = 131072;
constexpr Index kLeastPartDepth = 512;  // so that joining parts costs little beside reading them

}  // namespace

Index ahead_of_packed(const char* from, const char* buffer, Index bytes) {
  return static_cast<Index>(std::bit_cast<std::uintptr_t>(from) -
                            std::bit_cast<std::uintptr_t>(buffer)) +
         bytes;
}

void Walk::add(Axis axis) {
  if (axis.extent > 1) axes_[rank_++] = axis;
}

void Walk::reverse(Axis& axis) {
  offset_ += (axis.extent - 1) * axis.stride;
  position_ += (axis.extent - 1) * axis.index_stride;
  axis = {axis.extent, -axis.stride, -axis.index_stride};
}

void Walk::simplify(Index element_size, bool reverse_all) {
  if (rank_ == 0) axes_[rank_++] = {1, 0, 1};
  for (int k = 0; reverse_all && k < rank_; ++k) {
    if (axes_[k].stride < 0) reverse(axes_[k]);
  }
  std::sort(axes_, axes_ + rank_, [](const Axis& a, const Axis& b) {
    return std::pair(std::abs(a.stride), std::abs(a.index_stride)) <
           std::pair(std::abs(b.stride), std::abs(b.index_stride));
  });
  int last = 0;
  for (int k = 1; k < rank_; ++k) {
    Axis& inner = axes_[last];
    if (axes_[k].stride == inner.stride * inner.extent &&
        axes_[k].index_stride == inner.index_stride * inner.extent) {
      inner.extent *= axes_[k].extent;
    } else {
      axes_[++last] = axes_[k];
    }
  }
  rank_ = last + 1;
  // A contiguous axis that runs backwards can be read in place; short ones are packed anyway.
  if (axes_[0].stride == -element_size &&
      (rank_ == 1 || axes_[0].extent * element_size >= kShortRunBytes)) {
    reverse(axes_[0]);
  }
}

void Walk::choose_cut() {
  cut_ = 0;
  for (int k = 1; k < rank_ && axes_[cut_].extent < kLongAxis; ++k) {
    if (axes_[k].extent > axes_[cut_].extent) cut_ = k;
  }
}

Walk Walk::without_cut() const {
  Walk rest = *this;
  std::copy(axes_ + cut_ + 1, axes_ + rank_, rest.axes_ + cut_);
  --rest.rank_;
  rest.choose_cut();
  return rest;
}

void Walk::set_pieces(Index piece, Index shortest) {
  const Index extent = cut().extent;
  piece_ = std::min(piece, extent);
  pieces_ = extent > piece ? divide_up(extent, piece) : 1;
  last_start_ = pieces_ > 1 ? std::min((pieces_ - 1) * piece, extent - shortest) : 0;
  count_ = pieces_;
  for (int k = 0; k < rank_; ++k) count_ *= k == cut_ ? 1 : axes_[k].extent;
}

Walk::Stop Walk::operator[](Index n) const {
  Stop stop{offset_, position_, 0};
  for (int k = 0; k < rank_; ++k) {
    const Axis& axis = axes_[k];
    Index at = n;
    if (k + 1 < rank_) {
      const Index places = k == cut_ ? pieces_ : axis.extent;
      at = n % places;
      n /= places;
    }
    if (k == cut_) {
      const Index end = at + 1 == pieces_ ? axis.extent : std::min((at + 1) * piece_, last_start_);
      at = std::min(at * piece_, last_start_);
      stop.extent = end - at;
    }
    stop.offset += at * axis.stride;
    stop.position += at * axis.index_stride;
  }
  return stop;
}

ReductionPlan::ReductionPlan(const ArrayView& x, AxisSet axes, Order order, Index width,
                             const ElementKernels& kernels)
    : data_(static_cast<const char*>(x.data)),
      size_(size_of(x.dtype)),
      width_(width),
      byte_swapped_(x.byte_swapped),
      kernels_(kernels) {
  const bool ordered = order == Order::Kept;
  Index outputs = 1;
  for (int k = x.rank - 1; k >= 0; --k) {
    if ((axes >> k & 1) != 0) {
      steps.add({x.shape[k], x.strides[k], ordered ? reduced : 0});
      reduced *= x.shape[k];
    } else {
      tiles.add({x.shape[k], x.strides[k], outputs});
      outputs *= x.shape[k];
    }
  }
  tiles.simplify(size_, true);
  steps.simplify(size_, !ordered);
  tiles.choose_cut();
  steps.choose_cut();
  if (!join_short_runs()) choose_kernel();
  choose_pieces();

  const Index bytes = outputs * reduced * size_;
  // An output along a row costs more than one down a column, as it ends by folding a vector.
  nanoseconds = nanoseconds_for(bytes, work::kByte) +
                nanoseconds_for(outputs * reduced, packed_ ? work::kElement : 0) +
                nanoseconds_for(outputs, by_rows ? work::kRow : work::kCell);
  if (steps.count() > 1) {
    parts = std::max<Index>(
        1, std::min({kEnoughTasks / tiles.count(), steps.count(),
                     bytes / tiles.count() / kLeastPartBytes, reduced / kLeastPartDepth}));
  }
}

// With one output and only short runs, such as the rows of a cropped image, a kernel call a run
// would cost more than the run. Many are packed into one long row instead.
bool ReductionPlan::join_short_runs() {
  const Axis run = steps.cut();
  const Index run_bytes = run.extent * size_;
  if (tiles.cut().extent > 1 || steps.rank() == 1 || run_bytes >= kShortRunBytes) return false;
  const Walk rest = steps.without_cut();
  const bool needs_transposing = run.index_stride > rest.cut().index_stride;
  if (needs_transposing && run_bytes >= kShortTransposedBytes) return false;
  if (run.extent * rest.cut().extent < width_) return false;
  run_ = run;
  steps = rest;
  packed_ = by_rows = true;
  return true;
}

// Reading in place beats packing. The row kernel folds a vector for each output, so it needs deep
// rows; the column kernel needs a vector of outputs.
void ReductionPlan::choose_kernel() {
  const Axis lane = tiles.cut();
  const Axis depth = steps.cut();
  const bool deep = depth.extent >= std::max(width_, kLongAxis);
  const bool wide = lane.extent >= width_;
  const bool rows_in_place = !byte_swapped_ && depth.stride == size_ && depth.extent >= width_;
  const bool columns_in_place = !byte_swapped_ && lane.stride == size_ && wide;
  if (rows_in_place && (deep || !wide)) {
    by_rows = true;
  } else if (!columns_in_place) {
    const bool few_lanes = lane.extent < kLongAxis || !wide;
    const bool depth_is_nearer = std::abs(depth.stride) < lane.stride;
    packed_ = true;
    by_rows = deep && (few_lanes || depth_is_nearer);
  }
}

// A panel fills the buffer, or if it is read in place, a stretch that stays in cache.
void ReductionPlan::choose_pieces() {
  const Index room = (packed_ ? kPackBytes : kRowPanelBytes) / size_;
  const Index lanes = tiles.cut().extent;
  if (run_.extent > 1) {
    steps.set_pieces(room / run_.extent, divide_up(width_, run_.extent));
    tiles.set_pieces(1, 1);
  } else if (by_rows) {
    // Interleaved lanes are packed together, so that each cache line is fetched once.
    const bool interleaved = packed_ && tiles.cut().stride < std::abs(steps.cut().stride);
    const Index together = interleaved ? std::min(lanes, room / (2 * width_)) : 1;
    steps.set_pieces(std::max(room / together / kMaxVectorLanes * kMaxVectorLanes, 2 * width_),
                     width_);
    tiles.set_pieces(std::min(room / steps.piece(), kMaxPanelLanes), 1);
  } else {
    // As many steps as fit beside all the lanes; then the lanes in pieces of equal width.
    const Index fitting = std::clamp(room / std::max(lanes, width_), kLongAxis, kMaxColumnDepth);
    steps.set_pieces(packed_ ? fitting : kMaxColumnDepth, 1);
    const Index most =
        packed_ ? std::min(room / steps.piece() / width_ * width_, kMaxPanelLanes) : kMaxPanelLanes;
    const Index even =
        lanes > most ? round_up(divide_up(lanes, divide_up(lanes, most)), width_) : most;
    tiles.set_pieces(even, packed_ ? 1 : width_);
  }
}

// The axis with the larger index stride goes outside, so that a packed row is in the order of its
// indices.
std::pair<Axis, Axis> ReductionPlan::joined_axes(Walk::Stop step) const {
  const Axis piece{step.extent, steps.cut().stride, steps.cut().index_stride};
  return run_.index_stride > piece.index_stride ? std::pair(run_, piece) : std::pair(piece, run_);
}

Panel ReductionPlan::panel(Walk::Stop tile, Walk::Stop step, char* buffer) const {
  const char* from = data_ + tile.offset + step.offset;
  const Run lanes{tile.extent, tiles.cut().stride};
  const Run depth{step.extent, steps.cut().stride};
  if (!packed_ && by_rows) return {from, lanes.count, depth.count, lanes.stride, kRowPrefetchBytes};
  if (!packed_) return {from, lanes.count, depth.count, depth.stride, kRowsAPass * depth.stride};

  const Index ahead = ahead_of_packed(from, buffer, lanes.count * depth_of(step) * size_);
  if (run_.extent > 1) {
    const auto [outer, inner] = joined_axes(step);
    kernels_.pack({from,
                   {outer.extent, outer.stride},
                   {inner.extent, inner.stride},
                   byte_swapped_,
                   inner.extent},
                  buffer);
    return {buffer, 1, depth_of(step), 0, ahead};
  }
  if (by_rows) {
    kernels_.pack({from, lanes, depth, byte_swapped_, depth.count}, buffer);
    return {buffer, lanes.count, depth.count, depth.count * size_, ahead};
  }
  const Index pitch = std::max(lanes.count, width_);
  if (pitch > lanes.count) std::memset(buffer, 0, depth.count * pitch * size_);
  kernels_.pack({from, depth, lanes, byte_swapped_, pitch}, buffer);
  return {buffer, pitch, depth.count, pitch * size_, ahead};
}

}  // namespace npuops
