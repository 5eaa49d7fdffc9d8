#include "geometry/hull.hpp"

#include <algorithm>

namespace npuops {
namespace {

// Moves the points that may be corners of the hull to the front of `out`, and counts them. Those
// strictly inside the polygon of the extremes in eight directions cannot be.
std::size_t outer_points(std::span<const Point> points, Point* out) {
  constexpr std::size_t kFewPoints = 12;
  constexpr Point kDirections[] = {{1, 0},  {1, 1},   {0, 1},  {-1, 1},
                                   {-1, 0}, {-1, -1}, {0, -1}, {1, -1}};
  if (points.size() <= kFewPoints) return std::copy(points.begin(), points.end(), out) - out;
  Point extremes[8];
  for (int d = 0; d < 8; ++d) {
    std::size_t best = 0;
    double farthest = 0;
    for (std::size_t k = 1; k < points.size(); ++k) {
      const double reach = dot(kDirections[d], points[k] - points[0]);
      best = reach > farthest ? k : best;
      farthest = std::max(farthest, reach);
    }
    extremes[d] = points[best];
  }
  const auto sides = static_cast<int>(std::unique(extremes, extremes + 8) - extremes);
  const int distinct = sides > 1 && extremes[sides - 1] == extremes[0] ? sides - 1 : sides;
  std::size_t count = 0;
  for (const Point p : points) {
    double depth = cross(extremes[0] - extremes[distinct - 1], p - extremes[0]);
    for (int d = 1; d < distinct; ++d)
      depth = std::min(depth, cross(extremes[d] - extremes[d - 1], p - extremes[d]));
    out[count] = p;
    count += depth > 0 ? 0 : 1;
  }
  return count;
}

}  // namespace

// Andrew's monotone chain. Turns are taken between neighbouring edges, so that even a very short
// edge has a direction that fits the others.
void Hull::assign(std::span<const Point> points) {
  if (sorted_.size() < points.size()) {
    sorted_.resize(points.size());
    corners_.resize(2 * points.size());
  }
  Point* const first = sorted_.data();
  Point* last = first + outer_points(points, first);
  std::sort(first, last, [](Point p, Point q) { return p.x != q.x ? p.x < q.x : p.y < q.y; });
  last = std::unique(first, last);
  size_ = 0;
  const auto extend = [&](Point p, std::size_t fixed) {
    while (size_ > fixed &&
           cross(corners_[size_ - 1] - corners_[size_ - 2], p - corners_[size_ - 1]) <= 0)
      --size_;
    corners_[size_++] = p;
  };
  for (const Point* p = first; p != last; ++p) extend(*p, 1);
  if (size_ < 2) return;
  const std::size_t lower = size_;
  for (const Point* p = last - 1; p-- != first;) extend(*p, lower);
  --size_;
}

// Rotating calipers: the least rectangle has a side along an edge of the hull.
Point Hull::best_axis() const {
  if (size_ < 2) return {1, 0};
  const auto edge = [&](std::size_t k) {
    return corners_[k + 1] - corners_[k];
  };  // the ring is closed
  const auto follow = [&](std::size_t& k, Point direction) {
    for (std::size_t steps = 0; steps < size_ && dot(edge(k), direction) > 0; ++steps)
      k = k + 1 == size_ ? 0 : k + 1;
  };
  Point best = edge(0);
  double least = HUGE_VAL;
  std::size_t ahead = 0;
  std::size_t across = 0;
  std::size_t behind = 0;
  for (std::size_t k = 0; k < size_; ++k) {
    const Point axis = edge(k);
    follow(ahead, axis);
    if (k == 0) across = ahead;
    follow(across, quarter_turned(axis));
    if (k == 0) behind = across;
    follow(behind, -1 * axis);
    const double area = dot(axis, corners_[ahead] - corners_[behind]) *
                        cross(axis, corners_[across] - corners_[k]) / dot(axis, axis);
    if (area < least) {
      least = area;
      best = axis;
    }
  }
  return best;
}

RotatedRow Hull::least_rectangle(Point wanted, Angles angles) const {
  if (size_ == 0) return {};
  Point axis = best_axis();
  if (std::abs(cross(axis, wanted)) > std::abs(dot(axis, wanted))) axis = quarter_turned(axis);
  if (dot(axis, wanted) < 0) axis = -1 * axis;
  const double length = std::hypot(axis.x, axis.y);
  axis = {axis.x / length, axis.y / length};

  Bounds seen;
  for (const Point corner : corners())
    seen.add({dot(axis, corner - corners_[0]), cross(axis, corner - corners_[0])});
  const Point middle = 0.5 * (seen.low + seen.high);
  const Point centre = corners_[0] + (middle.x * axis + middle.y * quarter_turned(axis));
  // Adding 0 turns -0 into 0, so that a half turn is positive.
  const double radians = std::atan2((angles.clockwise ? axis.y : -axis.y) + 0.0, axis.x);
  return {centre.x, centre.y, seen.extent().x, seen.extent().y,
          angles.degrees ? radians / std::numbers::pi * 180 : radians};
}

}  // namespace npuops
