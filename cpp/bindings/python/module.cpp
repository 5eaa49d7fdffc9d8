// npuops._core. The Python layer has checked the arguments; this only hands them on.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "bindings/python/arrays.hpp"
#include "bindings/python/gil.hpp"
#include "npuops/convert.hpp"
#include "npuops/decode.hpp"
#include "npuops/nms.hpp"
#include "npuops/pairs.hpp"
#include "npuops/reductions.hpp"
#include "npuops/runtime.hpp"
#include "runtime/cores.hpp"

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
  module.def("arg_extremum", [](py::handle array, int dtype, AxisSet axes, bool largest,
                                py::handle last, py::handle indices_out, py::handle values_out) {
    const py::array x = borrow(array);
    const ArrayView view = view_of(x, dtype);
    py::array indices = indices_out.is_none() ? reduced_array(x, axes, py::dtype::of<Index>())
                                              : borrow(indices_out);
    const Extremum which{largest, truth_of(last)};
    auto* to = static_cast<Index*>(indices.mutable_data());
    void* values = values_out.is_none() ? nullptr : borrow(values_out).mutable_data();
    run_reduction(x, [&] { arg_extremum(view, axes, which, to, values); });
    return indices;
  });

  module.def("variance", [](py::handle array, int dtype, AxisSet axes, double correction, bool root,
                            py::handle spreads, py::handle means, py::handle mean_rests) {
    const py::array x = borrow(array);
    const ArrayView view = view_of(x, dtype);
    const SpreadOutputs out{floats_of(spreads), floats_of(means), floats_of(mean_rests)};
    run_reduction(x, [&] { variance(view, axes, {correction, root}, out); });
  });
}

void bind_overlaps(py::module_& module) {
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

  module.def("overlap_gradients", [](py::handle a, py::handle b, py::handle rows_a,
                                     py::handle rows_b, int measure) {
    const Boxes first = boxes_of(a);
    const Boxes second = boxes_of(b);
    const Pairing rows{borrow(rows_a).size(), data_of<Row>(rows_a), data_of<Row>(rows_b)};
    py::array_t<double> by_a({rows.count, Index{columns_of(first.format)}});
    py::array_t<double> by_b({rows.count, Index{columns_of(second.format)}});
    double* to_a = by_a.mutable_data();
    double* to_b = by_b.mutable_data();
    without_gil(
        [&] { overlap_gradients(first, second, rows, static_cast<Measure>(measure), to_a, to_b); });
    return py::make_tuple(by_a, by_b);
  });

  module.def("validate", [](py::handle set) {
    const Boxes boxes = boxes_of(set);
    without_gil([&] { validate(boxes); });
  });
}

void bind_conversions(py::module_& module) {
  const auto convert = [](py::handle set, py::handle out, auto work) {
    const Boxes boxes = boxes_of(set);
    const FloatOutput to = floats_of(out);
    without_gil([&] { work(boxes, to); });
  };
  module.def("to_corners", [=](py::handle set, py::handle out) { convert(set, out, to_corners); });
  module.def("to_rectangles",
             [=](py::handle set, py::handle out) { convert(set, out, to_rectangles); });
  module.def("normalize", [=](py::handle set, int convention, py::handle out) {
    convert(set, out, [=](const Boxes& boxes, FloatOutput to) {
      normalize(boxes, static_cast<Convention>(convention), to);
    });
  });
}

void bind_pairs(py::module_& module) {
  module.def("pairs", [](py::handle a, py::handle labels_a, py::handle b, py::handle labels_b,
                         py::handle criterion, const py::dtype& dtype) {
    const LabelledBoxes first{boxes_of(a), data_of<Index>(labels_a)};
    const LabelledBoxes second =
        b.is_none() ? first : LabelledBoxes{boxes_of(b), data_of<Index>(labels_b)};
    const Criterion rule = criterion_of(criterion);
    const LabelledBoxes* other = b.is_none() ? nullptr : &second;
    const auto pairs = result_without_gil([&] { return OverlappingPairs(first, other, rule); });
    py::array_t<Index> i(pairs.size());
    py::array_t<Index> j(pairs.size());
    const py::array overlaps(dtype, std::vector{pairs.size()});
    Index* to_i = i.mutable_data();
    Index* to_j = j.mutable_data();
    const FloatOutput to = floats_of(overlaps);
    without_gil([&] { pairs.write(to_i, to_j, to); });
    return py::make_tuple(i, j, overlaps);
  });
}

