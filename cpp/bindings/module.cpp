// npuops._core. The Python layer has checked the arguments; this only hands them on.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "bindings/arrays.hpp"
#include "bindings/gil.hpp"
#include "npuops/nms.hpp"
#include "npuops/reductions.hpp"
#include "npuops/runtime.hpp"

namespace npuops::python {
namespace {

// Releasing the GIL costs more than reducing an array smaller than this.
constexpr Index kSmallArray = 4096;

template <class Work>
void run_reduction(const py::array& x, Work work) {
  if (x.size() < kSmallArray) return work();
  without_gil(work);
}

void bind_reductions(py::module_& module) {
  module.def("arg_extremum", [](py::handle array, int dtype, AxisSet axes, bool largest, bool last,
                                py::handle indices_out, py::handle values_out) {
    const py::array x = borrow(array);
    const ArrayView view = view_of(x, dtype);
    py::array indices = indices_out.is_none() ? reduced_array(x, axes, py::dtype::of<Index>())
                                              : borrow(indices_out);
    auto* to = static_cast<Index*>(indices.mutable_data());
    void* values = values_out.is_none() ? nullptr : borrow(values_out).mutable_data();
    run_reduction(x, [&] { arg_extremum(view, axes, {largest, last}, to, values); });
    return indices;
  });

  module.def("variance", [](py::handle array, int dtype, AxisSet axes, double correction, bool root,
                            py::handle spreads, py::handle means) {
    const py::array x = borrow(array);
    const ArrayView view = view_of(x, dtype);
    const FloatOutput spreads_out = floats_of(spreads);
    const FloatOutput means_out = floats_of(means);
    run_reduction(x, [&] { variance(view, axes, {correction, root}, spreads_out, means_out); });
  });
}

void bind_boxes(py::module_& module) {
  module.def("overlap_matrices", [](py::handle a, py::handle b, py::handle batches_a,
                                    py::handle batches_b, int measure, py::handle out) {
    const Boxes first = boxes_of(a);
    const Boxes second = boxes_of(b);
    const Index rows = first.shape.back();
    const Index columns = second.shape.back();
    const Pairing batches{borrow(out).size() / std::max<Index>(rows * columns, 1),
                          data_of<Row>(batches_a), data_of<Row>(batches_b)};
    const FloatOutput to = floats_of(out);
    without_gil([&] {
      overlap_matrices(first, second, batches, rows, columns, static_cast<Measure>(measure), to);
    });
  });

  module.def("overlap_aligned", [](py::handle a, py::handle b, py::handle rows_a, py::handle rows_b,
                                   int measure, py::handle out) {
    const Boxes first = boxes_of(a);
    const Boxes second = boxes_of(b);
    const Pairing rows{borrow(out).size(), data_of<Row>(rows_a), data_of<Row>(rows_b)};
    const FloatOutput to = floats_of(out);
    without_gil([&] { overlap_aligned(first, second, rows, static_cast<Measure>(measure), to); });
  });
}

void bind_suppression(py::module_& module) {
  module.def("nms", [](py::handle scene, int measure, double threshold, Index max_output) {
    const Detections detections = detections_of(scene);
    std::vector<Row> kept;
    without_gil(
        [&] { kept = nms(detections, {static_cast<Measure>(measure), threshold}, max_output); });
    return array_of<Index>(kept);
  });
}

void bind_runtime(py::module_& module) {
  module.attr("version") = NPUOPS_VERSION;
  module.attr("MAX_BOXES") = kMaxBoxes;
  module.attr("MAX_THREADS") = kMaxThreads;
  module.def("built_targets", built_targets);
  module.def("supported_targets", supported_targets);
  module.def("current_target", current_target);
  module.def("use_target", use_target);
  module.def("has_openmp", has_openmp);
  module.def("get_num_threads", get_num_threads);
  module.def("set_num_threads", set_num_threads);
  set_interrupt_check(raise_pending_signal);
}

}  // namespace
}  // namespace npuops::python

PYBIND11_MODULE(_core, module) {
  npuops::python::bind_reductions(module);
  npuops::python::bind_boxes(module);
  npuops::python::bind_suppression(module);
  npuops::python::bind_runtime(module);
}
