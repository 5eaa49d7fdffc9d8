// Reading the caller's rings.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "geometry/shapes/rows.hpp"
#include "npuops/polygons.hpp"

namespace npuops {

// Where the points of all a polygon's rings start. Those of the next polygon follow.
inline Index first_point_of(const Rings& rings, Index polygon) {
  return rings.first_point(rings.first_ring(polygon));
}

// Zeros without points, and nothing if a point is no coordinate.
std::optional<Bounds> checked_bounds(const Rings& rings, Index polygon);

// Appends the points of all a polygon's rings.
void append_points(const Rings& rings, Index polygon, std::vector<Point>& points);

// Those points as rings, which have no repeats and, if of four corners, do not cross.
void split_into_rings(const Rings& rings, Index polygon, std::span<Point> points,
                      std::vector<std::span<const Point>>& out);

// Throws for the polygon's first point that is no coordinate, if there is one.
void check_points(const Rings& rings, Index polygon, const std::string& label);

// Throws unless the options' name and axes fit so many shapes. `label_of` then names one of them.
void check_naming(const BoxOptions& options, Index count);
std::string label_of(const BoxOptions& options, Index row);

}  // namespace npuops
