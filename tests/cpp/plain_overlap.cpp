#include "plain_overlap.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

namespace npuops::tests {
namespace {

using Real = long double;
using Point = std::complex<Real>;
using Polygon = std::vector<Point>;

Real turn(Point a, Point b, Point c) { return (std::conj(b - a) * (c - a)).imag(); }

Real signed_area(const Polygon& p) {
  Real twice = 0;
  for (std::size_t k = 2; k < p.size(); ++k) twice += turn(p[0], p[k - 1], p[k]);
  return twice / 2;
}

bool segments_cross(Point a, Point b, Point c, Point d) {
  return turn(a, b, c) * turn(a, b, d) < 0 && turn(c, d, a) * turn(c, d, b) < 0;
}

Polygon polygon_of(std::span<const double> row, Format format, Angles angles, Point origin) {
  Polygon p;
  if (format == Format::Quad) {
    for (int k = 0; k < 4; ++k) p.push_back(Point(row[2 * k], row[2 * k + 1]) - origin);
    if (segments_cross(p[0], p[1], p[2], p[3])) std::swap(p[1], p[2]);
    if (segments_cross(p[1], p[2], p[3], p[0])) std::swap(p[2], p[3]);
    return p;
  }
  if (is_upright(format)) {
    const Point given = Point(row[0], row[1]) - origin;
    const Point sides =
        Point(row[2], row[3]) - (format == Format::Xyxy ? Point(row[0], row[1]) : Point());
    const Point low = format == Format::Cxcywh ? given - sides / Real{2} : given;
    return {low, low + sides.real(), low + sides, low + Point(0, sides.imag())};
  }
  const int width = format == Format::Rotated ? 2 : 3;
  const Real angle =
      angles.degrees ? std::fmod(row.back(), 360) * std::numbers::pi_v<Real> / 180 : row.back();
  for (const Point corner : {Point(-1, -1), Point(1, -1), Point(1, 1), Point(-1, 1)}) {
    const Point local(corner.real() * row[width] / 2, corner.imag() * row[width + 1] / 2);
    p.push_back(Point(row[0], row[1]) - origin +
                local * std::polar<Real>(1, angles.clockwise ? angle : -angle));
  }
  return p;
}

// The area that two triangles share, with the product of their windings as its sign.
Real shared_area(Polygon subject, Polygon window) {
  const bool reversed = signed_area(window) < 0;
  if (signed_area(window) == 0) return 0;
  if (reversed) std::swap(window[1], window[2]);
  for (int edge = 0; edge < 3; ++edge) {
    Polygon inside;
    for (std::size_t k = 0; k < subject.size(); ++k) {
      const Point p = subject[k];
      const Point q = subject[(k + 1) % subject.size()];
      const Real from = turn(window[edge], window[(edge + 1) % 3], p);
      const Real to = turn(window[edge], window[(edge + 1) % 3], q);
      if (from >= 0) inside.push_back(p);
      if (from * to < 0) inside.push_back(p + (q - p) * (from / (from - to)));
    }
    subject = inside;
  }
  return reversed ? -signed_area(subject) : signed_area(subject);
}

Real diameter(const Polygon& p) {
  Real longest = 0;
  for (const Point a : p) {
    for (const Point b : p) longest = std::max(longest, std::abs(a - b));
  }
  return longest;
}

// When a corner all but touches an edge that is not its own, rounding decides whether they cross.
bool is_ambiguous(std::span<const double> row) {
  const auto corner = [&](int k) { return Point(row[k % 4 * 2], row[k % 4 * 2 + 1]); };
  for (int k = 0; row.size() == 8 && k < 8; ++k) {
    const Point start = corner(k / 2);
    const Point seen = (corner(k / 2 + 2 + k % 2) - start) / (corner(k / 2 + 1) - start);
    if (std::abs(seen.imag()) < 1e-9 && std::abs(seen.real() - 0.5) < 0.5 + 1e-9) return true;
  }
  return false;
}

}  // namespace

PlainOverlap plain_overlap(std::span<const double> a, Format format_a, std::span<const double> b,
                           Format format_b, Angles angles, Mode mode) {
  const Point origin(a[0], a[1]);
  const Polygon p = polygon_of(a, format_a, angles, origin);
  const Polygon q = polygon_of(b, format_b, angles, origin);
  Real shared = 0;
  for (const int i : {1, 2}) {
    for (const int j : {1, 2})
      shared += shared_area({q[0], q[j], q[j + 1]}, {p[0], p[i], p[i + 1]});
  }
  shared = std::abs(shared);
  Real size_a = std::abs(signed_area(p));
  Real size_b = std::abs(signed_area(q));
  const Real longest = std::max(diameter(p), diameter(q));
  if (is_ambiguous(a) || is_ambiguous(b)) return {0, false};
  const bool is_promised =
      longest <= 1e5 * size_a / diameter(p) && longest <= 1e5 * size_b / diameter(q);
  if (format_a == Format::Cuboid) {
    const Real lift = Real{b[2]} - a[2];
    const Real reach = (Real{a[5]} + b[5]) / 2 - std::abs(lift);
    shared *= std::clamp<Real>(reach, 0, std::min(a[5], b[5]));
    size_a *= a[5];
    size_b *= b[5];
    if (std::max(a[5], b[5]) > 1e5 * std::min(a[5], b[5])) return {0, false};
  }
  Real divisor = size_a;
  if (mode == Mode::Iou) divisor = size_a + size_b - shared;
  if (mode == Mode::Ios) divisor = std::min(size_a, size_b);
  return {shared > 0 ? static_cast<double>(shared / divisor) : 0, is_promised};
}

}  // namespace npuops::tests
