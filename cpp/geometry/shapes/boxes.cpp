#include "npuops/boxes.hpp"

#include <string>

#include "geometry/shapes/shape_store.hpp"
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

std::span<const double> values_of(const ShapeStore& store) {
  return {reinterpret_cast<const double*>(store.rows.data()),
          store.rows.size() * info_of(Format::Indirect).columns};
}

}  // namespace

Boxes::Boxes(FloatInput values, Format layout, const BoxOptions& how)
    : data(values.data),
      wide(values.wide),
      format(layout),
      count(rows_in(values, layout, how)),
      options(how) {
  if (layout == Format::Indirect) fail("rows cannot be polygons; expected a Polygons.");
}

Boxes::Boxes(const IndirectShapes& shapes, const BoxOptions& how)
    : data(shapes.store_->rows.data()),
      wide(true),
      format(Format::Indirect),
      count(rows_in(values_of(*shapes.store_), format, how)),
      options(how),
      store(shapes.store_.get()) {}

IndirectShapes::IndirectShapes(std::shared_ptr<const ShapeStore> store)
    : store_(std::move(store)) {}

ShapeStore::~ShapeStore() = default;

}  // namespace npuops
