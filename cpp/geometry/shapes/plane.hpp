// Scalar geometry, for the work that is done once a box.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "geometry/shapes/turns.hpp"
#include "npuops/boxes.hpp"

namespace npuops {

struct Point {
  double x, y;
};

inline Point operator+(Point p, Point q) { return {p.x + q.x, p.y + q.y}; }
inline Point operator-(Point p, Point q) { return {p.x - q.x, p.y - q.y}; }
inline Point operator*(double k, Point p) { return {k * p.x, k * p.y}; }
inline double dot(Point p, Point q) { return p.x * q.x + p.y * q.y; }
inline double cross(Point p, Point q) { return p.x * q.y - p.y * q.x; }
inline Point quarter_turned(Point p) { return {-p.y, p.x}; }

inline bool operator==(Point p, Point q) { return p.x == q.x && p.y == q.y; }

// Upright bounds, inside out until they hold a point.
struct Bounds {
  Point low{HUGE_VAL, HUGE_VAL}, high{-HUGE_VAL, -HUGE_VAL};

  void add(Point p) {
    low = {std::min(low.x, p.x), std::min(low.y, p.y)};
    high = {std::max(high.x, p.x), std::max(high.y, p.y)};
  }
  Point extent() const { return high - low; }
};

inline Bounds bounds_of(std::span<const Point> points) {
  Bounds bounds;
  for (const Point p : points) bounds.add(p);
  return bounds;
}

inline bool is_coordinate(Point p) {
  return std::abs(p.x) <= kMaxCoordinate && std::abs(p.y) <= kMaxCoordinate;
}

inline double half_turn(Angles angles) { return angles.degrees ? 180 : std::numbers::pi; }

// The radians, clockwise, in one unit of an angle as the caller writes it.
inline double radians_a_unit(Angles angles) {
  return (angles.clockwise ? 1 : -1) * std::numbers::pi / half_turn(angles);
}

// The same direction, within a few turns of zero.
inline double unwound(double angle, Angles angles) {
  if (std::abs(angle) <= 8 * half_turn(angles) || !std::isfinite(angle)) return angle;
  return angles.degrees ? std::fmod(angle, 360) : wrapped_radians(angle);
}

}  // namespace npuops
