// A box has several spellings. Each member of a group is first respelled so that its corners lie
// nearest to the owner's, and the mean is taken of the differences from the owner.
#include <algorithm>
#include <array>
#include <limits>

#include "detection/suppress.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

using Difference = std::array<double, 8>;

Difference rectangle_difference(const Boxes& boxes, Index row, Index owner) {
  const double half = half_turn(boxes.options.angles);
  const auto angle = [&](Index of) {
    return unwound(value_at(boxes, of, 4), boxes.options.angles);
  };
  const Point shift = point_at(boxes, row, 0) - point_at(boxes, owner, 0);
  const Point wanted = point_at(boxes, owner, 2);
  Point sides = point_at(boxes, row, 2);
  double turn = std::remainder(angle(row) - angle(owner), half);
  const double radians = std::abs(turn * radians_a_unit(boxes.options.angles));
  const Point swapped{sides.y, sides.x};
  if (dot(swapped, wanted) * std::sin(radians) > dot(sides, wanted) * std::cos(radians)) {
    sides = swapped;
    turn -= std::copysign(half / 2, turn);
  }
  return {shift.x, shift.y, sides.x - wanted.x, sides.y - wanted.y, turn};
}

Difference corner_difference(const Boxes& boxes, Index row, Index owner) {
  Point gaps[4][4];
  for (int k = 0; k < 4; ++k) {
    for (int j = 0; j < 4; ++j)
      gaps[k][j] = point_at(boxes, row, 2 * j) - point_at(boxes, owner, 2 * k);
  }
  std::array order{0, 1, 2, 3};
  std::array best = order;
  double least = std::numeric_limits<double>::infinity();
  do {
    double distance = 0;
    for (int k = 0; k < 4; ++k) distance += dot(gaps[k][order[k]], gaps[k][order[k]]);
    if (distance < least) {
      least = distance;
      best = order;
    }
  } while (std::next_permutation(order.begin(), order.end()));
  Difference difference;
  for (int k = 0; k < 4; ++k) {
    difference[2 * k] = gaps[k][best[k]].x;
    difference[2 * k + 1] = gaps[k][best[k]].y;
  }
  return difference;
}

auto difference_for(Format format) {
  switch (format) {
    case Format::Rotated:
      return rectangle_difference;
    case Format::Quad:
      return corner_difference;
    case Format::RotatedXyxy:
    case Format::Cuboid:
    case Format::Footprint:
      break;
  }
  fail(std::string("boxes of format \"") + info_of(format).name + "\" cannot be merged.");
}

}  // namespace

Merged merge_boxes(const Detections& detections, const NmsOptions& options) {
  const IeeeMode mode;
  const Boxes& boxes = detections.boxes;
  const int columns = info_of(boxes.format).columns;
  const auto difference_of = difference_for(boxes.format);
  const Candidates candidates(detections, options, ScoresAre::Weights);
  const Buffer<Index> owners(boxes.count);
  Merged merged{suppress_into_groups(detections, candidates, owners.data()), {}};
  const Index groups = std::ssize(merged.kept);
  const Buffer<Row> group_of(boxes.count);
  for (Row group = 0; group < groups; ++group) group_of[merged.kept[group]] = group;

  // Weights are relative to the owner's, the largest, so their sum neither overflows nor is 0.
  merged.boxes.resize(groups * columns);
  std::vector<double> totals(groups, 1);
  InterruptBudget budget;
  for (Row row = 0; row < boxes.count; ++row) {
    const Index owner = owners[row];
    if (owner < 0 || owner == row) continue;
    const double best = score_at(detections.scores, static_cast<Row>(owner));
    const double weight = best > 0 ? score_at(detections.scores, row) / best : 1;
    const Difference difference = difference_of(boxes, row, owner);
    const Index group = group_of[owner];
    for (int k = 0; k < columns; ++k) merged.boxes[group * columns + k] += weight * difference[k];
    totals[group] += weight;
    budget.spend(1);
  }
  for (Index group = 0; group < groups; ++group) {
    for (int k = 0; k < columns; ++k) {
      double& value = merged.boxes[group * columns + k];
      value = value_at(boxes, merged.kept[group], k) + value / totals[group];
    }
  }
  return merged;
}

}  // namespace npuops
