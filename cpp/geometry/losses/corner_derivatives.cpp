// As in kernels/gradient.cpp: moving an edge outward adds area along the part of it that is inside.
#include "geometry/losses/corner_derivatives.hpp"

#include "geometry/losses/chain_rule.hpp"
#include "geometry/losses/gradient_arrays.hpp"
#include "geometry/polygons/polygon_store.hpp"
#include "geometry/polygons/rings.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

// Where the segment from p to q meets the line along `edge` from the origin, as a share of `edge`;
// and by how much it goes from the right of that line to its left. An end on the line counts half.
struct Meeting {
  double share, crossing;
};

Meeting meeting_of(Point edge, Point p, Point q) {
  const auto side_of = [&](Point end) {
    const double noise = 2e-15 * (dot(edge, edge) + (std::abs(edge.x) + std::abs(edge.y)) *
                                                        (std::abs(end.x) + std::abs(end.y)));
    return std::abs(cross(edge, end)) > noise ? cross(edge, end) : 0;
  };
  const auto half_sign = [](double side) { return side == 0 ? 0 : std::copysign(0.5, side); };
  const double before = side_of(p);
  const double after = side_of(q);
  const double crossing = half_sign(after) - half_sign(before);
  if (crossing == 0) return {0, 0};
  return {dot(edge, p + before / (before - after) * (q - p)) / dot(edge, edge), crossing};
}

}  // namespace

CornerDerivatives::CornerDerivatives(const Boxes& boxes, Index row, Point viewpoint)
    : boxes_(boxes), row_(row), viewpoint_(viewpoint) {
  std::vector<Point> points;
  std::vector<std::span<const Point>> rings;
  if (boxes.store == nullptr) {
    ShapeSet quad(ShapeKind::Quad);
    quad.assign(boxes, {nullptr, row, 1});
    for (const Point corner : quad.corners_from(viewpoint, 0)) points.push_back(corner);
    rings = {points};
  } else if (boxes.store->rows[row].size >= 0) {  // else it is padding
    const Rings& given = as_polygons(*boxes.store).rings();
    append_points(given, row, points);
    for (Point& p : points) p = p - viewpoint;
    split_into_rings(given, row, points, rings);
  }
  for (const auto ring : rings) {
    const Index first = std::ssize(corners);
    corners.insert(corners.end(), ring.begin(), ring.end());
    for (Index k = 1; k <= std::ssize(ring); ++k) next_.push_back(first + k % std::ssize(ring));
  }
  slopes.assign(corners.size(), {0, 0});
  if (boxes.store != nullptr) {
    cut_edges();
    return;
  }
  // A box's inside is left of its edges, even where a side of 0 lays two of them on one line.
  for (Index k = 0; k < 4; ++k) {
    if (corners[k] != corners[next_[k]]) pieces_.push_back({k, next_[k], 0, 1, 1});
  }
}

// Just left of an edge is inside after an odd number of other edges have crossed that line.
void CornerDerivatives::cut_edges() {
  InterruptBudget budget;
  std::vector<double> cuts;
  for (Index k = 0; k < std::ssize(corners); ++k, budget.spend(std::ssize(corners))) {
    const Point edge = corners[next_[k]] - corners[k];
    if (dot(edge, edge) == 0 || next_[next_[k]] == k) continue;
    bool is_inside = false;
    cuts.assign(1, 1.0);
    for (Index j = 0; j < std::ssize(corners); ++j) {
      const Point p = corners[j] - corners[k];
      const Point q = corners[next_[j]] - corners[k];
      if ((cross(edge, p) > 0) == (cross(edge, q) > 0)) continue;
      const double share =
          dot(edge, p + cross(edge, p) / (cross(edge, p) - cross(edge, q)) * (q - p)) /
          dot(edge, edge);
      if (share <= 0) is_inside = !is_inside;
      if (share > 0 && share < 1) cuts.push_back(share);
    }
    std::sort(cuts.begin(), cuts.end());
    double begin = 0;
    for (const double end : cuts) {
      pieces_.push_back({k, next_[k], begin, end, is_inside ? 1.0 : -1.0});
      is_inside = !is_inside;
      begin = end;
    }
  }
}

void CornerDerivatives::add_slopes(const ShapeSet& others, Index shape, double by_shared,
                                   double by_size) {
  const EdgeTree* other = as_polygons(others.store()).tree(others.row_in_store(shape));
  InterruptBudget budget;
  const Index edges = other != nullptr ? Index{other->leaf_count} * kLeafEdges : 0;
  for (const Piece& piece : pieces_) {
    const Point edge = corners[piece.to] - corners[piece.from];
    double weight = by_size * (piece.end - piece.begin);  // the integrals of it, and of t times it
    double moment = 0.5 * weight * (piece.begin + piece.end);
    for (Index j = 0; j < edges; ++j) {
      const EdgeLeaf& leaf = other->leaves[j / kLeafEdges];
      const Index k = j % kLeafEdges;
      const Point shift =
          (Point{other->origin_x, other->origin_y} - viewpoint_) - corners[piece.from];
      const Meeting meeting = meeting_of(edge, Point{leaf.x0[k], leaf.y0[k]} + shift,
                                         Point{leaf.x1[k], leaf.y1[k]} + shift);
      const double t = std::clamp(meeting.share, piece.begin, piece.end);
      weight += by_shared * leaf.sign[k] * meeting.crossing * t;
      moment += 0.5 * by_shared * leaf.sign[k] * meeting.crossing * t * t;
    }
    const Point outward = -piece.sign * quarter_turned(edge);
    slopes[piece.from] = slopes[piece.from] + (weight - moment) * outward;
    slopes[piece.to] = slopes[piece.to] + moment * outward;
    budget.spend(edges);
  }
}

void CornerDerivatives::write(FloatOutput out) const {
  if (boxes_.store == nullptr) {
    double fields[kGradientFields] = {};
    std::memcpy(fields, slopes.data(), 4 * sizeof(Point));
    return write_gradients(boxes_, row_, 1, {fields, 1}, out);
  }
  // Corners may have been dropped or put in order, so each is found again by its place.
  std::vector<Point> given;
  append_points(as_polygons(*boxes_.store).rings(), row_, given);
  const Index first_point = values_before(boxes_, row_) / 2;
  std::vector<bool> used(corners.size());
  std::size_t first_unused = 0;
  for (Index k = 0; k < std::ssize(given); ++k) {
    while (first_unused < used.size() && used[first_unused]) ++first_unused;
    std::size_t found = first_unused;
    const std::size_t end = std::min(first_unused + 4, used.size());
    while (found < end && (used[found] || corners[found] != given[k] - viewpoint_)) ++found;
    const Point slope = found < end ? slopes[found] : Point{0, 0};
    if (found < end) used[found] = true;
    put_row(out, first_point + k, std::array{slope.x, slope.y});
  }
}

}  // namespace npuops
