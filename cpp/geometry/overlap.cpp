#include <algorithm>

#include "geometry/shape_set.hpp"
#include "runtime/arithmetic.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/parallel.hpp"

namespace npuops {

// Both sets are prepared in full before anything is written, so `out` may overlap them.
void overlap_matrices(const Boxes& a, const Boxes& b, Pairing batches, Index rows, Index columns,
                      Measure measure, FloatOutput out) {
  const BoxKernels& table = kernels().boxes;
  ShapeSet first(common_kind(a, b), table);
  ShapeSet second(common_kind(a, b), table);
  if (!first.assign(a, all_rows(a))) validate(a);
  if (!second.assign(b, all_rows(b))) validate(b);
  if (rows == 0 || columns == 0) return;

  constexpr Index kPairsATile = 1 << 15;
  const Index across = divide_up(columns, kMaxTileSide);
  const Index width = round_up(divide_up(columns, across), kFanOut);
  const Index height = std::min(kPairsATile / width, kMaxTileSide);
  const Index down = divide_up(rows, height);
  const double nanoseconds =
      nanoseconds_for(batches.count * rows, 10 + nanoseconds_for(columns, 1.5));
  parallel_for(batches.count * down * across, nanoseconds, [&](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) {
      const Index batch = task / (down * across);
      const Index i = task / across % down * height;
      const Index j = task % across * width;
      const MatrixTile tile{row_at({batches.a, 0, 0}, batch) * rows + i,
                            std::min(height, rows - i),
                            row_at({batches.b, 0, 0}, batch) * columns + j,
                            std::min(width, columns - j),
                            (batch * rows + i) * columns + j,
                            columns};
      first.kernels().overlap_tile(first.shapes(), second.shapes(), tile, measure, out);
    }
  });
}

// Shapes are prepared a block at a time, while they are in cache; `out` must not overlap the boxes.
void overlap_aligned(const Boxes& a, const Boxes& b, Pairing rows, Measure measure,
                     FloatOutput out) {
  constexpr Index kBlock = 256;
  const BoxKernels& table = kernels().boxes;
  validate(a);
  validate(b);
  parallel_blocks(rows.count, kBlock, 20, [&](Index begin, Index end) {
    ShapeSet first(common_kind(a, b), table);
    ShapeSet second(common_kind(a, b), table);
    first.assign(a, slice({rows.a, 0, rows.count}, begin, end));
    second.assign(b, slice({rows.b, 0, rows.count}, begin, end));
    first.kernels().overlap_aligned(first.shapes(), second.shapes(), end - begin, measure, out,
                                    begin);
  });
}

}  // namespace npuops
