#include "npuops/overlap.hpp"

#include <algorithm>

#include "geometry/masks/image_sizes.hpp"
#include "geometry/shapes/bad_pairs.hpp"
#include "geometry/shapes/pairing.hpp"
#include "runtime/arithmetic.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

constexpr Index kCellsATile = 1 << 15;  // its results stay in the second-level cache
constexpr Index kLeastTileRows = 16;    // which share the work on the columns' bounds

void overlap_matrices(const Boxes& a, const Boxes& b, Measure measure, FloatOutput out) {
  ShapeSet first(common_kind(a, b));
  ShapeSet second(first.kind());
  if (!first.assign(a, all_rows(a))) validate(a);
  if (!second.assign(b, all_rows(b))) validate(b);
  if (out.size == 0) return;

  const Broadcast batches(batch_axes(a), batch_axes(b));
  const Index rows = a.axes().back();
  const Index columns = b.axes().back();
  const Index cost = pair_cost(a, b);
  const Index cells = std::max<Index>(kCellsATile / cost, kFanOut);
  const Index widest =
      std::clamp<Index>(cells / std::min(rows, kLeastTileRows), kFanOut, kMaxTileSide);
  const Index width = round_up(divide_up(columns, divide_up(columns, widest)), kFanOut);
  const Index height = std::clamp<Index>(cells / width, 1, kMaxTileSide);
  const Index across = divide_up(columns, width);
  const Index down = divide_up(rows, height);
  const double nanoseconds = nanoseconds_for(batches.count() * rows, work::kRow) +
                             nanoseconds_for(out.size, nanoseconds_for(cost, work::kCell));
  parallel_for(batches.count() * down * across, nanoseconds, [&](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) {
      const Broadcast::Place batch = batches[task / (down * across)];
      const Index i = task / across % down * height;
      const Index j = task % across * width;
      const MatrixTile tile{.first_a = batch.a * rows + i,
                            .rows = std::min(height, rows - i),
                            .first_b = batch.b * columns + j,
                            .columns = std::min(width, columns - j),
                            .first_cell = (batch.out * rows + i) * columns + j,
                            .row_stride = columns,
                            .column_stride = 1};
      first.kernels().overlap_tile(first.shapes(), second.shapes(), tile, measure, out);
    }
  });
}

void overlap_aligned(const Boxes& a, const Boxes& b, Measure measure, FloatOutput out) {
  common_kind(a, b);
  validate(a);
  validate(b);
  const Broadcast pairs(a.axes(), b.axes());
  const Index cost = pair_cost(a, b);
  const Index size = std::max<Index>(PairBlock::kSize / cost, 1);
  parallel_blocks(
      out.size, size, nanoseconds_for(cost, work::kGeometry), [&](Index begin, Index end) {
        PairBlock block(a, b, pairs);
        block.assign(begin, end);
        block.first.kernels().overlap_aligned(block.first.shapes(), block.second.shapes(),
                                              end - begin, measure, out, begin);
      });
}

}  // namespace

void overlap(const Boxes& a, const Boxes& b, FloatOutput out, OverlapOptions options) {
  check_size("out", out.size, overlap_count(a.axes(), b.axes(), options.aligned));
  check_image_sizes(a, b, options.aligned);
  (options.aligned ? overlap_aligned : overlap_matrices)(a, b, measure_of(options.mode), out);
  mark_bad_results(a, b, options.aligned, out);
}

}  // namespace npuops
