#pragma once

#include <atomic>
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
    if (polygons_ == nullptr) {
      auto made = result_without_gil([&] { return std::make_unique<Polygons>(rings); });
      const Polygons* none = nullptr;  // unless another thread was first
      if (polygons_.compare_exchange_strong(none, made.get())) owner_ = std::move(made);
    }
    return *polygons_;
  }

  const Rings rings;

 private:
  py::tuple arrays_;
  std::atomic<const Polygons*> polygons_ = nullptr;
  std::unique_ptr<Polygons> owner_;
};

}  // namespace npuops::python
