// RoI align, as npuops.torch exports it and as mmdeploy does.
#include <algorithm>
#include <array>

#include "nodes/arguments.hpp"
#include "nodes/node_lists.hpp"
#include "npuops/roi_align.hpp"
#include "runtime/checks.hpp"
#include "runtime/ieee_mode.hpp"

namespace npuops {
namespace {

// The two nodes write the scale in different ways.
RoiAlignOptions options_in(const Attributes& attributes, double spatial_scale) {
  const auto height = find<Index>(attributes, "output_height");
  const auto width = find<Index>(attributes, "output_width");
  if (!height || !width)
    fail("the node lacks output_height or output_width; expected an int for each.");
  const RoiAlignOptions options{
      .output_height = *height,
      .output_width = *width,
      .spatial_scale = spatial_scale,
      .sampling_ratio = find<Index>(attributes, "sampling_ratio").value_or(0),
      .aligned = flag_in(attributes, "aligned", true)};
  check_options(options);
  return options;
}

// Bad rows are treated as npuops.torch does.
Operation pooling(const RoiAlignOptions& options, Angles angles, bool takes_upright) {
  const auto run = [=](Inputs inputs, Outputs outputs) {
    const IeeeMode ieee;
    const ArrayView& features = inputs[0];
    const ArrayView& rois = inputs[1];
    const bool is_rotated = rois.rank == 2 && rois.shape[1] == 6;
    const bool is_upright = rois.rank == 2 && rois.shape[1] == 5 && takes_upright;
    if (features.rank != 4 || !(is_rotated || is_upright)) {
      fail("features has shape " + text_of(shape_of(features)) + " and rois " +
           text_of(shape_of(rois)) + "; expected (N, C, H, W) and " +
           (takes_upright ? "(K, 5) or (K, 6)." : "(K, 6)."));
    }
    const DType dtype = output_dtype(OutputType::AsFirstInput, features.dtype);
    const Floats maps(features, dtype != DType::Float64);
    const Floats rows(rois);
    const Index* extents = features.shape;
    const std::array shape{rois.shape[0], extents[1], options.output_height, options.output_width};
    const auto pool = [&](FloatOutput out) {
      roi_align(maps.all(), {extents[0], extents[1], extents[2], extents[3]},
                {.rows = rows.all(), .rotated = is_rotated, .angles = angles, .lenient = true},
                options, out);
    };
    if (dtype != DType::Float16)
      return pool(allocate_floats(outputs[0], dtype == DType::Float64, shape));
    std::vector<float> pooled(checked_count("the result", shape, kMaxElements));
    pool(pooled);
    std::ranges::transform(pooled, static_cast<std::uint16_t*>(outputs[0](dtype, shape)),
                           to_float16);
  };
  const auto infer = [options](std::span<const Extents> inputs) {
    const Extent regions = inputs[1].size() == 2 ? inputs[1][0] : Extent{};
    const Extent channels = inputs[0].size() == 4 ? inputs[0][1] : Extent{};
    return OutputExtents{
        Extents{regions, channels, Extent{options.output_height}, Extent{options.output_width}}};
  };
  return {run, infer};
}

Operation make_roi_align(const Attributes& attributes) {
  const double scale = decimal_in(attributes, "spatial_scale").value_or(1);
  return pooling(options_in(attributes, scale), angles_in(attributes), true);
}

// The defaults are those of mmcv's RoIAlignRotated.
Operation make_mmdeploy_roi_align(const Attributes& attributes) {
  const double scale = as_written(find<float>(attributes, "spatial_scale").value_or(1));
  const Angles angles{.clockwise = flag_in(attributes, "clockwise", false)};
  return pooling(options_in(attributes, scale), angles, false);
}

}  // namespace

std::vector<NodeType> pooling_nodes() {
  using enum AttributeType;
  return {
      {.domain = kDomain,
       .name = "RoiAlign",
       .least_inputs = 2,
       .most_inputs = 2,
       .outputs = {OutputType::AsFirstInput},
       .attributes = with_angles({{"output_height", Int},
                                  {"output_width", Int},
                                  {"spatial_scale", String},
                                  {"sampling_ratio", Int},
                                  {"aligned", Int}}),
       .make = make_roi_align},
      {.domain = "mmdeploy",
       .name = "MMCVRoIAlignRotated",
       .least_inputs = 2,
       .most_inputs = 2,
       .outputs = {OutputType::AsFirstInput},
       .attributes = {{"output_height", Int},
                      {"output_width", Int},
                      {"spatial_scale", Float},
                      {"sampling_ratio", Int},
                      {"aligned", Int},
                      {"clockwise", Int}},
       .make = make_mmdeploy_roi_align},
  };
}

}  // namespace npuops
