#include "npuops/reductions.hpp"

#include "bindings/python/module.hpp"

namespace npuops::python {
namespace {

// A new array with the axes of x that are not reduced.
py::array reduced_array(const ArrayView& x, AxisSet axes, const py::dtype& dtype) {
  Index shape[kMaxRank];
  std::size_t rank = 0;
  for (int k = 0; k < x.rank; ++k) {
    if ((axes >> k & 1) == 0) shape[rank++] = x.shape[k];
  }
  return new_array(dtype, {shape, rank});
}

py::object scalar_or_array(const py::array& result) {
  if (result.ndim() > 0) return result;
  return result[py::tuple()];
}

py::array search(const Array& x, int dtype, AxisSet axes, bool largest, bool last,
                 const std::optional<Array>& indices_out, const std::optional<Array>& values_out) {
  const ArrayView view = view_of(x, dtype);
  py::array result =
      indices_out ? indices_out->array : reduced_array(view, axes, py::dtype::of<Index>());
  const auto indices = span_of<Index>(result);
  const auto values = span_of<std::byte>(values_out);
  without_gil_if_large(view.size, [&] {
    arg_extremum(view, indices, {.axes = axes, .largest = largest, .last = last}, values);
  });
  return result;
}

void array_topk(const Array& x, int dtype, Index k, int axis, bool largest,
                const Array& indices_out, const Array& values_out) {
  const ArrayView view = view_of(x, dtype);
  const auto indices = span_of<Index>(indices_out.array);
  const auto values = span_of<std::byte>(values_out.array);
  without_gil_if_large(view.size,
                       [&] { topk(view, k, indices, {.axis = axis, .largest = largest}, values); });
}

struct PlainCall {
  ArrayView x;
  AxisSet axes;
};

template <class... T>
std::optional<DType> plain_dtype(py::handle array) {
  std::optional<DType> found;
  ((found = !found && is_plain<T>(array) ? dtype_of<T>() : found), ...);
  return found;
}

std::optional<PlainCall> plain_call(py::handle array, std::optional<DType> dtype, py::handle axis) {
  if (!dtype) return std::nullopt;
  const py::array x = as_array(array);
  const Index rank = x.ndim();
  if (rank == 0) return std::nullopt;
  const ArrayView view{x.data(), *dtype, shape_of(x), strides_of(x)};
  if (axis.is_none()) return PlainCall{view, kAllAxes};
  if (!PyLong_CheckExact(axis.ptr())) return std::nullopt;
  int overflow = 0;
  const long k = PyLong_AsLongAndOverflow(axis.ptr(), &overflow);
  if (overflow != 0 || k < -rank || k >= rank) return std::nullopt;
  return PlainCall{view, npuops::axis(static_cast<int>(k < 0 ? k + rank : k))};
}

// None unless the call is plain.
py::object plain_search(py::handle array, py::handle axis, bool largest) {
  const auto dtype =
      plain_dtype<float, double, std::int64_t, std::int32_t, std::int16_t, std::uint8_t, bool>(
          array);
  const std::optional<PlainCall> call = plain_call(array, dtype, axis);
  if (!call) return py::none();
  py::array result = reduced_array(call->x, call->axes, py::dtype::of<Index>());
  const std::span indices(static_cast<Index*>(result.mutable_data()), result.size());
  without_gil_if_large(call->x.size, [&] {
    arg_extremum(call->x, indices, {.axes = call->axes, .largest = largest});
  });
  return scalar_or_array(result);
}

py::object plain_topk(py::handle array, py::handle k, py::handle axis, py::handle largest) {
  if (!PyLong_CheckExact(k.ptr()) || axis.is_none() || !PyBool_Check(largest.ptr()))
    return py::none();
  const std::optional<PlainCall> call =
      plain_call(array.ptr(), plain_dtype<float, double>(array), axis.ptr());
  if (!call) return py::none();
  const ArrayView& x = call->x;
  const TopkOptions options{std::countr_zero(call->axes), largest.ptr() == Py_True};
  int overflow = 0;
  const Index count = PyLong_AsLongLongAndOverflow(k.ptr(), &overflow);
  if (count < 0 || count > x.shape[options.axis]) return py::none();
  Index shape[kMaxRank];
  std::copy_n(x.shape, x.rank, shape);
  shape[options.axis] = count;
  const py::array values = new_array(as_array(array).dtype(), {shape, shape + x.rank});
  const py::array indices = new_array(py::dtype::of<Index>(), {shape, shape + x.rank});
  without_gil_if_large(x.size,
                       [&, where = span_of<Index>(indices), what = span_of<std::byte>(values)] {
                         topk(x, count, where, options, what);
                       });
  return py::make_tuple(values, indices);
}

py::object plain_variance(py::handle array, py::handle axis, bool root) {
  const std::optional<PlainCall> call = plain_call(array, plain_dtype<float, double>(array), axis);
  if (!call) return py::none();
  py::array result = reduced_array(call->x, call->axes, as_array(array).dtype());
  without_gil_if_large(call->x.size, [&, out = floats_out(result)] {
    variance(call->x, out, {.axes = call->axes, .root = root});
  });
  return scalar_or_array(result);
}

void array_variance(const Array& x, int dtype, AxisSet axes, double correction, bool root,
                    const Array& variances_out, const std::optional<Array>& means_out) {
  const ArrayView view = view_of(x, dtype);
  const FloatOutput variances = floats_out(variances_out.array);
  const FloatOutput means = floats_out(means_out);
  without_gil_if_large(view.size, [&] {
    variance(view, variances, {.axes = axes, .correction = correction, .root = root}, means);
  });
}

void summarize_array(const Array& x, int dtype, AxisSet axes, const Array& out) {
  const ArrayView view = view_of(x, dtype);
  const auto summaries = span_of<Summary>(out.array);
  without_gil_if_large(view.size, [&] { summarize(view, axes, summaries); });
}

void join(const Array& parts, const Array& wholes) {
  const auto from = span_of<const Summary>(parts.array);
  const auto to = span_of<Summary>(wholes.array);
  without_gil([&] { join_summaries(from, to); });
}

void summary_variance(const Array& summaries, double correction, bool root, const Array& variances,
                      const Array& means) {
  variance(span_of<const Summary>(summaries.array), floats_out(variances.array),
           {.correction = correction, .root = root}, floats_out(means.array));
}

}  // namespace

void bind_reductions(py::module_& module) {
  module.def("plain_search", plain_search);
  module.def("plain_topk", plain_topk);
  module.def("plain_variance", plain_variance);
  module.def("arg_extremum", search);
  module.def("topk", array_topk);
  module.def("variance", array_variance);
  module.def("summarize", summarize_array);
  module.def("join_summaries", join);
  module.def("summary_variance", summary_variance);
  module.attr("SUMMARY_BYTES") = sizeof(Summary);
  module.attr("DTYPES") = numbered<DType>({{"bool", DType::Bool},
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
}

}  // namespace npuops::python
