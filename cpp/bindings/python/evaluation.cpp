#include "bindings/python/module.hpp"
#include "evaluation/protocols.hpp"

namespace npuops::python {
namespace {

// From an ObjectSet.
Objects objects_of(py::handle set) {
  return {.boxes = boxes_of(field<py::object, "boxes">(set)),
          .images = span_of<const Index>(field<Array, "images">(set).array),
          .classes = span_of<const Index>(field<Array, "classes">(set).array),
          .areas = span_of<const double>(field<std::optional<Array>, "areas">(set))};
}

py::tuple score_detections(py::handle found, const Array& scores, py::handle truth,
                           const Array& ignored, Index classes, int protocol,
                           const std::vector<double>& thresholds,
                           std::optional<Index> max_detections, bool in_pixels) {
  const Objects detections = objects_of(found);
  const Objects objects = objects_of(truth);
  const Evaluation result = result_without_gil(
      [&, ranks = scores_of(scores.array), marks = span_of<const bool>(ignored.array)] {
        return evaluate(detections, ranks, objects, marks, classes,
                        {static_cast<Protocol>(protocol), thresholds, max_detections, in_pixels});
      });
  const Index shape[] = {classes, kSizeRanges, std::ssize(result.thresholds),
                         sizeof(ClassScore) / sizeof(double)};
  const py::array table = new_array(py::dtype::of<double>(), shape);
  std::copy(result.scores.begin(), result.scores.end(), span_of<ClassScore>(table).begin());
  return py::make_tuple(array_of(result.thresholds), table, array_of(result.matches),
                        array_of(result.order), result.summary, result.least_overlap);
}

}  // namespace

void bind_evaluation(py::module_& module) {
  module.def("evaluate", score_detections);
  py::class_<Rules>(module, "Rules")
      .def_readonly("has_cap", &Rules::has_cap)
      .def_readonly("digits", &Rules::digits);
  module.def("rules_of", [](int protocol) { return rules_of(static_cast<Protocol>(protocol)); });
  module.attr("PROTOCOLS") = numbered(kProtocolNames);
  module.attr("FALSE") = kFalse;
  module.attr("IGNORED") = kIgnored;
}

}  // namespace npuops::python
