#include "geometry/polygons/hull.hpp"

#include <algorithm>

namespace npuops {
namespace {

constexpr Index kFewToFilter = 8;
constexpr Index kFewForQuadraticTime = 48;

double* values_of(std::vector<Point>& points) { return &points.data()->x; }

}  // namespace

// Leaves the points that may be corners in `sorted_`, and counts them.
Index Hull::sort_outer(std::span<const Point> points) {
  Index count = std::ssize(points);
  if (count == 0) return 0;
  std::fill_n(std::copy(points.begin(), points.end(), corners_.begin()), kListSlack, points[0]);
  if (count > kFewToFilter && count <= kMaxBoxes) {
    outer_.reserve(count + kListSlack);
    count = kernels_.outer_points(values_of(corners_), count, outer_.data());
    for (Index k = 0; k < count; ++k) corners_[k] = points[outer_[k]];
  }
  if (count <= kFewForQuadraticTime) {
    kernels_.sort_points(values_of(corners_), count, values_of(sorted_));
  } else {
    std::sort(sorted_.begin(), std::copy_n(corners_.begin(), count, sorted_.begin()),
              [](Point p, Point q) { return p.x != q.x ? p.x < q.x : p.y < q.y; });
  }
  return count;
}

// Andrew's monotone chain. Turns are taken between neighbouring edges, so that even a very short
// edge has a direction that fits the others.
void Hull::assign(std::span<const Point> points) {
  if (sorted_.size() < points.size()) {
    sorted_.resize(points.size());
    corners_.resize(2 * points.size() + kListSlack);
  }
  Point* const first = sorted_.data();
  const Point* const last = std::unique(first, first + sort_outer(points));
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
  // The ring is closed.
  const auto edge = [&](std::size_t k) { return corners_[k + 1] - corners_[k]; };
  if (size_ <= kFewForQuadraticTime)
    return edge(kernels_.tightest_edge(&corners_.data()->x, static_cast<Index>(size_)));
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
