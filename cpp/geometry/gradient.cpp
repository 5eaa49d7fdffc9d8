// Each set's gradient is a pass of its own, in which one task sums all the pairs of a few rows. So
// nothing is stored for a pair, and the order of each sum is fixed.
#include <algorithm>

#include "geometry/chain_rule.hpp"
#include "geometry/pairing.hpp"
#include "npuops/overlap.hpp"
#include "runtime/arithmetic.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

// Times from bench_overlap; parallel_for decides by them whether threads pay.
constexpr double kMatrixCellNanoseconds = 3;
constexpr double kAlignedPairNanoseconds = 40;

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
  const double nanoseconds = nanoseconds_for(pass.weights.size, kMatrixCellNanoseconds);
  parallel_for(pass.own.count / rows * down, nanoseconds, [&](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) run_task(task / down, task % down * kRowsATask);
  });
}

void by_aligned_rows(const Pass& pass) {
  Broadcast pairs(pass.own.axes(), pass.other.axes());
  const Index repeats = pairs.group_by_a();
  const double nanoseconds = nanoseconds_for(repeats, kAlignedPairNanoseconds);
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

}  // namespace

void overlap_gradients(const Boxes& a, const Boxes& b, FloatInput weights, Gradients out,
                       OverlapOptions options) {
  check_size("weights", weights.size, overlap_count(a.axes(), b.axes(), options.aligned));
  const Measure measure = measure_of(options.mode);
  const Pass passes[] = {{a, b, true, measure, weights, out.by_a},
                         {b, a, false, exchanged(measure), weights, out.by_b}};
  for (const Pass& pass : passes) {
    if (common_kind(a, b) == ShapeKind::Polygon) fail("polygons have no gradient here.");
    validate(pass.own);
    if (pass.out.data == nullptr) continue;
    check_size("a gradient", pass.out.size, pass.own.count * info_of(pass.own.format).columns);
  }
  for (const Pass& pass : passes) {
    if (pass.out.size > 0) (options.aligned ? by_aligned_rows : by_matrix_rows)(pass);
  }
}

}  // namespace npuops
