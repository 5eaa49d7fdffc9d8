#pragma once

#include <memory>

#include "bindings/python/arrays.hpp"
#include "bindings/python/gil.hpp"
#include "npuops/polygons.hpp"

namespace npuops::python {

// Rings that keep their arrays alive, and the polygons made of them on first use.
class Outlines {
 public:
  Outlines(const Array& points, Index count, Index corners)
      : rings(floats_in(points.array), count, corners), arrays_(py::make_tuple(points.array)) {}
  Outlines(const Array& points, const Array& ring_starts, const Array& polygon_starts)
      : rings(floats_in(points.array), span_of<const Index>(ring_starts.array),
              span_of<const Index>(polygon_starts.array)),
        arrays_(py::make_tuple(points.array, ring_starts.array, polygon_starts.array)) {}

  const Polygons& polygons() {
    if (!polygons_) {
      auto made = result_without_gil([&] { return std::make_unique<Polygons>(rings); });
      if (!polygons_) polygons_ = std::move(made);  // another thread may have been first
    }
    return *polygons_;
  }

  const Rings rings;

 private:
  py::tuple arrays_;
  std::unique_ptr<Polygons> polygons_;
};

}  // namespace npuops::python
