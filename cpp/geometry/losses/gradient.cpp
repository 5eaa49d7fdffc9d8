// Each set's gradient is a pass of its own, in which one task sums all the pairs of a few rows. So
// nothing is stored for a pair, and the order of each sum is fixed.
#include <algorithm>

#include "geometry/losses/chain_rule.hpp"
#include "geometry/losses/corner_derivatives.hpp"
#include "geometry/losses/gradient_arrays.hpp"
#include "geometry/shapes/pairing.hpp"
#include "npuops/overlap.hpp"
#include "runtime/arithmetic.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

constexpr Index kRowsATask = 64;

struct Sums {
  double fields[kGradientFields][kRowsATask] = {};

  Shapes shapes() { return {&fields[0][0], kRowsATask}; }
};

// One set's view of the pairs.
struct Pass {
  const Boxes& own;
  const Boxes& other;
  bool own_is_first;
  Measure measure;  // with `own` as its first shape
  FloatInput weights;
  FloatOutput out;
};

void by_matrix_rows(const Pass& pass) {
  ShapeSet own(common_kind(pass.own, pass.other));
  ShapeSet other(own.kind());
  own.assign(pass.own, all_rows(pass.own));
  other.assign(pass.other, all_rows(pass.other));
  Broadcast batches(batch_axes(pass.own), batch_axes(pass.other));
  const Index repeats = batches.group_by_a();
  const Index rows = pass.own.axes().back();
  const Index columns = pass.other.axes().back();
  const Index row_stride = pass.own_is_first ? columns : 1;
  const Index column_stride = pass.own_is_first ? 1 : rows;
  const Index down = divide_up(rows, kRowsATask);

  const auto run_task = [&](Index batch, Index i) {
    const Index height = std::min(kRowsATask, rows - i);
    Sums sums;
    InterruptBudget budget;
    for (Index repeat = 0; repeat < repeats; ++repeat) {
      const Broadcast::Place place = batches[batch * repeats + repeat];
      for (Index j = 0; j < columns; j += kMaxTileSide) {
        const MatrixTile tile{
            .first_a = batch * rows + i,
            .rows = height,
            .first_b = place.b * columns + j,
            .columns = std::min(kMaxTileSide, columns - j),
            .first_cell = place.out * rows * columns + i * row_stride + j * column_stride,
            .row_stride = row_stride,
            .column_stride = column_stride};
        own.kernels().gradient_tile(own.shapes(), other.shapes(), tile, pass.measure, pass.weights,
                                    sums.shapes());
        budget.spend(tile.rows * tile.columns);
      }
    }
    write_gradients(pass.own, batch * rows + i, height, sums.shapes(), pass.out);
  };
  const double nanoseconds = nanoseconds_for(pass.weights.size, 2 * work::kCell);
  parallel_for(pass.own.count / rows * down, nanoseconds, [&](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) run_task(task / down, task % down * kRowsATask);
  });
}

void by_aligned_rows(const Pass& pass) {
  Broadcast pairs(pass.own.axes(), pass.other.axes());
  const Index repeats = pairs.group_by_a();
  const double nanoseconds = nanoseconds_for(repeats, 2 * work::kGeometry);
  parallel_blocks(pass.own.count, kRowsATask, nanoseconds, [&](Index first, Index last) {
    PairBlock block(pass.own, pass.other, pairs);
    Sums sums;
    Sums parts;
    for (Index begin = first * repeats; begin < last * repeats; begin += kRowsATask) {
      const Index count = std::min(kRowsATask, last * repeats - begin);
      double weights[kRowsATask] = {};
      for (Index k = 0; k < count; ++k) weights[k] = get(pass.weights, pairs[begin + k].out);
      block.assign(begin, begin + count);
      block.first.kernels().gradient_aligned(block.first.shapes(), block.second.shapes(), count,
                                             pass.measure, weights,
                                             (repeats == 1 ? sums : parts).shapes());
      for (Index k = 0; repeats > 1 && k < count; ++k) {
        const Index row = (begin + k) / repeats - first;
        for (int f = 0; f < kGradientFields; ++f) sums.fields[f][row] += parts.fields[f][k];
      }
    }
    write_gradients(pass.own, first, last - first, sums.shapes(), pass.out);
  });
}

// The derivatives of a measure by the shared area, and by the first shape's own.
std::array<double, 2> measure_slopes(Measure measure, double shared, double own, double other) {
  if (measure == Measure::Intersection) return {1, 0};
  if (measure == Measure::OverUnion) {
    const double united = own + other - shared;
    return {(own + other) / united / united, -shared / united / united};
  }
  const bool by_smaller = measure == Measure::OverSmaller;
  if (by_smaller && own == other) return {1 / own, -0.5 * shared / own / own};
  const bool by_own = by_smaller ? own < other : measure == Measure::OverFirst;
  return {1 / (by_own ? own : other), by_own ? -shared / own / own : 0};
}

void by_polygon_rows(const Pass& pass, bool aligned) {
  ShapeSet own(ShapeKind::Indirect);
  ShapeSet other(ShapeKind::Indirect);
  own.assign(pass.own, all_rows(pass.own));
  other.assign(pass.other, all_rows(pass.other));
  Broadcast pairs = pass.own_is_first ? pairs_of(pass.own, pass.other, aligned)
                                      : pairs_of(pass.other, pass.own, aligned, true);
  const Index repeats = pairs.group_by_a();
  const double nanoseconds =
      nanoseconds_for(pairs.count() * pair_cost(pass.own, pass.other), 2 * work::kGeometry);
  parallel_for(pass.own.count, nanoseconds, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      CornerDerivatives derivatives(pass.own, row, own.origin(row));
      for (Index k = row * repeats; k < (row + 1) * repeats; ++k) {
        const Broadcast::Place place = pairs[k];
        const double weight = get(pass.weights, place.out);
        Row list[1 + kListSlack] = {static_cast<Row>(place.b)};
        double shared[kListSlack] = {};
        if (weight != 0)
          own.kernels().overlap_listed(own.shapes(), row, other.shapes(), list, 1,
                                       Measure::Intersection, shared);
        if (shared[0] == 0) continue;
        const auto [by_shared, by_size] = measure_slopes(
            pass.measure, shared[0], own.stored_size(row), other.stored_size(place.b));
        derivatives.add_slopes(other, place.b, weight * by_shared, weight * by_size);
      }
      derivatives.write(pass.out);
    }
  });
}

}  // namespace

void overlap_gradients(const Boxes& a, const Boxes& b, FloatInput weights, Gradients out,
                       OverlapOptions options) {
  check_size("weights", weights.size, overlap_count(a.axes(), b.axes(), options.aligned));
  const ShapeKind kind = common_kind(a, b);
  const Measure measure = measure_of(options.mode);
  const Pass passes[] = {{a, b, true, measure, weights, out.by_a},
                         {b, a, false, exchanged(measure), weights, out.by_b}};
  for (const Pass& pass : passes) {
    validate(pass.own);
    check_gradient_size(pass.own, pass.out);
  }
  for (const Pass& pass : passes) {
    if (pass.out.size == 0) continue;
    if (kind == ShapeKind::Indirect) {
      by_polygon_rows(pass, options.aligned);
    } else {
      (options.aligned ? by_aligned_rows : by_matrix_rows)(pass);
    }
  }
  mark_bad_gradients(a, b, options.aligned, &weights, out);
}

}  // namespace npuops
