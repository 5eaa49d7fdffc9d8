#include "geometry/polygons/rings.hpp"

#include "geometry/shapes/validate.hpp"
#include "runtime/checks.hpp"

namespace npuops {
namespace {

void check_starts(const char* name, std::span<const Index> starts, Index total) {
  if (starts.empty() || starts.front() != 0 || starts.back() != total ||
      !std::is_sorted(starts.begin(), starts.end())) {
    fail(std::string(name) + " must rise from 0 to " + std::to_string(total) + ".");
  }
}

// As in Format::Quad: if two edges cross, one swap undoes that.
void uncross(std::span<Point, 4> p) {
  const auto parts = [&](int a, int b, int c, int d) {
    const double first = cross(p[b] - p[a], p[c] - p[a]);
    const double second = cross(p[b] - p[a], p[d] - p[a]);
    return std::min(first, second) < 0 && std::max(first, second) > 0;
  };
  if (parts(0, 1, 2, 3) && parts(2, 3, 0, 1)) {
    std::swap(p[1], p[2]);
  } else if (parts(1, 2, 3, 0) && parts(3, 0, 1, 2)) {
    std::swap(p[2], p[3]);
  }
}

std::span<const Point> cleaned(std::span<Point> ring) {
  if (ring.size() > 1 && ring.front() == ring.back()) ring = ring.first(ring.size() - 1);
  if (ring.size() == 4) uncross(ring.first<4>());
  ring = {ring.begin(), std::unique(ring.begin(), ring.end())};
  return ring.size() > 1 && ring.front() == ring.back() ? ring.first(ring.size() - 1) : ring;
}

using XyVector __attribute__((vector_size(2 * sizeof(double)))) = double;

// Two points at a time, which halves the chain of comparisons that wait for each other.
template <class T>
std::optional<Bounds> checked_bounds_of(const T* xy, Index count) {
  const auto point = [&](Index k) { return XyVector{xy[2 * k], xy[2 * k + 1]}; };
  XyVector low = point(0);
  XyVector high = low;
  XyVector zeros{};  // unless a value is a NaN, which comparisons pass over
  for (Index k = 0; k < count; k += 2) {
    const XyVector p = point(k);
    const XyVector q = point(std::min(k + 1, count - 1));
    const XyVector lower = p < q ? p : q;
    const XyVector higher = p > q ? p : q;
    low = lower < low ? lower : low;
    high = higher > high ? higher : high;
    zeros += 0 * (p + q);
  }
  const Bounds bounds{{low[0], low[1]}, {high[0], high[1]}};
  if (zeros[0] + zeros[1] != 0 || !is_coordinate(bounds.low) || !is_coordinate(bounds.high))
    return std::nullopt;
  return bounds;
}

}  // namespace

Rings::Rings(FloatInput xy, Index polygons, Index corners)
    : points(xy), count(polygons), corners_(corners) {
  checked_count("the polygons", std::span(&count, 1), kMaxBoxes);
  const Index shape[] = {polygons, corners, 2};
  check_size("the points", xy.size, checked_count("the points", shape, kMaxElements));
}

Rings::Rings(FloatInput xy, std::span<const Index> ring_starts,
             std::span<const Index> polygon_starts)
    : points(xy),
      count(std::ssize(polygon_starts) - 1),
      ring_starts_(ring_starts),
      polygon_starts_(polygon_starts) {
  check_starts("ring_starts", ring_starts, xy.size / 2);
  check_size("the points", xy.size, 2 * ring_starts.back());
  check_starts("polygon_starts", polygon_starts, std::ssize(ring_starts) - 1);
  checked_count("the polygons", std::span(&count, 1), kMaxBoxes);
}

std::optional<Bounds> checked_bounds(const Rings& rings, Index polygon) {
  const Index first = first_point_of(rings, polygon);
  const Index count = first_point_of(rings, polygon + 1) - first;
  if (count == 0) return Bounds{{0, 0}, {0, 0}};
  if (rings.points.wide)
    return checked_bounds_of(static_cast<const double*>(rings.points.data) + 2 * first, count);
  return checked_bounds_of(static_cast<const float*>(rings.points.data) + 2 * first, count);
}

void append_points(const Rings& rings, Index polygon, std::vector<Point>& points) {
  const Index first = first_point_of(rings, polygon);
  const Index count = first_point_of(rings, polygon + 1) - first;
  points.resize(points.size() + count);
  const std::span<Point> added = std::span(points).last(count);
  for (Index k = 0; k < count; ++k) {
    added[k] = {get(rings.points, 2 * (first + k)), get(rings.points, 2 * (first + k) + 1)};
  }
}

void split_into_rings(const Rings& rings, Index polygon, std::span<Point> points,
                      std::vector<std::span<const Point>>& out) {
  out.clear();
  for (Index r = rings.first_ring(polygon); r < rings.first_ring(polygon + 1); ++r) {
    const Index corners = rings.first_point(r + 1) - rings.first_point(r);
    out.push_back(cleaned(points.first(corners)));
    points = points.subspan(corners);
  }
}

void check_points(const Rings& rings, Index polygon, const std::string& label) {
  std::vector<Point> points;
  append_points(rings, polygon, points);
  const auto bad = std::find_if_not(points.begin(), points.end(), is_coordinate);
  if (bad == points.end()) return;
  fail(label + " has (" + text_of(bad->x) + ", " + text_of(bad->y) + ") as its point " +
       std::to_string(bad - points.begin()) +
       (std::isfinite(bad->x) && std::isfinite(bad->y)
            ? ", which is out of range; expected coordinates up to " + text_of(kMaxCoordinate) + "."
            : ", which holds a NaN or an infinity; expected finite numbers."));
}

std::string label_of(const BoxOptions& options, Index row) {
  return options.name + subscript(options.axes, row);
}

void check_naming(const BoxOptions& options, Index count) {
  if (options.name == nullptr) fail("name is null; expected a string.");
  if (!options.axes.empty())
    check_size(options.name, count, checked_count(options.name, options.axes, kMaxBoxes));
}

}  // namespace npuops
