#include "npuops/runtime.hpp"

#include "bindings/python/module.hpp"
#include "runtime/checks.hpp"
#include "runtime/cores.hpp"

// threadpoolctl knows a library by a symbol that it exports.
extern "C" PYBIND11_EXPORT void npuops_limit_threads(int most) {
  npuops::limit_chosen_threads(most);
}

namespace npuops::python {

void bind_runtime(py::module_& module) {
  module.def("built_targets", built_targets);
  module.def("supported_targets", supported_targets);
  module.def("current_target", current_target);
  module.def("use_target", use_target);
  module.def("has_openmp", has_openmp);
  module.def("get_num_threads", get_num_threads);
  module.def("set_num_threads", set_num_threads);
  module.def("keep_calls_serial", keep_calls_serial);
  module.def("quota_cores", [](const std::string& root) { return quota_cores(root); });
  set_interrupt_check(raise_pending_signal);
  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      std::rethrow_exception(std::move(error));
    } catch (const BadArgument& bad) {
      const std::string message = bad.what();
      const py::object own = py::module_::import("npuops._inputs.errors")
                                 .attr("refusal_at")(message.substr(0, bad.begin),
                                                     message.substr(bad.begin, bad.end - bad.begin),
                                                     message.substr(bad.end));
      PyErr_SetObject(PyExc_ValueError, own.ptr());
    } catch (const std::bad_alloc&) {
      PyErr_SetString(PyExc_MemoryError, "npuops ran out of memory for its working arrays.");
    }
  });
}

}  // namespace npuops::python
