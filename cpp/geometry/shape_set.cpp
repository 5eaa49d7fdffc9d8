#include "geometry/shape_set.hpp"

#include <algorithm>
#include <atomic>

#include "runtime/arithmetic.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {

ShapeKind common_kind(const Boxes& a, const Boxes& b) {
  const FormatInfo first = info_of(a.format);
  const FormatInfo second = info_of(b.format);
  if ((first.kind == ShapeKind::Cuboid) != (second.kind == ShapeKind::Cuboid)) {
    fail(std::string("the formats are \"") + first.name + "\" and \"" + second.name +
         "\"; expected two that have areas, or two that have volumes.");
  }
  return std::max(first.kind, second.kind);
}

Measure measure_of(Mode mode) {
  check_choice("mode", mode, Mode::Intersection);
  constexpr Measure kMeasures[] = {Measure::OverUnion, Measure::OverFirst, Measure::OverSmaller,
                                   Measure::Intersection};
  return kMeasures[static_cast<int>(mode)];
}

Measure exchanged(Measure measure) {
  if (measure == Measure::OverFirst) return Measure::OverSecond;
  return measure == Measure::OverSecond ? Measure::OverFirst : measure;
}

bool ShapeSet::assign(const Boxes& boxes, RowRange rows) {
  // Room for a vector that starts at the last shape; an odd number of cache lines keeps the fields
  // in different cache sets.
  constexpr Index kLine = 8;
  constexpr Index kRowsATask = 512;
  constexpr double kPrepareNanoseconds = 6;  // a row, by bench_overlap
  const int fields = kShapeFields[static_cast<int>(kind_)];
  pitch_ = (divide_up(rows.count + kLine, kLine) | 1) * kLine;
  fields_.reserve(fields * pitch_);
  for (int field = 0; field < fields; ++field) {
    std::fill_n(&fields_[field * pitch_ + rows.count], kLine, 0.0);
  }
  std::atomic<bool> valid{true};
  parallel_blocks(rows.count, kRowsATask, kPrepareNanoseconds, [&](Index begin, Index end) {
    if (kernels_.prepare(boxes, slice(rows, begin, end), {&fields_[begin], pitch_}) >= 0)
      valid = false;
  });
  return valid;
}

}  // namespace npuops
