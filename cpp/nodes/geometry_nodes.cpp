// npuops::BoxIoU, BoxLoss and BoxContains.
#include <utility>

#include "nodes/arguments.hpp"
#include "nodes/node_lists.hpp"
#include "npuops/loss.hpp"
#include "npuops/points.hpp"
#include "runtime/checks.hpp"

namespace npuops {
namespace {

// The axes of an array of shapes, without those of a shape's own coordinates.
Extents axes_of(const Extents& input, Format format) {
  if (input.size() < 2 || (format == Format::Quad && input.back().size < 0)) return {};
  return {input.begin(), input.end() - (input.back().size == 2 ? 2 : 1)};
}

// As NumPy broadcasts, for extents that may be unknown.
Extents broadcast_axes(Extents a, Extents b) {
  if (a.size() < b.size()) std::swap(a, b);
  for (std::size_t k = 0; k < b.size(); ++k) {
    Extent& extent = a[a.size() - b.size() + k];
    if (extent.size == 1 || b[k].size > 1) {
      extent = b[k];
    } else if (extent.size < 0 && b[k].size != 1 && extent.name != b[k].name) {
      extent = {};
    }
  }
  return a;
}

// The result's axes when the sets are compared row by row.
Extents row_by_row(const Extents& a, const Extents& b) {
  if (a.empty() || b.empty()) return {};
  return broadcast_axes(a, b);
}

// (..., N, K), for sets with the axes (..., N) and (..., K).
Extents all_pairs(const Extents& a, const Extents& b) {
  if (a.empty() || b.empty()) return {};
  Extents result = broadcast_axes({a.begin(), a.end() - 1}, {b.begin(), b.end() - 1});
  result.push_back(a.back());
  result.push_back(b.back());
  return result;
}

Operation make_box_iou(const Attributes& attributes) {
  const ShapesReader first(attributes, "format_a", "a");
  const ShapesReader second(attributes, "format_b", "b");
  const OverlapOptions options{mode_in(attributes), flag_in(attributes, "aligned", false)};
  const auto run = [=](Inputs inputs, Outputs outputs) {
    const ShapesInput a = first.read(inputs[0]);
    const ShapesInput b = second.read(inputs[1]);
    const auto shape = overlap_shape(a.boxes().axes(), b.boxes().axes(), options.aligned);
    overlap(a.boxes(), b.boxes(), allocate_floats(outputs[0], is_wide(inputs), shape), options);
  };
  const auto infer = [=](std::span<const Extents> inputs) {
    const Extents a = axes_of(inputs[0], first.format);
    const Extents b = axes_of(inputs[1], second.format);
    return OutputExtents{options.aligned ? row_by_row(a, b) : all_pairs(a, b)};
  };
  return {run, infer};
}

Operation make_box_loss(const Attributes& attributes) {
  const ShapesReader first(attributes, "format_a", "pred");
  const ShapesReader second(attributes, "format_b", "target");
  const auto kind = choice_in(attributes, "kind", kLossNames).value_or(Loss::Iou);
  const auto run = [=](Inputs inputs, Outputs outputs) {
    const ShapesInput a = first.read(inputs[0]);
    box_loss(a.boxes(), second.read(inputs[1]).boxes(), kind,
             allocate_floats(outputs[0], is_wide(inputs), a.boxes().axes()));
  };
  const auto infer = [=](std::span<const Extents> inputs) {
    return OutputExtents{axes_of(inputs[0], first.format)};
  };
  return {run, infer};
}

Operation make_box_contains(const Attributes& attributes) {
  const ShapesReader reader(attributes, "format", "shapes");
  const auto run = [=](Inputs inputs, Outputs outputs) {
    const ShapesInput shapes = reader.read(inputs[0]);
    const Floats values(inputs[1]);
    const Points points(values.all(), shape_of(inputs[1]));
    const auto shape = overlap_shape(shapes.boxes().axes(), points.axes, false);
    const auto count = static_cast<std::size_t>(checked_count("the result", shape, kMaxElements));
    contains(shapes.boxes(), points, {static_cast<bool*>(outputs[0](DType::Bool, shape)), count});
  };
  const auto infer = [=](std::span<const Extents> inputs) {
    Extents points = inputs[1];
    if (!points.empty()) points.pop_back();
    return OutputExtents{all_pairs(axes_of(inputs[0], reader.format), points)};
  };
  return {run, infer};
}

}  // namespace

std::vector<NodeType> geometry_nodes() {
  using enum AttributeType;
  return {
      {.domain = kDomain,
       .name = "BoxIoU",
       .least_inputs = 2,
       .most_inputs = 2,
       .outputs = {OutputType::Working},
       .attributes = with_angles(
           {{"format_a", String}, {"format_b", String}, {"mode", String}, {"aligned", Int}}),
       .make = make_box_iou},
      {.domain = kDomain,
       .name = "BoxLoss",
       .least_inputs = 2,
       .most_inputs = 2,
       .outputs = {OutputType::Working},
       .attributes = with_angles({{"format_a", String}, {"format_b", String}, {"kind", String}}),
       .make = make_box_loss},
      {.domain = kDomain,
       .name = "BoxContains",
       .least_inputs = 2,
       .most_inputs = 2,
       .outputs = {OutputType::Bool},
       .attributes = with_angles({{"format", String}}),
       .make = make_box_contains},
  };
}

}  // namespace npuops
