// Between NumPy arrays and the library's views. Nothing here copies an input.
#pragma once

#include <pybind11/numpy.h>

#include <algorithm>
#include <bit>
#include <vector>

#include "npuops/nms.hpp"
#include "npuops/reductions.hpp"

namespace npuops::python {

namespace py = pybind11;

static_assert(sizeof(py::ssize_t) == sizeof(Index), "npuops needs a 64-bit platform");

inline py::array borrow(py::handle array) { return py::reinterpret_borrow<py::array>(array); }

inline const Index* as_indices(const py::ssize_t* values) {
  return reinterpret_cast<const Index*>(values);
}

// A flag means what `if flag:` would make of it.
inline bool truth_of(py::handle flag) {
  return py::bool_(py::reinterpret_borrow<py::object>(flag));
}

// Null for None.
template <class T>
const T* data_of(py::handle array) {
  return array.is_none() ? nullptr : static_cast<const T*>(borrow(array).data());
}

inline ArrayView view_of(const py::array& x, int dtype) {
  constexpr char kForeignOrder = std::endian::native == std::endian::little ? '>' : '<';
  return {x.data(),
          static_cast<DType>(dtype),
          x.dtype().byteorder() == kForeignOrder,
          static_cast<int>(x.ndim()),
          as_indices(x.shape()),
          as_indices(x.strides())};
}

inline FloatOutput floats_of(py::handle array) {
  if (array.is_none()) return {nullptr, false};
  py::array out = borrow(array);
  return {out.mutable_data(), out.itemsize() == sizeof(double)};
}

// A new array with the axes of x that are not reduced.
inline py::array reduced_array(const py::array& x, AxisSet axes, const py::dtype& dtype) {
  std::vector<py::ssize_t> shape;
  for (int k = 0; k < x.ndim(); ++k) {
    if ((axes >> k & 1) == 0) shape.push_back(x.shape(k));
  }
  return {dtype, std::move(shape)};
}

template <class To, class From>
py::array_t<To> array_of(const std::vector<From>& values) {
  py::array_t<To> array(std::ssize(values));
  std::copy(values.begin(), values.end(), array.mutable_data());
  return array;
}

// From npuops._boxes.BoxSet.
inline Boxes boxes_of(py::handle tuple) {
  const auto set = py::reinterpret_borrow<py::tuple>(tuple);
  const py::array rows = borrow(set[0]);
  const auto format = static_cast<BoxFormat>(set[1].cast<int>());
  return {rows.data(),
          rows.itemsize() == sizeof(double),
          rows.size() / columns_of(format),
          format,
          {truth_of(set[2]), truth_of(set[3])},
          truth_of(set[5]),
          PyUnicode_AsUTF8(set[4].ptr()),
          {as_indices(rows.shape()), static_cast<std::size_t>(rows.ndim() - 1)}};
}

// From (measure, threshold).
inline Criterion criterion_of(py::handle tuple) {
  const auto pair = py::reinterpret_borrow<py::tuple>(tuple);
  return {static_cast<Measure>(pair[0].cast<int>()), pair[1].cast<double>()};
}

// From npuops._detections.Detections.
inline Detections detections_of(py::handle tuple) {
  const auto scene = py::reinterpret_borrow<py::tuple>(tuple);
  Detections detections{boxes_of(scene[0]),
                        borrow(scene[1]).data(),
                        static_cast<DType>(scene[2].cast<int>()),
                        data_of<Index>(scene[3]),
                        {}};
  if (!scene[4].is_none())
    detections.rows.emplace(data_of<Index>(scene[4]), borrow(scene[4]).size());
  return detections;
}

}  // namespace npuops::python
