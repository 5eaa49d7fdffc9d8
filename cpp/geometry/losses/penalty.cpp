// Where two corners or sides tie for an extreme they share its derivative, which gives the mean of
// the two one-sided ones. A side of 0 is the exception: it has the derivative of a side that grows.
#include "geometry/losses/penalty.hpp"

#include <algorithm>

#include "geometry/shapes/shape_set.hpp"

namespace npuops {
namespace {

constexpr double kNoise = 4e-15;  // values that differ by a smaller share tie

// 1, 1/2 or 0: how much the greater of x and y follows x.
double share_of_max(double x, double y, double noise = 0) {
  return std::abs(x - y) <= noise ? 0.5 : static_cast<double>(x > y);
}

Bounds joint_bounds(const LossShape& a, const LossShape& b) {
  Bounds bounds = bounds_of(a.corners);
  for (const Point p : b.corners) bounds.add(p);
  return bounds;
}

// Whether corner k would stay ahead in this direction if the sides of 0 grew. Without such sides,
// every corner does.
bool stays_ahead(const LossShape& shape, std::size_t k, Point direction) {
  const double by_width = dot(shape.collapsed_width, direction);
  const double by_height = dot(shape.collapsed_height, direction);
  const bool is_right = k == 1 || k == 2;
  const bool is_bottom = k >= 2;
  return (is_right ? by_width : -by_width) >= 0 && (is_bottom ? by_height : -by_height) >= 0;
}

// Adds the derivatives of dot(weight, the extent of the joint bounds).
void add_extent_slopes(const Bounds& bounds, Point weight, LossShape& a, LossShape& b) {
  const auto add = [&](double Point::* axis, double extreme, double sign) {
    Point outward{0, 0};
    outward.*axis = sign;
    const auto is_extreme = [&](const LossShape& shape, std::size_t k) {
      return shape.corners[k].*axis == extreme && stays_ahead(shape, k, outward);
    };
    const auto extremes_of = [&](const LossShape& shape) {
      int count = 0;
      for (std::size_t k = 0; k < shape.corners.size(); ++k) count += is_extreme(shape, k) ? 1 : 0;
      return count;
    };
    const int in_a = extremes_of(a);
    const int in_b = extremes_of(b);
    const double per_shape = sign * weight.*axis * (in_a > 0 && in_b > 0 ? 0.5 : 1);
    for (const auto& [shape, count] : {std::pair(&a, in_a), std::pair(&b, in_b)}) {
      if (count == 0) continue;
      const double per_corner = per_shape / count;
      for (std::size_t k = 0; k < shape->corners.size(); ++k)
        shape->slopes[k].*axis += is_extreme(*shape, k) ? per_corner : 0;
    }
  };
  add(&Point::x, bounds.low.x, -1);
  add(&Point::x, bounds.high.x, 1);
  add(&Point::y, bounds.low.y, -1);
  add(&Point::y, bounds.high.y, 1);
}

double joint_depth(const LossShape& a, const LossShape& b) {
  return std::max(a.ceiling, b.ceiling) - std::min(a.floor, b.floor);
}

void add_depth_slopes(double weight, LossShape& a, LossShape& b) {
  a.by_ceiling += weight * share_of_max(a.ceiling, b.ceiling);
  b.by_ceiling += weight * share_of_max(b.ceiling, a.ceiling);
  a.by_floor -= weight * share_of_max(b.floor, a.floor);
  b.by_floor -= weight * share_of_max(a.floor, b.floor);
}

// The sides of two rectangles take turns around their hull. Where one reaches farther than the
// other, its side is the hull's; where not, a corner of the other stands in for both its ends,
// or if the two are parallel, the other's side does.
double hull_of_rectangles(const LossShape& a, const LossShape& b, std::span<Point> slopes) {
  const auto snapped = [](double x) { return std::abs(x) > kNoise ? x : 0; };
  const double cos = snapped(dot(a.axis, b.axis));
  const double sin = snapped(cross(a.axis, b.axis));
  const bool are_parallel = cos == 0 || sin == 0;
  const int quadrant = sin > 0 || (sin == 0 && cos > 0) ? static_cast<int>(cos <= 0)
                                                        : 2 + static_cast<int>(cos >= 0);
  Point normals[2] = {-1 * quarter_turned(a.axis), -1 * quarter_turned(b.axis)};
  for (int k = quadrant; k % 4 != 0; ++k) normals[1] = quarter_turned(normals[1]);
  const auto corner = [&](int k) { return k < 4 ? a.corners[k] : b.corners[k - 4]; };
  struct Vertex {
    int own, other;
    double share;  // of its own corner
  } vertices[16];
  Point points[16];
  for (int k = 0; k < 8; ++k) {
    const int a0 = k / 2;
    const int a1 = (a0 + 1) % 4;
    const int b0 = 4 + (a0 + 4 - quadrant) % 4;
    const int b1 = 4 + (b0 + 1) % 4;
    const auto [from, to, other] = k % 2 == 0 ? std::array{a0, a1, b0} : std::array{b0, b1, a1};
    const double reach = dot(normals[k % 2], corner(from));
    const double noise = kNoise * (std::abs(corner(from).x) + std::abs(corner(from).y));
    const double share = share_of_max(reach, dot(normals[k % 2], corner(other)), noise);
    normals[k % 2] = quarter_turned(normals[k % 2]);
    vertices[2 * k] = {from, are_parallel && k % 2 == 1 ? a0 : other, share};
    vertices[2 * k + 1] = {to, are_parallel && k % 2 == 0 ? b1 : other, share};
  }
  for (int k = 0; k < 16; ++k) {
    points[k] = vertices[k].share * corner(vertices[k].own) +
                (1 - vertices[k].share) * corner(vertices[k].other);
  }
  double twice = 0;
  for (int k = 0; k < 16; ++k) {
    twice += cross(points[k], points[(k + 1) % 16]);
    const Point slope = 0.5 * quarter_turned(points[(k + 15) % 16] - points[(k + 1) % 16]);
    const auto [own, other, share] = vertices[k];
    slopes[own] = slopes[own] + share * slope;
    slopes[other] = slopes[other] + (1 - share) * slope;
  }
  return 0.5 * twice;
}

Point centre_of(const LossShape& shape) {
  Point sum{0, 0};
  for (const Point p : shape.corners) sum = sum + p;
  return (1 / static_cast<double>(shape.corners.size())) * sum;
}

double distance_penalty(LossShape& a, LossShape& b) {
  const Bounds bounds = joint_bounds(a, b);
  const double depth = joint_depth(a, b);
  const double diagonal = dot(bounds.extent(), bounds.extent()) + depth * depth;
  if (diagonal == 0) return 0;
  const Point offset = centre_of(a) - centre_of(b);
  const double lift = 0.5 * ((a.floor - b.floor) + (a.ceiling - b.ceiling));
  const double value = (dot(offset, offset) + lift * lift) / diagonal;
  for (const auto& [shape, sign] : {std::pair(&a, 1), std::pair(&b, -1)}) {
    const Point by_corner =
        2 * sign / diagonal / static_cast<double>(shape->corners.size()) * offset;
    for (Point& slope : shape->slopes) slope = slope + by_corner;
    shape->by_floor += sign * lift / diagonal;
    shape->by_ceiling += sign * lift / diagonal;
  }
  add_extent_slopes(bounds, -2 * value / diagonal * bounds.extent(), a, b);
  add_depth_slopes(-2 * value / diagonal * depth, a, b);
  return value;
}

}  // namespace

void find_collapsed_sides(const Boxes& boxes, Index row, LossShape& box) {
  const std::span<const Point> p = box.corners;
  const bool lacks_width = p[0] == p[1] && p[3] == p[2];
  const bool lacks_height = p[0] == p[3] && p[1] == p[2];
  if (!lacks_width && !lacks_height) return;
  Point width_axis{1, 0};
  if (const ShapeKind kind = info_of(boxes.format).kind;
      kind == ShapeKind::Rectangle || kind == ShapeKind::Cuboid) {
    ShapeSet rectangle(kind);
    rectangle.assign(boxes, {nullptr, row, 1});
    width_axis = rectangle.width_axis(0);
  } else if (!lacks_width) {
    width_axis = p[1] - p[0];
  } else if (!lacks_height) {
    width_axis = quarter_turned(p[0] - p[3]);
  }
  if (lacks_width) box.collapsed_width = width_axis;
  if (lacks_height) box.collapsed_height = quarter_turned(width_axis);
}

double Penalties::hull_area(const LossShape& a, const LossShape& b) {
  by_points_.assign(a.corners.size() + b.corners.size(), {0, 0});
  if (kind_ == ShapeKind::Rectangle || kind_ == ShapeKind::Cuboid)
    return hull_of_rectangles(a, b, by_points_);
  points_.assign(a.corners.begin(), a.corners.end());
  points_.insert(points_.end(), b.corners.begin(), b.corners.end());
  hull_.assign(points_);
  const std::span<const Point> hull = hull_.corners();
  double twice = 0;
  for (std::size_t k = 0; k < hull.size(); ++k) {
    const Point next = hull[(k + 1) % hull.size()];
    twice += cross(hull[k] - hull[0], next - hull[0]);
    // Each end of an edge moves half of it. The points that lie at that end share the derivative.
    const Point outward = 0.5 * quarter_turned(hull[k] - next);
    for (const Point end : {hull[k], next}) {
      tied_.clear();
      for (std::size_t j = 0; j < points_.size(); ++j) {
        if (points_[j] != end) continue;
        const bool is_of_a = j < a.corners.size();
        if (is_of_a ? stays_ahead(a, j, outward) : stays_ahead(b, j - a.corners.size(), outward))
          tied_.push_back(j);
      }
      for (const std::size_t j : tied_)
        by_points_[j] = by_points_[j] + (1 / static_cast<double>(tied_.size())) * outward;
    }
  }
  return 0.5 * twice;
}

Penalty Penalties::generalized(double iou, LossShape& a, LossShape& b) {
  const double area = hull_area(a, b);
  const double depth = kind_ == ShapeKind::Cuboid ? joint_depth(a, b) : 1;
  if (!(area * depth > 0)) return {0, 0};
  a.by_size = b.by_size = -1 / ((1 + iou) * area * depth);
  const double covered = std::min(-a.by_size * (a.size + b.size), 1.0);
  const Point* slope = by_points_.data();
  for (Point& own : a.slopes) own = own + covered / area * *slope++;
  for (Point& own : b.slopes) own = own + covered / area * *slope++;
  add_depth_slopes(covered / depth, a, b);
  return {1 - covered, covered / (1 + iou)};
}

Penalty Penalties::of(double iou, LossShape& a, LossShape& b) {
  if (loss_ == Loss::Iou || a.corners.empty() || b.corners.empty()) return {0, 0};
  return loss_ == Loss::Giou ? generalized(iou, a, b) : Penalty{distance_penalty(a, b), 0};
}

}  // namespace npuops
