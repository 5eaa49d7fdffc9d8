// The nodes of the domain "npuops". Those on shapes treat bad rows as npuops.torch does.
#include <algorithm>
#include <cmath>

#include "detection/candidates.hpp"
#include "nodes/arguments.hpp"
#include "nodes/makers.hpp"
#include "npuops/decode.hpp"
#include "npuops/loss.hpp"
#include "npuops/points.hpp"
#include "npuops/reductions.hpp"
#include "runtime/checks.hpp"

namespace npuops {
namespace {

using Inputs = std::span<const ArrayView>;

Operation search(const Attributes& attributes, bool largest) {
  const Index wanted = find<Index>(attributes, "axis").value_or(0);
  const bool keeps = flag_in(attributes, "keepdims", true);
  const bool last = flag_in(attributes, "select_last_index", false);
  const auto reduced = [=]<class T>(std::vector<T> shape) {
    const Index rank = std::ssize(shape);
    if (wanted < -rank || wanted >= rank) return std::vector<T>{};
    const auto place = shape.erase(shape.begin() + (wanted + rank) % rank);
    if (keeps) shape.insert(place, T{1});
    return shape;
  };
  const auto run = [=](Inputs inputs, const Allocate& output) {
    const ArrayView& x = inputs[0];
    check_in_range("axis", static_cast<double>(wanted), -x.rank, x.rank - 1);
    const std::vector<Index> shape = reduced(std::vector(x.shape, x.shape + x.rank));
    const auto count = static_cast<std::size_t>(checked_count("the result", shape, kMaxElements));
    arg_extremum(x, {static_cast<Index*>(output(DType::Int64, shape)), count},
                 {axis(static_cast<int>(wanted + x.rank) % x.rank), largest, last});
  };
  return {run, [=](std::span<const Extents> inputs) { return reduced(inputs[0]); }};
}

// One input's format, and how its rows are read.
struct ShapesReader {
  ShapesReader(const Attributes& attributes, const char* format_name, const char* name)
      : format(choice_in(attributes, format_name, kFormatNames).value_or(Format::Rotated)),
        options{.angles = angles_in(attributes),
                .bad_rows = BadRows::NaN,
                .negative_sides = NegativeSides::BySize,
                .name = name} {}

  ShapesInput read(const ArrayView& x) const { return {x, format, options}; }

