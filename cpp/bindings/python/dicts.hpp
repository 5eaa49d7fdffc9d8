// Columns from a list of dicts, as trainers hand their detections to pycocotools.
#pragma once

#include <cmath>

#include "bindings/python/arrays.hpp"

namespace npuops::python {

// The numbers of one key, `width` a row, with the same marks for bad values as in CocoColumns.
class DictColumn {
 public:
  // A width of 1 is a bare number, and one of 0 that of the first list.
  DictColumn(py::handle name, Index width, Index rows)
      : key(name.cast<py::str>()), width_(width), rows_(rows) {}

  void read(Index row, py::handle value) {
    if (value.is_none()) return;
    if (width_ == 1) {
      *numbers_of(row) = number_in(value);
      return;
    }
    const auto list = py::reinterpret_steal<py::object>(PySequence_Fast(value.ptr(), "no list"));
    if (!list) clear_error();
    const auto size = [&] { return list ? PySequence_Fast_GET_SIZE(list.ptr()) : -1; };
    if (size() == 0) return;
    if (width_ == 0) width_ = std::max<Index>(size(), 2);
    double* numbers = numbers_of(row);
    for (Index k = 0; k < width_; ++k)
      numbers[k] = size() == width_ ? number_in(PySequence_Fast_GET_ITEM(list.ptr(), k)) : HUGE_VAL;
  }

  const py::str key;
  py::object array;  // null while no row has the key

 private:
  static void clear_error() {
    if (PyErr_ExceptionMatches(PyExc_Exception) == 0) throw py::error_already_set();
    PyErr_Clear();
  }

  static double number_in(py::handle value) {
    const auto marked = [](double number) { return std::isfinite(number) ? number : -HUGE_VAL; };
    if (PyFloat_CheckExact(value.ptr())) return marked(PyFloat_AS_DOUBLE(value.ptr()));
    const auto held = py::reinterpret_borrow<py::object>(value);  // its __float__ may do anything
    const double number =
        PyLong_CheckExact(held.ptr()) ? PyLong_AsDouble(held.ptr()) : PyFloat_AsDouble(held.ptr());
    if (number != -1 || PyErr_Occurred() == nullptr) return marked(number);
    clear_error();
    return HUGE_VAL;
  }

  double* numbers_of(Index row) {
    if (!array) {
      const Index shape[] = {rows_, width_};
      array = new_array(py::dtype::of<double>(), {shape, width_ > 1 ? 2U : 1U});
      numbers_ = span_of<double>(as_array(array));
      std::ranges::fill(numbers_, NAN);
    }
    return &numbers_[row * width_];
  }

  Index width_, rows_;
  std::span<double> numbers_;
};

// `widths` has the keys to be read. The result has those that any row has.
inline py::dict numbers_in_dicts(const py::tuple& rows, const py::dict& widths) {
  const auto count = static_cast<Index>(rows.size());
  std::vector<DictColumn> columns;
  for (const auto& [key, width] : widths) columns.emplace_back(key, width.cast<Index>(), count);
  // Rows nearly always have the very same key objects in the same order, so none is looked up
  // twice.
  std::vector<std::pair<py::object, DictColumn*>> by_place;
  for (Index row = 0; row < count; ++row) {
    const py::handle dict = PyTuple_GET_ITEM(rows.ptr(), row);
    if (!PyDict_Check(dict.ptr())) throw py::type_error("each annotation must be a dict.");
    std::size_t place = 0;
    for (const auto& [key, value] : py::reinterpret_borrow<py::dict>(dict)) {
      if (place == by_place.size()) by_place.emplace_back();
      auto& [known_key, column] = by_place[place++];
      if (!known_key.is(key)) {
        known_key = py::reinterpret_borrow<py::object>(key);
        column = nullptr;
        for (DictColumn& one : columns) {
          if (PyUnicode_Check(key.ptr()) && PyUnicode_Compare(one.key.ptr(), key.ptr()) == 0)
            column = &one;
        }
      }
      if (column != nullptr) column->read(row, value);
    }
  }
  py::dict result;
  for (const DictColumn& column : columns) {
    if (column.array) result[column.key] = column.array;
  }
  return result;
}

}  // namespace npuops::python
