#include "npuops/loss.hpp"

#include <atomic>

#include "geometry/losses/chain_rule.hpp"
#include "geometry/losses/corner_derivatives.hpp"
#include "geometry/losses/gradient_arrays.hpp"
#include "geometry/losses/penalty.hpp"
#include "geometry/losses/upright_penalty.hpp"
#include "geometry/shapes/bad_pairs.hpp"
#include "geometry/shapes/pairing.hpp"
#include "runtime/arithmetic.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

constexpr Index kBlock = 64;

// The predictions or the targets of one block of pairs, and the gradients by them.
struct LossInput {
  LossInput(const Boxes& rows, const ShapeSet& prepared, FloatOutput gradient, Index first_row,
            Index count)
      : boxes(rows), set(prepared), out(gradient), first(first_row) {
    set.kernels().sizes(set.shapes(), count, sizes);
  }

  // Its corners are seen from `viewpoint`, and its heights from `base`. They last until the next
  // call.
  LossShape shape_at(Index k, Point viewpoint, double base) {
    corners = set.corners_from(viewpoint, k);
    slopes = {};
    LossShape shape{corners, slopes, sizes[k]};
    find_collapsed_sides(boxes, first + k, shape);
    if (set.kind() == ShapeKind::Rectangle || set.kind() == ShapeKind::Cuboid)
      shape.axis = set.width_axis(k);
    if (set.kind() == ShapeKind::Cuboid) {
      shape.floor = (set.z_and_depth(k).x - base) - 0.5 * set.z_and_depth(k).y;
      shape.ceiling = (set.z_and_depth(k).x - base) + 0.5 * set.z_and_depth(k).y;
    }
    return shape;
  }

  UprightLossBox upright_box_at(Index k, Point viewpoint) const {
    return {set.edges_from(viewpoint, k), sizes[k]};
  }

  // The edges' derivatives go to the first corner and the third, which lie on all four.
  void keep_penalty_derivatives(Index k, const UprightLossBox& box) {
    by_penalty[0][k] = box.by_low.x;
    by_penalty[1][k] = box.by_low.y;
    by_penalty[4][k] = box.by_high.x;
    by_penalty[5][k] = box.by_high.y;
    for (const int field : {2, 3, 6, 7, 8, 9}) by_penalty[field][k] = 0;
  }

  // Stores them as the kernels do: by each corner's x and y, then by z and by the depth.
  void keep_penalty_derivatives(Index k, const LossShape& shape) {
    const bool is_solid = set.kind() == ShapeKind::Cuboid;
    const double by_area = shape.by_size * (is_solid ? shape.ceiling - shape.floor : 1);
    for (int c = 0; c < 4; ++c) {
      const Point slope =
          slopes[c] + 0.5 * by_area * quarter_turned(corners[(c + 3) % 4] - corners[(c + 1) % 4]);
      by_penalty[2 * c][k] = slope.x;
      by_penalty[2 * c + 1][k] = slope.y;
    }
    const double area = is_solid ? 4 * set.half_sides(k).x * set.half_sides(k).y : 0;
    by_penalty[8][k] = is_solid ? shape.by_floor + shape.by_ceiling : 0;
    by_penalty[9][k] =
        is_solid ? 0.5 * (shape.by_ceiling - shape.by_floor) + shape.by_size * area : 0;
  }

  void write(const LossInput& other, Index count, const double* by_iou, bool has_penalty) const {
    if (out.data == nullptr) return;
    double fields[kGradientFields][kBlock];
    const Shapes sums{&fields[0][0], kBlock};
    set.kernels().gradient_aligned(set.shapes(), other.set.shapes(), count, Measure::OverUnion,
                                   by_iou, sums);
    for (int f = 0; has_penalty && f < kGradientFields; ++f) {
      for (Index k = 0; k < count; ++k) fields[f][k] += by_penalty[f][k];
    }
    write_gradients(boxes, first, count, sums, out);
  }

  const Boxes& boxes;
  const ShapeSet& set;
  FloatOutput out;
  Index first;
  double sizes[kBlock];
  double by_penalty[kGradientFields][kBlock];
  std::array<Point, 4> corners, slopes;  // of the latest shape
};

