#include "npuops/boxes.hpp"

#include <string>

#include "npuops/polygons.hpp"
#include "runtime/checks.hpp"

namespace npuops {
namespace {

Index rows_in(FloatInput values, Format format, const BoxOptions& options) {
  check_choice("format", format, kLastFormat);
  check_choice("bad_rows", options.bad_rows, BadRows::NaN);
  check_choice("negative_sides", options.negative_sides, NegativeSides::BySizeIfBoth);
  if (options.name == nullptr) fail("name is null; expected a string.");
  const int columns = info_of(format).columns;
  const Index rows = values.size / columns;
  const Index count = checked_count(
      options.name, options.axes.empty() ? std::span(&rows, 1) : options.axes, kMaxBoxes);
  check_size(options.name, values.size, count * columns);
  return count;
}

}  // namespace

Boxes::Boxes(FloatInput values, Format layout, const BoxOptions& how)
    : data(values.data),
      wide(values.wide),
      format(layout),
      count(rows_in(values, layout, how)),
      options(how) {
  if (layout == Format::Polygon) fail("rows cannot be polygons; expected a Polygons.");
}

Boxes::Boxes(const Polygons& outlines, const BoxOptions& how)
    : data(outlines.rows_.data()),
      wide(true),
      format(Format::Polygon),
      count(rows_in(outlines.rows_, format, how)),
      options(how),
      polygons(&outlines) {}

}  // namespace npuops
