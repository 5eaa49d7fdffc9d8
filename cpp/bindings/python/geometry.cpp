#include "bindings/python/module.hpp"
#include "npuops/convert.hpp"
#include "npuops/overlap.hpp"

namespace npuops::python {
namespace {

py::array dense_overlap(py::handle a, py::handle b, int mode, bool aligned,
                        const std::optional<Array>& out) {
  const Boxes first = boxes_of(a);
  const Boxes second = boxes_of(b);
  py::array result = out ? out->array
                         : new_array(result_dtype(first, second),
                                     overlap_shape(first.axes(), second.axes(), aligned));
  const FloatOutput to = floats_out(result);
  without_gil(
      [&] { overlap(first, second, to, {.mode = static_cast<Mode>(mode), .aligned = aligned}); });
  return result;
}

void gradients(py::handle a, py::handle b, int mode, bool aligned, const Array& weights,
               const std::optional<Array>& by_a, const std::optional<Array>& by_b) {
  const Boxes first = boxes_of(a);
  const Boxes second = boxes_of(b);
  const FloatInput from = floats_in(weights.array);
  const Gradients to{floats_out(by_a), floats_out(by_b)};
  without_gil([&] {
    overlap_gradients(first, second, from, to,
                      {.mode = static_cast<Mode>(mode), .aligned = aligned});
  });
}

// Binds work(boxes, out, rest...), where Python passes the rest as integers.
template <class... Rest>
auto row_by_row(void (*work)(const Boxes&, FloatOutput, Rest...)) {
  return [work](py::handle set, const Array& out, std::underlying_type_t<Rest>... rest) {
    const Boxes boxes = boxes_of(set);
    const FloatOutput to = floats_out(out.array);
    without_gil([&] { work(boxes, to, static_cast<Rest>(rest)...); });
  };
}

void bind_tables(py::module_& module) {
  py::dict formats;
  py::list columns;
  for (int k = 0; k <= static_cast<int>(kLastFormat); ++k) {
    formats[info_of(static_cast<Format>(k)).name] = k;
    columns.append(info_of(static_cast<Format>(k)).columns);
  }
  module.attr("FORMATS") = formats;
  module.attr("COLUMNS") = columns;
  module.attr("MODES") =
      numbered<Mode>({{"iou", Mode::Iou}, {"iof", Mode::Iof}, {"ios", Mode::Ios}});
  module.attr("INTERSECTION") = static_cast<int>(Mode::Intersection);
  module.attr("BAD_ROWS") =
      numbered<BadRows>({{"refuse", BadRows::Refuse}, {"padding", BadRows::Padding}});
  module.attr("NEGATIVE_SIDES") =
      numbered<NegativeSides>({{"bad", NegativeSides::Bad},
                               {"by size", NegativeSides::BySize},
                               {"by size if both", NegativeSides::BySizeIfBoth}});
  module.attr("CONVENTIONS") = numbered<Convention>({{"le90", Convention::LongEdge90},
                                                     {"le135", Convention::LongEdge135},
                                                     {"oc", Convention::Acute},
                                                     {"oc-90", Convention::NegativeAcute}});
  module.attr("MAX_BOXES") = kMaxBoxes;
}

}  // namespace

void bind_geometry(py::module_& module) {
  bind_tables(module);
  module.def("overlap", dense_overlap);
  module.def("overlap_gradients", gradients);
  module.def("overlap_shape", [](const std::vector<Index>& a, const std::vector<Index>& b,
                                 bool aligned) { return overlap_shape(a, b, aligned); });
  module.def("validate", [](py::handle set) {
    const Boxes boxes = boxes_of(set);
    without_gil([&] { validate(boxes); });
  });
  module.def("to_corners", row_by_row(to_corners));
  module.def("to_rectangles", row_by_row(to_rectangles));
  module.def("normalize", row_by_row(normalize));
}

}  // namespace npuops::python
