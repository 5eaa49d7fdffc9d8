// The nodes that torch_npu and mmdeploy export.
#include <algorithm>
#include <cmath>

#include "detection/candidates.hpp"
#include "nodes/arguments.hpp"
#include "nodes/makers.hpp"
#include "npuops/overlap.hpp"
#include "runtime/arithmetic.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

constexpr double kScoreNanoseconds = 10;  // most do not pass; parallel_for decides by it

// Rounds to the nearest, for a value of 0 or more.
std::uint16_t to_float16(float value) {
  if (value >= 65520)
    fail("an area of " + text_of(value, 6) + " is too large for float16; pass float32.");
  const int exponent = value > 0 ? std::max(std::ilogb(value), -14) : -14;
  const auto steps = static_cast<int>(std::nearbyint(std::ldexp(value, 10 - exponent)));
  return static_cast<std::uint16_t>(((exponent + 14) << 10) + steps);
}

// As the device: in float32, and with padding.
Operation rotated_overlaps(bool trans, Mode mode, bool is_cross) {
  const auto run = [=](std::span<const ArrayView> inputs, const Allocate& output) {
    const IeeeMode ieee;
    const ArrayView& a = inputs[0];
    const ArrayView& b = inputs[1];
    const auto boxes_of = [&](const ArrayView& x, const Floats& values, const char* name,
                              const char* rows) {
      if (x.rank != 3 || x.shape[2] != 5)
        fail(std::string(name) + " has shape " + text_of(shape_of(x)) + "; expected (B, " + rows +
             ", 5).");
      return Boxes(values.all(), trans ? Format::RotatedXyxy : Format::Rotated,
                   {.angles = {.degrees = true},
                    .bad_rows = BadRows::Padding,
                    .axes = shape_of(x).first(2),
                    .name = name});
    };
    const Floats values[] = {Floats(a, true), Floats(b, true)};
    const Boxes first = boxes_of(a, values[0], "self", "N");
    const Boxes second = boxes_of(b, values[1], "query_boxes", "K");
    if (a.shape[0] != b.shape[0] || (!is_cross && a.shape[1] != b.shape[1])) {
      fail("self has shape " + text_of(shape_of(a)) + " and query_boxes " + text_of(shape_of(b)) +
           "; expected the same " + (is_cross ? "B." : "B and N, since is_cross=False."));
    }
    const std::vector<Index> shape = overlap_shape(first.axes(), second.axes(), !is_cross);
    const bool is_staged = a.dtype == DType::Float16 || a.dtype == DType::Float64;
    std::vector<float> staged(is_staged ? checked_count("the result", shape, kMaxElements) : 0);
    overlap(first, second, is_staged ? staged : allocate_floats(output, false, shape),
            {mode, !is_cross});
    if (a.dtype == DType::Float16) {
      std::transform(staged.begin(), staged.end(),
                     static_cast<std::uint16_t*>(output(a.dtype, shape)), to_float16);
    } else if (is_staged) {
      std::copy(staged.begin(), staged.end(), static_cast<double*>(output(a.dtype, shape)));
    }
  };
  const auto infer = [=](std::span<const Extents> inputs) -> Extents {
    const auto extent = [&](int input, int axis) {
      return inputs[input].size() == 3 ? inputs[input][axis] : Extent{};
    };
    if (is_cross) return {extent(0, 0), extent(0, 1), extent(1, 1)};
    return {extent(0, 0), extent(0, 1)};
  };
  return {run, infer};
}

}  // namespace

Operation make_npu_overlaps(const Attributes& attributes) {
  return rotated_overlaps(flag_in(attributes, "trans", false), Mode::Intersection, true);
}

Operation make_npu_iou(const Attributes& attributes) {
  for (const char* name : {"v_threshold", "e_threshold"}) {
    if (const float value = find<float>(attributes, name).value_or(0); value != 0) {
      fail(std::string(name) + " is " + text_of(value, 6) +
           "; expected 0, as torch_npu defines no other value.");
    }
  }
  return rotated_overlaps(flag_in(attributes, "trans", false),
                          flag_in(attributes, "mode", false) ? Mode::Iof : Mode::Iou,
                          flag_in(attributes, "is_cross", true));
}

// Rows of batch, class and box, in that order and best score first. Both thresholds are strict.
// A bad box overlaps nothing, so it is kept if its score passes, as mmdeploy keeps one with a NaN.
Operation make_nms_rotated(const Attributes& attributes) {
  const auto iou_threshold = find<float>(attributes, "iou_threshold");
  if (!iou_threshold) fail("NMSRotated has no iou_threshold; expected a float.");
  const double least_score = find<float>(attributes, "score_threshold").value_or(0);
  const NmsOptions options{as_written(*iou_threshold), std::nextafter(least_score, HUGE_VAL)};
  check_options(options);

  const auto run = [options](std::span<const ArrayView> inputs, const Allocate& output) {
    const ArrayView& boxes = inputs[0];
    const ArrayView& scores = inputs[1];
    if (boxes.rank != 3 || scores.rank != 3 || boxes.shape[2] != 5 ||
        boxes.shape[0] != scores.shape[0] || boxes.shape[1] != scores.shape[2]) {
      fail("boxes has shape " + text_of(shape_of(boxes)) + " and scores " +
           text_of(shape_of(scores)) + "; expected (B, N, 5) and (B, C, N).");
    }
    const Floats rows(boxes);
    const Floats values(scores);
    const Index count = boxes.shape[1];
    const Index classes = scores.shape[1];
    std::vector<std::vector<Index>> kept(count > 0 ? scores.size / count : 0);
    parallel_for(std::ssize(kept), nanoseconds_for(scores.size, kScoreNanoseconds),
                 [&](Index begin, Index end) {
                   for (Index k = begin; k < end; ++k) {
                     const Boxes own(rows.part(k / classes * count * 5, count * 5), Format::Rotated,
                                     {.bad_rows = BadRows::Padding,
                                      .negative_sides = NegativeSides::BySizeIfBoth});
                     kept[k] = nms({own, values.part(k * count, count)}, options);
                   }
                 });
    std::vector<Index> selected;
    for (Index k = 0; k < std::ssize(kept); ++k) {
      for (const Index row : kept[k])
        selected.insert(selected.end(), {k / classes, k % classes, row});
    }
    write_indices(output, std::array<Index, 2>{std::ssize(selected) / 3, 3}, selected);
  };
  return {run, [](std::span<const Extents> /*inputs*/) { return Extents{{}, {3}}; }};
}

}  // namespace npuops
