#include "bindings/python/module.hpp"
#include "npuops/pairs.hpp"

namespace npuops::python {
namespace {

py::tuple find_pairs(py::handle a, const std::optional<Array>& labels_a, py::handle b,
                     const std::optional<Array>& labels_b, double threshold, int mode) {
  const bool within = b.is_none();
  const LabelledBoxes first{boxes_of(a), span_of<const Index>(labels_a)};
  const LabelledBoxes second{boxes_of(within ? a : b), span_of<const Index>(labels_b)};
  const PairOptions options{.threshold = threshold, .mode = static_cast<Mode>(mode)};
  const auto pairs = result_without_gil([&] {
    return within ? OverlappingPairs(first, options) : OverlappingPairs(first, second, options);
  });
  const Index shape[] = {pairs.size()};
  const py::array i = new_array(py::dtype::of<Index>(), shape);
  const py::array j = new_array(py::dtype::of<Index>(), shape);
  const py::array overlaps = new_array(result_dtype(first.boxes, second.boxes), shape);
  without_gil([&, to_i = span_of<Index>(i), to_j = span_of<Index>(j), to = floats_out(overlaps)] {
    pairs.write(to_i, to_j, to);
  });
  return py::make_tuple(i, j, overlaps);
}

py::array find_holders(const Array& rows, py::handle set) {
  const Boxes shapes = boxes_of(set);
  const Points points = points_of(rows);
  py::array holders = new_array(py::dtype::of<Index>(), points.axes);
  without_gil([&, to = span_of<Index>(holders)] { locate_points(points, shapes, to); });
  return holders;
}

}  // namespace

void bind_index(py::module_& module) {
  module.def("pairs", find_pairs);
  module.def("locate_points", find_holders);
}

}  // namespace npuops::python
