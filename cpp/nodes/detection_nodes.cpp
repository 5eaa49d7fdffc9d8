// npuops::NMS and Decode.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "detection/candidates.hpp"
#include "nodes/arguments.hpp"
#include "nodes/node_lists.hpp"
#include "npuops/decode.hpp"
#include "runtime/checks.hpp"

namespace npuops {
namespace {

// Numbers that are equal exactly where the labels are.
std::vector<Index> labels_in(const ArrayView& x) {
  if (x.dtype == DType::Int64 || x.dtype == DType::UInt64) {
    return {static_cast<const Index*>(x.data), static_cast<const Index*>(x.data) + x.size};
  }
  const Floats values(x);
  std::vector<Index> labels(x.size);
  for (Index k = 0; k < x.size; ++k) {
    const double label = get(values.all(), k);
    if (label != std::trunc(label) || std::abs(label) >= 0x1p63)
      fail("a label is " + text_of(label) + "; expected an integer.");
    labels[k] = static_cast<Index>(label);
  }
  return labels;
}

Operation make_nms(const Attributes& attributes) {
  const ShapesReader reader(attributes, "format", "boxes");
  const NmsOptions options{decimal_in(attributes, "iou_threshold").value_or(NAN),
                           decimal_in(attributes, "score_threshold").value_or(-HUGE_VAL),
                           find<Index>(attributes, "max_output"), mode_in(attributes)};
  check_options(options);
  const auto run = [=](Inputs inputs, Outputs outputs) {
    const ShapesInput shapes = reader.read(inputs[0]);
    for (const ArrayView& column : inputs.subspan(1)) {
      if (column.rank == 1 && std::ranges::equal(shapes.boxes().axes(), shape_of(column))) continue;
      fail("there are " + text_of(shapes.boxes().axes()) + " boxes and " +
           text_of(shape_of(column)) + " scores or labels; expected (N,) of each.");
    }
    const Floats values(inputs[1]);
    const Scores scores =
        inputs[1].dtype == DType::Int64
            ? Scores(std::span(static_cast<const Index*>(inputs[1].data), inputs[1].size))
            : values.all();
    const std::vector<Index> labels =
        inputs.size() > 2 ? labels_in(inputs[2]) : std::vector<Index>{};
    const std::vector<Index> kept = nms({shapes.boxes(), scores, labels}, options);
    write_indices(outputs[0], std::array{std::ssize(kept)}, kept);
  };
  return {run, [](std::span<const Extents> /*inputs*/) { return OutputExtents{Extents(1)}; }};
}

std::vector<ImageSize> sizes_in(const Attributes& attributes, const char* name) {
  const auto sides = find<std::vector<Index>>(attributes, name).value_or(std::vector<Index>{});
  if (sides.size() % 2 != 0)
    fail(std::string(name) + " has an odd count of numbers; expected (h, w).");
  std::vector<ImageSize> sizes;
  for (std::size_t k = 0; k < sides.size(); k += 2)
    sizes.push_back({static_cast<double>(sides[k]), static_cast<double>(sides[k + 1])});
  return sizes;
}

DecodeOptions decode_options(const Attributes& attributes) {
  DecodeOptions options{.max_output = find<Index>(attributes, "max_output"),
                        .agnostic = flag_in(attributes, "agnostic", false),
                        .angles = angles_in(attributes),
                        .classes = find<std::vector<Index>>(attributes, "classes"),
                        .multi_label = flag_in(attributes, "multi_label", false),
                        .normalized = flag_in(attributes, "normalized", false),
                        .image_sizes = sizes_in(attributes, "image_size")};
  options.score_threshold =
      decimal_in(attributes, "score_threshold").value_or(options.score_threshold);
  options.iou_threshold = decimal_in(attributes, "iou_threshold").value_or(options.iou_threshold);
  options.layout = choice_in(attributes, "layout", kHeadLayoutNames);
  for (const ImageSize size : sizes_in(attributes, "input_size")) options.input_size = size;
  check_options({.iou_threshold = options.iou_threshold, .max_output = options.max_output});
  return options;
}

Index final_columns(bool rotated) { return rotated ? 7 : 6; }

// In HeadLayout::Final. `out` has `rows` rows for each image, and those left over are zeros.
void write_final_rows(const std::vector<Decoded>& images, bool rotated, Index rows,
                      FloatOutput out) {
  if (out.size == 0) return;
  std::memset(out.data, 0, out.size * (out.wide ? sizeof(double) : sizeof(float)));
  const Index box_columns = rotated ? 5 : 4;
  for (Index k = 0; k < std::ssize(images); ++k) {
    const Decoded& image = images[k];
    Index next = k * rows * final_columns(rotated);
    for (Index row = 0; row < std::ssize(image.scores); ++row) {
      const double* box = &image.boxes[row * box_columns];
      for (int column = 0; column < 4; ++column) put(out, next++, box[column]);
      put(out, next++, image.scores[row]);
      put(out, next++, static_cast<double>(image.labels[row]));
      if (rotated) put(out, next++, box[4]);
    }
  }
}

// Final rows, padded with zeros to max_output, or without one to the longest image's.
Operation make_decode(const Attributes& attributes) {
  const DecodeOptions options = decode_options(attributes);
  const bool rotated = flag_in(attributes, "rotated", false);
  const auto run = [=](Inputs inputs, Outputs outputs) {
    const std::vector<Decoded> images =
        rotated ? decode_obb(inputs[0], options) : decode_boxes(inputs[0], options);
    Index rows = options.max_output.value_or(0);
    for (const Decoded& image : images) rows = std::max(rows, std::ssize(image.scores));
    const Index shape[] = {std::ssize(images), rows, final_columns(rotated)};
    write_final_rows(images, rotated, rows, allocate_floats(outputs[0], is_wide(inputs), shape));
  };
  const auto infer = [=](std::span<const Extents> inputs) {
    const Extent images = inputs[0].empty() ? Extent{} : inputs[0][0];
    const Extent rows{options.max_output.value_or(-1)};
    return OutputExtents{Extents{images, rows, Extent{final_columns(rotated)}}};
  };
  return {run, infer};
}

}  // namespace

std::vector<NodeType> detection_nodes() {
  using enum AttributeType;
  return {
      {.domain = kDomain,
       .name = "NMS",
       .least_inputs = 2,
       .most_inputs = 3,
       .outputs = {OutputType::Int64},
       .attributes = with_angles({{"format", String},
                                  {"mode", String},
                                  {"iou_threshold", String},
                                  {"score_threshold", String},
                                  {"max_output", Int}}),
       .make = make_nms},
      {.domain = kDomain,
       .name = "Decode",
       .least_inputs = 1,
       .most_inputs = 1,
       .outputs = {OutputType::Working},
       .attributes = with_angles({{"rotated", Int},
                                  {"layout", String},
                                  {"score_threshold", String},
                                  {"iou_threshold", String},
                                  {"max_output", Int},
                                  {"agnostic", Int},
                                  {"classes", Ints},
                                  {"multi_label", Int},
                                  {"input_size", Ints},
                                  {"image_size", Ints},
                                  {"normalized", Int}}),
       .make = make_decode},
  };
}

}  // namespace npuops
