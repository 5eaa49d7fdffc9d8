// Reading the caller's rings.
#pragma once

#include <string>
#include <vector>

#include "geometry/shapes/rows.hpp"
#include "npuops/polygons.hpp"

namespace npuops {

// Appends the points of all a polygon's rings.
void append_points(const Rings& rings, Index polygon, std::vector<Point>& points);

// Those points as rings, which have no repeats and, if of four corners, do not cross.
void split_into_rings(const Rings& rings, Index polygon, std::span<Point> points,
                      std::vector<std::span<const Point>>& out);

// Throws for the first of these points that is no coordinate, if there is one.
void check_points(std::span<const Point> points, const std::string& label);

}  // namespace npuops
