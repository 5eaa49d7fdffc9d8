#include <algorithm>
#include <atomic>
#include <cstring>
#include <string>

#include "npuops/reductions.hpp"
#include "reductions/flat_axes.hpp"
#include "reductions/reduce.hpp"
#include "runtime/dispatch.hpp"

namespace npuops {
namespace {

class ExtremumReducer {
 public:
  using Word = Index;
  using State = TileState<Word>;
  static constexpr int kFields = 2;

  ExtremumReducer(const ArrayView& x, const ReductionPlan& plan, const ElementKernels& kernels,
                  ExtremumOptions which, Index* out, void* values)
      : x_(x),
        reduced_(x, which.axes),
        plan_(plan),
        kernel_(plan.by_rows ? kernels.extremum_rows : kernels.extremum_columns),
        which_(which),
        out_(out),
        values_(values),
        stops_early_(!which.last && plan.tiles.cut().extent == 1 && plan.steps.rank() == 1 &&
                     plan.indices_rise()) {}

  bool add(State& state, Walk::Stop tile, Walk::Stop step, char* buffer) {
    if (stops_early_ && step.position > unbeatable_at_) return false;
    const Panel panel = plan_.panel(tile, step, buffer);
    const ExtremumOptions in_memory{.largest = which_.largest,
                                    .last = which_.last == plan_.indices_rise()};
    if (plan_.steps.count() == 1) {
      // A padded panel has more lanes than the output has room for.
      if (plan_.tiles.cut().index_stride == 1 && panel.lanes == tile.extent)
        state.words = out_ + tile.position;
      kernel_(panel, in_memory, state.field(kIndex), nullptr);
      to_indices(state.field(kIndex), tile, step);
      return true;
    }
    alignas(64) Word words[kFields * kMaxPanelLanes];
    const State found = state.count == 0 ? state : State{words, kMaxPanelLanes, 1};
    kernel_(panel, in_memory, found.field(kIndex), found.field(kKey));
    to_indices(found.field(kIndex), tile, step);
    join(state, found, tile);
    if (stops_early_ && *state.field(kKey) == kUnbeatable) unbeatable_at_ = *state.field(kIndex);
    return true;
  }

  // Spares the threads when the answer lies at the very start, as a mask's first True often does.
  bool settle_by_first_step() {
    if (!stops_early_ || plan_.parts == 1) return false;
    alignas(64) char buffer[kPackBytes];
    Word words[kFields * kMaxVectorLanes];
    State state{words, kMaxVectorLanes, 0};
    add(state, plan_.tiles[0], plan_.steps[0], buffer);
    finish(state, plan_.tiles[0]);
    // In a transposed array, a step also holds indices beyond the start of the next.
    return unbeatable_at_ < plan_.steps[1].position;
  }

  void join(const State& state, const State& other, Walk::Stop tile) const {
    if (other.count == 0) return;
    Index* indices = state.field(kIndex);
    Index* best_keys = state.field(kKey);
    const bool last = which_.last;
    for (Index lane = 0; lane < tile.extent; ++lane) {
      const Index index = other.field(kIndex)[lane];
      const Index key = other.field(kKey)[lane];
      const bool wins =
          (key > best_keys[lane]) | ((key == best_keys[lane]) & ((index > indices[lane]) == last));
      indices[lane] += (index - indices[lane]) & -Index{wins};
      best_keys[lane] = std::max(key, best_keys[lane]);
    }
  }

  void finish(const State& state, Walk::Stop tile) const {
    const Index* indices = state.field(kIndex);
    const Index out_stride = plan_.tiles.cut().index_stride;
    Index* out = out_ + tile.position;
    if (out_stride == 1) {
      if (indices != out) std::copy_n(indices, tile.extent, out);
    } else {
      for (Index lane = 0; lane < tile.extent; ++lane) out[lane * out_stride] = indices[lane];
    }
    if (values_ == nullptr) return;
    const int size = size_of(x_.dtype);
    if (size == 1) take_values<1>(indices, tile);
    if (size == 2) take_values<2>(indices, tile);
    if (size == 4) take_values<4>(indices, tile);
    if (size == 8) take_values<8>(indices, tile);
  }

 private:
  static constexpr int kIndex = 0;
  static constexpr int kKey = 1;

  // Copies the winners while they are in cache, so that -0.0 and NaN keep their bits.
  template <int kSize>
  void take_values(const Index* indices, Walk::Stop tile) const {
    const Axis lanes = plan_.tiles.cut();
    const char* from = static_cast<const char*>(x_.data) + tile.offset;
    char* to = static_cast<char*>(values_) + tile.position * kSize;
    reduced_.with_offsets([&](auto offset_of) {
      for (Index lane = 0; lane < tile.extent; ++lane) {
        std::memcpy(to + lane * lanes.index_stride * kSize,
                    from + lane * lanes.stride + offset_of(indices[lane]), kSize);
      }
    });
    for (Index lane = 0; x_.byte_swapped && lane < tile.extent; ++lane) {
      std::reverse(to + lane * lanes.index_stride * kSize,
                   to + (lane * lanes.index_stride + 1) * kSize);
    }
  }

  void to_indices(Index* depths, Walk::Stop tile, Walk::Stop step) const {
    if (plan_.depth_is_index(step)) return;
    for (Index lane = 0; lane < tile.extent; ++lane) {
      depths[lane] = plan_.index_at(step, depths[lane]);
    }
  }

  const ArrayView& x_;
  FlatAxes reduced_;
  const ReductionPlan& plan_;
  ExtremumKernel kernel_;
  ExtremumOptions which_;
  Index* out_;
  void* values_;
  // A lone search for the first extreme can end at a NaN, a True or the largest integer.
  bool stops_early_;
  std::atomic<Index> unbeatable_at_{INT64_MAX};
};

}  // namespace

void arg_extremum(const ArrayView& x, std::span<Index> indices, ExtremumOptions options,
                  std::span<std::byte> values) {
  const Counts counts = counts_of(x, options.axes);
  if (counts.reduced == 0) {
    fail(std::string("x has no elements along the reduced axis; attempt to get ") +
         (options.largest ? "argmax" : "argmin") + " of an empty sequence.");
  }
  check_size("indices", std::ssize(indices), counts.outputs);
  if (!values.empty()) check_size("values", std::ssize(values), counts.outputs * size_of(x.dtype));
  if (counts.outputs == 0) return;
  const auto& table = kernels<ReductionKernels>();
  const ElementKernels& element = table.of[static_cast<int>(x.dtype)];
  const ReductionPlan plan(x, options.axes, Order::Kept, table.vector_bytes / size_of(x.dtype),
                           element);
  ExtremumReducer reducer(x, plan, element, options, indices.data(),
                          values.empty() ? nullptr : values.data());
  if (x.dtype != DType::Bool || !reducer.settle_by_first_step()) reduce(plan, reducer);
}

}  // namespace npuops
