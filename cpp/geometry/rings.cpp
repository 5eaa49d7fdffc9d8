#include "geometry/rings.hpp"

#include "runtime/checks.hpp"

namespace npuops {
namespace {

void check_starts(const char* name, std::span<const Index> starts, Index total) {
  if (starts.empty() || starts.front() != 0 || starts.back() != total ||
      !std::is_sorted(starts.begin(), starts.end())) {
    fail(std::string(name) + " must rise from 0 to " + std::to_string(total) + ".");
  }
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

void append_points(const Rings& rings, Index polygon, std::vector<Point>& points) {
  const Index first = rings.first_point(rings.first_ring(polygon));
  const Index count = rings.first_point(rings.first_ring(polygon + 1)) - first;
  points.resize(points.size() + count);
  const std::span<Point> added = std::span(points).last(count);
  for (Index k = 0; k < count; ++k) {
    added[k] = {get(rings.points, 2 * (first + k)), get(rings.points, 2 * (first + k) + 1)};
  }
}

void check_points(std::span<const Point> points, const std::string& label) {
  const auto bad = std::find_if_not(points.begin(), points.end(), is_coordinate);
  if (bad == points.end()) return;
  fail(label + " has (" + text_of(bad->x) + ", " + text_of(bad->y) + ") as its point " +
       std::to_string(bad - points.begin()) +
       (std::isfinite(bad->x) && std::isfinite(bad->y)
            ? ", which is out of range; expected coordinates up to " + text_of(kMaxCoordinate) + "."
            : ", which holds a NaN or an infinity; expected finite numbers."));
}

}  // namespace npuops
