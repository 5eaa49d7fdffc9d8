// The Python layer's records, read by the names of their fields. The C++ structs borrow from them.
#pragma once

#include "bindings/python/outlines.hpp"
#include "geometry/shapes/shape_store.hpp"
#include "npuops/masks.hpp"
#include "npuops/nms.hpp"
#include "npuops/points.hpp"

namespace npuops::python {

template <std::size_t kSize>
struct FieldName {
  constexpr FieldName(const char (&name)[kSize]) { std::copy_n(name, kSize, text); }
  char text[kSize]{};
};

// Enumerators cross as plain integers, which is faster than pybind11's enums.
template <class T, FieldName kName>
T field(py::handle record) {
  const py::handle name = made_once(
      [] { return py::reinterpret_steal<py::object>(PyUnicode_InternFromString(kName.text)); });
  if constexpr (std::is_enum_v<T>) {
    return static_cast<T>(py::getattr(record, name).cast<std::underlying_type_t<T>>());
  } else {
    return py::getattr(record, name).cast<T>();
  }
}

// A dict from each name to its enumerator's number.
template <class Enum, std::size_t kCount>
py::dict numbered(const Named<Enum> (&entries)[kCount]) {
  py::dict table;
  for (const auto& [name, value] : entries) table[name] = static_cast<int>(value);
  return table;
}

inline Angles angles_of(py::handle record) {
  return {.degrees = field<bool, "degrees">(record), .clockwise = field<bool, "clockwise">(record)};
}

inline py::dtype result_dtype(const Boxes& a, const Boxes& b) {
  const auto came_wide = [](const Boxes& set) {
    return set.store != nullptr ? set.store->came_wide : set.wide;
  };
  return came_wide(a) || came_wide(b) ? py::dtype::of<double>() : py::dtype::of<float>();
}

// These read a BoxSet.
inline BoxOptions options_of(py::handle set, const py::array& rows) {
  if (rows.ndim() == 0) throw py::type_error("expected rows.");
  return {.angles = angles_of(set),
          .bad_rows = field<BadRows, "bad_rows">(set),
          .negative_sides = field<NegativeSides, "negative_sides">(set),
          .axes = shape_of(rows).first(rows.ndim() - 1),
          .name = PyUnicode_AsUTF8(field<py::object, "name">(set).ptr())};
}

inline Outlines& outlines_of(py::handle set) { return *field<Outlines*, "outlines">(set); }

inline Boxes boxes_of(py::handle set) {
  const py::array rows = field<Array, "rows">(set).array;
  const auto format = field<Format, "format">(set);
  if (format != Format::Indirect) return {floats_in(rows), format, options_of(set, rows)};
  if (const auto masks = field<py::object, "masks">(set); !masks.is_none())
    return {masks.cast<const Masks&>(), options_of(set, rows)};
  return {outlines_of(set).polygons(), options_of(set, rows)};
}

inline Scores scores_of(const py::array& scores) {
  const char kind = scores.dtype().kind();
  if (kind == 'i') return span_of<const std::int64_t>(scores);
  if (kind == 'u') return span_of<const std::uint64_t>(scores);
  if (scores.itemsize() == sizeof(double)) return span_of<const double>(scores);
  return span_of<const float>(scores);
}

inline Points points_of(const Array& points) {
  return {floats_in(points.array), shape_of(points.array)};
}

}  // namespace npuops::python