void bind_suppression(py::module_& module) {
  const auto suppress = [](py::handle scene, py::handle criterion, auto work) {
    const Detections detections = detections_of(scene);
    const Criterion rule = criterion_of(criterion);
    return result_without_gil([&] { return work(detections, rule); });
  };
  module.def("nms", [=](py::handle scene, py::handle criterion, Index limit) {
    return array_of<Index>(suppress(scene, criterion, [=](const Detections& all, Criterion rule) {
      return nms(all, rule, limit);
    }));
  });
  module.def("nms_groups", [=](py::handle scene, py::handle criterion, Index limit,
                               py::handle owners) {
    auto* to = static_cast<Index*>(borrow(owners).mutable_data());
    return array_of<Index>(suppress(scene, criterion, [=](const Detections& all, Criterion rule) {
      return nms_groups(all, rule, limit, to);
    }));
  });
  module.def("merge_boxes", [=](py::handle scene, py::handle criterion, Index limit) {
    const Merged merged = suppress(scene, criterion, [=](const Detections& all, Criterion rule) {
      return merge_boxes(all, rule, limit);
    });
    return py::make_tuple(array_of<Index>(merged.kept), array_of<double>(merged.boxes));
  });
  module.def("soft_nms", [=](py::handle scene, py::handle criterion, Index limit, bool linear,
                             double sigma, double least_score) {
    const Rescored rescored =
        suppress(scene, criterion, [=](const Detections& all, Criterion rule) {
          return soft_nms(all, rule, {linear, sigma, least_score}, limit);
        });
    return py::make_tuple(array_of<Index>(rescored.kept), array_of<double>(rescored.scores));
  });
}

void bind_decoding(py::module_& module) {
  module.def("decode_obb", [](py::handle array, int dtype, double score_threshold,
                              double iou_threshold, Index limit, py::handle agnostic,
                              py::handle degrees, py::handle clockwise) {
    const ArrayView head = view_of(borrow(array), dtype);
    const Decoding decoding{score_threshold,    iou_threshold,     limit,
                            truth_of(agnostic), truth_of(degrees), truth_of(clockwise)};
    py::list images;
    for (const Decoded& image : result_without_gil([&] { return decode_obb(head, decoding); })) {
      images.append(py::make_tuple(array_of<double>(image.boxes), array_of<double>(image.scores),
                                   array_of<Index>(image.labels)));
    }
    return images;
  });
}

// Enumerators cross as plain integers, which is faster than pybind11's enums.
void bind_constants(py::module_& module) {
  const auto numbers = []<class Enum>(std::initializer_list<std::pair<const char*, Enum>> entries) {
    py::dict table;
    for (const auto& [name, value] : entries) table[name] = static_cast<int>(value);
    return table;
  };
  module.attr("DTYPES") = numbers.operator()<DType>({{"bool", DType::Bool},
                                                     {"int8", DType::Int8},
                                                     {"uint8", DType::UInt8},
                                                     {"int16", DType::Int16},
                                                     {"uint16", DType::UInt16},
                                                     {"int32", DType::Int32},
                                                     {"uint32", DType::UInt32},
                                                     {"int64", DType::Int64},
                                                     {"uint64", DType::UInt64},
                                                     {"float16", DType::Float16},
                                                     {"bfloat16", DType::BFloat16},
                                                     {"float32", DType::Float32},
                                                     {"float64", DType::Float64}});
  module.attr("FORMATS") = numbers.operator()<BoxFormat>({{"rectangle", BoxFormat::Rectangle},
                                                          {"corners", BoxFormat::Corners},
                                                          {"cuboid", BoxFormat::Cuboid},
                                                          {"footprint", BoxFormat::Footprint}});
  module.attr("MEASURES") = numbers.operator()<Measure>({{"intersection", Measure::Intersection},
                                                         {"union", Measure::OverUnion},
                                                         {"first", Measure::OverFirst},
                                                         {"second", Measure::OverSecond},
                                                         {"smaller", Measure::OverSmaller}});
  module.attr("CONVENTIONS") =
      numbers.operator()<Convention>({{"le90", Convention::LongEdge90},
                                      {"le135", Convention::LongEdge135},
                                      {"oc", Convention::Acute},
                                      {"oc-90", Convention::NegativeAcute}});
  module.attr("MAX_BOXES") = kMaxBoxes;
  module.attr("MAX_THREADS") = kMaxThreads;
  module.attr("version") = NPUOPS_VERSION;
  module.def("columns_of", [](int format) { return columns_of(static_cast<BoxFormat>(format)); });
}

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
    } catch (const std::bad_alloc&) {
      PyErr_SetString(PyExc_MemoryError, "npuops ran out of memory for its working arrays.");
    }
  });
}

}  // namespace
}  // namespace npuops::python

PYBIND11_MODULE(_core, module) {
  npuops::python::bind_reductions(module);
  npuops::python::bind_overlaps(module);
  npuops::python::bind_conversions(module);
  npuops::python::bind_pairs(module);
  npuops::python::bind_suppression(module);
  npuops::python::bind_decoding(module);
  npuops::python::bind_constants(module);
  npuops::python::bind_runtime(module);
}

// threadpoolctl knows a library by a symbol that it exports.
extern "C" PYBIND11_EXPORT void npuops_limit_threads(int most) {
  npuops::limit_chosen_threads(most);
}
