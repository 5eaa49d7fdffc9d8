#include "reductions/variance.hpp"

#include <algorithm>
#include <cmath>

#include "reductions/flat_axes.hpp"
#include "reductions/reduce.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/work.hpp"

namespace npuops {
namespace {

Moments moments_of(const TileState<double>& state) {
  return {state.field(0), state.field(1), state.field(2)};
}

class VarianceReducer {
 public:
  using Word = double;
  using State = TileState<Word>;
  static constexpr int kFields = 3;

  VarianceReducer(const ArrayView& x, const ReductionPlan& plan, const ReductionKernels& kernels,
                  VarianceOptions options, VarianceOutputs out)
      : x_(x),
        reduced_(x, options.axes),
        plan_(plan),
        kernels_(kernels),
        element_(kernels.of[static_cast<int>(x.dtype)]),
        divisor_(divisor_for(static_cast<double>(plan.reduced), options)),
        root_(options.root),
        out_(out) {}

  bool add(const State& state, Walk::Stop tile, Walk::Stop step, char* buffer) const {
    const MomentsKernel kernel = plan_.by_rows ? element_.moments_rows : element_.moments_columns;
    kernel(plan_.panel(tile, step, buffer), moments_of(state), static_cast<double>(state.count));
    return true;
  }

  void join(const State& state, const State& later, Walk::Stop tile) const {
    kernels_.join_moments(moments_of(state), static_cast<double>(state.count), moments_of(later),
                          static_cast<double>(later.count), tile.extent);
  }

  void finish(const State& state, Walk::Stop tile) const {
    const Moments moments = moments_of(state);
    const Index out_stride = plan_.tiles.cut().index_stride;
    if (!kernels_.finish_moments(moments, tile.extent, divisor_, root_)) {
      const char* first = static_cast<const char*>(x_.data) + tile.offset;
      for (Index lane = 0; lane < tile.extent; ++lane) {
        if (!(moments.squares[lane] < 0)) continue;
        resolve(first + lane * plan_.tiles.cut().stride,
                {moments.mean + lane, moments.mean_rest + lane, moments.squares + lane});
      }
    }
    const auto write = [&](const double* values, FloatOutput out) {
      if (out.data != nullptr)
        kernels_.write_floats(values, tile.extent, out, tile.position, out_stride);
    };
    write(moments.squares, out_.variances);
    write(moments.mean, out_.means);
    write(moments.mean_rest, out_.mean_rests);
  }

 private:
  static constexpr Index kBlock = 64;

  // Calls visit(doubles, count, how many came before) along one output's elements while it says so.
  template <class Visit>
  void read_line(const char* first, Visit visit) const {
    alignas(64) char packed[kBlock * sizeof(double)] = {};
    alignas(64) double values[kBlock];
    InterruptBudget budget;
    for (Index flat = 0; flat < plan_.reduced;) {
      const Run run = reduced_.run_from(flat, kBlock);
      element_.pack({first + reduced_.offset_of(flat), {1, 0}, run, x_.byte_swapped, 0}, packed);
      element_.to_doubles(packed, run.count, values);
      if (!visit(values, run.count, flat)) return;
      flat += run.count;
      budget.spend(run.count);
    }
  }

  // The squares of one output are infinite: an element is, or they overflowed.
  void resolve(const char* first, const Moments& result) const {
    const bool wants_mean = out_.means.data != nullptr;
    *result.squares = kNan;
    if (x_.dtype != DType::Float64 && !wants_mean) return;  // narrower types cannot overflow
    double not_finite = 0;
    read_line(first, [&](const double* values, Index count, Index /*before*/) {
      for (Index k = 0; k < count; ++k) {
        if (!std::isfinite(values[k])) not_finite += values[k];
      }
      return not_finite == 0 || wants_mean;
    });
    *result.mean = not_finite;
    *result.mean_rest = 0;
    if (not_finite == 0) redo_scaled_down(first, result);
  }

  void redo_scaled_down(const char* first, const Moments& result) const {
    constexpr Index kLanes = OneLane::kLanes;
    const MomentsKernel kernel = kernels_.of[static_cast<int>(DType::Float64)].moments_columns;
    double column[kBlock][kLanes] = {};
    OneLane lane;
    const Moments moments = lane.moments();
    read_line(first, [&](const double* values, Index count, Index before) {
      for (Index k = 0; k < count; ++k) column[k][0] = values[k] * kScaleDown;
      kernel({reinterpret_cast<const char*>(column), kLanes, count, sizeof column[0], 0}, moments,
             static_cast<double>(before));
      return true;
    });
    kernels_.finish_moments(moments, 1, divisor_, root_);
    *result.squares = *moments.squares / kScaleDown / (root_ ? 1 : kScaleDown);
    *result.mean = *moments.mean / kScaleDown;
    *result.mean_rest = *moments.mean_rest / kScaleDown;
  }

  const ArrayView& x_;
  FlatAxes reduced_;
  const ReductionPlan& plan_;
  const ReductionKernels& kernels_;
  const ElementKernels& element_;
  double divisor_;
  bool root_;
  VarianceOutputs out_;
};

void fill_with_nan(FloatOutput out, Index count) {
  if (out.data == nullptr) return;
  if (out.wide) {
    std::fill_n(static_cast<double*>(out.data), count, kNan);
  } else {
    std::fill_n(static_cast<float*>(out.data), count, static_cast<float>(kNan));
  }
}

}  // namespace

void write_variance(const ArrayView& x, VarianceOptions options, VarianceOutputs out) {
  const Counts counts = counts_of(x, options.axes);
  check_is_number("correction", options.correction);
  check_size("variances", out.variances.size, counts.outputs);
  if (out.means.data != nullptr) check_size("means", out.means.size, counts.outputs);
  if (x.size == 0) {
    for (const FloatOutput one : {out.variances, out.means, out.mean_rests}) {
      fill_with_nan(one, counts.outputs);
    }
    return;
  }
  const auto& table = kernels<ReductionKernels>();
  ReductionPlan plan(x, options.axes, Order::Free, table.vector_bytes / Index{sizeof(double)},
                     table.of[static_cast<int>(x.dtype)]);
  // The arithmetic on an element takes about as long as reading two more bytes.
  plan.nanoseconds += nanoseconds_for(x.size, 2 * work::kByte);
  VarianceReducer reducer(x, plan, table, options, out);
  reduce(plan, reducer);
}

void variance(const ArrayView& x, FloatOutput variances, VarianceOptions options,
              FloatOutput means) {
  write_variance(x, options, {variances, means, {}});
}

}  // namespace npuops