void losses_of_boxes(LossInput& a, LossInput& b, Loss kind, std::span<double> values) {
  if (is_upright(a.set.kind()) && a.out.data == nullptr && b.out.data == nullptr)
    return upright_losses(kind, a.set, a.sizes, b.set, b.sizes, values);
  Penalties penalties(kind, a.set.kind());
  double by_iou[kBlock] = {};
  for (Index k = 0; k < std::ssize(values); ++k) {
    Penalty penalty{0, 0};
    const auto keep_derivatives = [&](const auto& first, const auto& second) {
      if (a.out.data != nullptr) a.keep_penalty_derivatives(k, first);
      if (b.out.data != nullptr) b.keep_penalty_derivatives(k, second);
    };
    if (kind != Loss::Iou && is_upright(a.set.kind())) {
      UprightLossBox first = a.upright_box_at(k, a.set.origin(k));
      UprightLossBox second = b.upright_box_at(k, a.set.origin(k));
      penalty = upright_penalty(kind, values[k], first, second);
      keep_derivatives(first, second);
    } else if (kind != Loss::Iou) {
      const double base = a.set.kind() == ShapeKind::Cuboid ? a.set.z_and_depth(k).x : 0;
      LossShape first = a.shape_at(k, a.set.origin(k), base);
      LossShape second = b.shape_at(k, a.set.origin(k), base);
      penalty = penalties.of(values[k], first, second);
      keep_derivatives(first, second);
    }
    values[k] = 1 - values[k] + penalty.value;
    by_iou[k] = penalty.by_iou - 1;
  }
  a.write(b, std::ssize(values), by_iou, kind != Loss::Iou);
  b.write(a, std::ssize(values), by_iou, kind != Loss::Iou);
}

void losses_of_polygons(const LossInput& a, const LossInput& b, Loss kind,
                        std::span<double> values) {
  Penalties penalties(kind, ShapeKind::Indirect);
  for (Index k = 0; k < std::ssize(values); ++k) {
    CornerDerivatives own(a.boxes, a.first + k, a.set.origin(k));
    CornerDerivatives other(b.boxes, b.first + k, a.set.origin(k));
    LossShape first{own.corners, own.slopes, a.sizes[k]};
    LossShape second{other.corners, other.slopes, b.sizes[k]};
    if (a.boxes.store == nullptr) find_collapsed_sides(a.boxes, a.first + k, first);
    if (b.boxes.store == nullptr) find_collapsed_sides(b.boxes, b.first + k, second);
    const double iou = values[k];
    const Penalty penalty = penalties.of(iou, first, second);
    values[k] = 1 - iou + penalty.value;
    const double per_union =
        iou > 0 ? (penalty.by_iou - 1) * (1 + iou) / (first.size + second.size) : 0;
    const auto write = [&](CornerDerivatives& derivatives, const LossInput& input,
                           const LossInput& against, const LossShape& shape) {
      if (input.out.data == nullptr) return;
      derivatives.add_slopes(against.set, k, per_union * (1 + iou),
                             shape.by_size - per_union * iou);
      derivatives.write(input.out);
    };
    write(own, a, b, first);
    write(other, b, a, second);
  }
}

}  // namespace

void box_loss(const Boxes& predicted, const Boxes& target, Loss kind, FloatOutput losses,
              Gradients gradients) {
  check_choice("kind", kind, Loss::Ciou);
  const ShapeKind shapes = common_kind(predicted, target);
  if (kind == Loss::Ciou && !is_upright(shapes))
    fail("kind \"ciou\" is for upright boxes; for other shapes pass \"diou\".");
  if (!std::ranges::equal(predicted.axes(), target.axes())) {
    fail("there are " + text_of(predicted.axes()) + " predictions and " + text_of(target.axes()) +
         " targets; expected one for each.");
  }
  check_size("losses", losses.size, predicted.count);
  check_gradient_size(predicted, gradients.by_a);
  validate(predicted);
  check_gradient_size(target, gradients.by_b);
  validate(target);
  const Broadcast pairs(predicted.axes(), target.axes());
  std::atomic<bool> is_clean{true};
  const auto run_block = [&](PairBlock& block, Index begin, Index end) {
    if (!block.assign(begin, end)) is_clean = false;
    double room[kBlock];
    const std::span<double> values(room, end - begin);
    block.first.kernels().overlap_aligned(block.first.shapes(), block.second.shapes(), end - begin,
                                          Measure::OverUnion, values, 0);
    LossInput a(predicted, block.first, gradients.by_a, begin, end - begin);
    LossInput b(target, block.second, gradients.by_b, begin, end - begin);
    if (shapes == ShapeKind::Indirect) {
      losses_of_polygons(a, b, kind, values);
    } else {
      losses_of_boxes(a, b, kind, values);
    }
    for (Index k = begin; k < end; ++k) put(losses, k, values[k - begin]);
  };
  const double each = nanoseconds_for(pair_cost(predicted, target), 2 * work::kGeometry);
  parallel_for(divide_up(losses.size, kBlock), nanoseconds_for(losses.size, each),
               [&](Index begin, Index end) {
                 PairBlock block(predicted, target, pairs);
                 for (Index k = begin; k < end; ++k)
                   run_block(block, k * kBlock, std::min((k + 1) * kBlock, losses.size));
               });
  if (is_clean) return;
  mark_bad_results(predicted, target, true, losses);
  mark_bad_gradients(predicted, target, true, nullptr, gradients);
}

}  // namespace npuops
