#include "npuops/coders.hpp"

#include "bindings/python/module.hpp"

namespace npuops::python {
namespace {

using Floats = std::span<const float>;
using Four = std::array<double, 4>;

// Returns the array that code(anchors, given, out) fills: float64 if `wide`, else float32.
template <class Code>
py::array coded(const Array& anchors, const Array& given, bool wide, Code code) {
  const py::dtype dtype = wide ? py::dtype::of<double>() : py::dtype::of<float>();
  const py::array result = new_array(dtype, shape_of(anchors.array));
  const Floats first = span_of<const float>(anchors.array);
  const Floats second = span_of<const float>(given.array);
  without_gil([&, out = floats_out(result)] { code(first, second, out); });
  return result;
}

py::array upright_deltas(const Array& anchors, const Array& boxes, bool wide, Four means,
                         Four stds) {
  return coded(anchors, boxes, wide, [&](Floats first, Floats second, FloatOutput out) {
    encode_upright(first, second, {means, stds}, out);
  });
}

py::array upright_boxes(const Array& anchors, const Array& deltas, bool wide, Four means, Four stds,
                        double height, double width, double wh_ratio_clip) {
  return coded(anchors, deltas, wide, [&](Floats first, Floats second, FloatOutput out) {
    decode_upright(first, second, {means, stds}, {height, width}, wh_ratio_clip, out);
  });
}

template <auto kCode>
py::array rotated(const Array& anchors, const Array& given, bool wide,
                  std::array<double, 5> weights) {
  const RotatedCoder coder{anchors->shape(0), weights};
  return coded(anchors, given, wide, [&](Floats first, Floats second, FloatOutput out) {
    kCode(first, second, coder, out);
  });
}

}  // namespace

void bind_coders(py::module_& module) {
  module.def("encode_upright", upright_deltas);
  module.def("decode_upright", upright_boxes);
  module.def("encode_rotated", rotated<encode_rotated>);
  module.def("decode_rotated", rotated<decode_rotated>);
}

}  // namespace npuops::python