  Format format;
  BoxOptions options;
};

Extents dense_extents(Extents a, Extents b, bool aligned) {
  if (a.empty() || b.empty()) return {};
  const Extents own = aligned ? Extents{} : Extents{a.back(), b.back()};
  if (!aligned) {
    a.pop_back();
    b.pop_back();
  }
  if (a.size() < b.size()) std::swap(a, b);
  for (std::size_t k = 0; k < b.size(); ++k) {
    Extent& extent = a[a.size() - b.size() + k];
    if (extent.size == 1 || b[k].size > 1) {
      extent = b[k];
    } else if (extent.size < 0 && b[k].size != 1 && extent.name != b[k].name) {
      extent = {};
    }
  }
  a.insert(a.end(), own.begin(), own.end());
  return a;
}

Mode mode_in(const Attributes& attributes) {
  return choice_in(attributes, "mode", kModeNames).value_or(Mode::Iou);
}

bool is_wide(Inputs inputs) {
  return std::any_of(inputs.begin(), inputs.end(), [](const ArrayView& x) {
    return output_dtype(OutputType::Working, x.dtype) == DType::Float64;
  });
}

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

}  // namespace

Operation make_arg_max(const Attributes& attributes) { return search(attributes, true); }
Operation make_arg_min(const Attributes& attributes) { return search(attributes, false); }

Operation make_box_iou(const Attributes& attributes) {
  const ShapesReader first(attributes, "format_a", "a");
  const ShapesReader second(attributes, "format_b", "b");
  const OverlapOptions options{mode_in(attributes), flag_in(attributes, "aligned", false)};
  const auto run = [=](Inputs inputs, const Allocate& output) {
    const ShapesInput a = first.read(inputs[0]);
    const ShapesInput b = second.read(inputs[1]);
    const auto shape = overlap_shape(a.boxes().axes(), b.boxes().axes(), options.aligned);
    overlap(a.boxes(), b.boxes(), allocate_floats(output, is_wide(inputs), shape), options);
  };
  return {run, [=](std::span<const Extents> inputs) {
            return dense_extents(axes_of(inputs[0], first.format),
                                 axes_of(inputs[1], second.format), options.aligned);
          }};
}

Operation make_box_loss(const Attributes& attributes) {
  const ShapesReader first(attributes, "format_a", "pred");
  const ShapesReader second(attributes, "format_b", "target");
  const auto kind = choice_in(attributes, "kind", kLossNames).value_or(Loss::Iou);
  const auto run = [=](Inputs inputs, const Allocate& output) {
    const ShapesInput a = first.read(inputs[0]);
    box_loss(a.boxes(), second.read(inputs[1]).boxes(), kind,
             allocate_floats(output, is_wide(inputs), a.boxes().axes()));
  };
  return {run, [=](std::span<const Extents> inputs) { return axes_of(inputs[0], first.format); }};
}

Operation make_box_contains(const Attributes& attributes) {
  const ShapesReader reader(attributes, "format", "shapes");
  const auto run = [=](Inputs inputs, const Allocate& output) {
    const ShapesInput shapes = reader.read(inputs[0]);
    const Floats values(inputs[1]);
    const Points points(values.all(), shape_of(inputs[1]));
    const auto shape = overlap_shape(shapes.boxes().axes(), points.axes, false);
    const auto count = static_cast<std::size_t>(checked_count("the result", shape, kMaxElements));
    contains(shapes.boxes(), points, {static_cast<bool*>(output(DType::Bool, shape)), count});
  };
  return {run, [=](std::span<const Extents> inputs) {
            Extents points = inputs[1];
            if (!points.empty()) points.pop_back();
            return dense_extents(axes_of(inputs[0], reader.format), points, false);
          }};
}

Operation make_nms(const Attributes& attributes) {
  const ShapesReader reader(attributes, "format", "boxes");
  const NmsOptions options{decimal_in(attributes, "iou_threshold").value_or(NAN),
                           decimal_in(attributes, "score_threshold").value_or(-HUGE_VAL),
                           find<Index>(attributes, "max_output"), mode_in(attributes)};
  check_options(options);
  const auto run = [=](Inputs inputs, const Allocate& output) {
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
    write_indices(output, std::array{std::ssize(kept)}, kept);
  };
  return {run, [](std::span<const Extents> /*inputs*/) { return Extents(1); }};
}

// Final rows, padded with zeros to max_output, or without one to the longest image's.
Operation make_decode(const Attributes& attributes) {
  const DecodeOptions options = decode_options(attributes);
  const bool rotated = flag_in(attributes, "rotated", false);
  const Index columns = rotated ? 7 : 6;
  const auto run = [=](Inputs inputs, const Allocate& output) {
    const std::vector<Decoded> images = (rotated ? decode_obb : decode_boxes)(inputs[0], options);
    Index rows = options.max_output.value_or(0);
    for (const Decoded& image : images) rows = std::max(rows, std::ssize(image.scores));
    const FloatOutput out =
        allocate_floats(output, is_wide(inputs), std::array{std::ssize(images), rows, columns});
    if (out.size > 0)
      std::memset(out.data, 0, out.size * (out.wide ? sizeof(double) : sizeof(float)));
    for (Index k = 0; k < std::ssize(images); ++k) {
      for (Index row = 0; row < std::ssize(images[k].scores); ++row) {
        const double* box = &images[k].boxes[row * (columns - 2)];
        const double values[] = {box[0],
                                 box[1],
                                 box[2],
                                 box[3],
                                 images[k].scores[row],
                                 static_cast<double>(images[k].labels[row]),
                                 box[columns - 3]};
        for (Index c = 0; c < columns; ++c) put(out, (k * rows + row) * columns + c, values[c]);
      }
    }
  };
  return {run, [=](std::span<const Extents> inputs) {
            return Extents{inputs[0].empty() ? Extent{} : inputs[0][0],
                           {options.max_output.value_or(-1)},
                           {columns}};
          }};
}

}  // namespace npuops
