#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <vector>

#include "checks.hpp"
#include "npuops/convert.hpp"
#include "npuops/decode.hpp"
#include "npuops/loss.hpp"
#include "npuops/nms.hpp"
#include "npuops/pairs.hpp"
#include "npuops/runtime.hpp"
#include "plain_overlap.hpp"
#include "scene.hpp"

namespace npuops::tests {
namespace {

// Against central differences of the plain overlap, where two step sizes agree.
void check_gradients(Choices& choices) {
  const Format format =
      choices.pick({Format::Xywh, Format::Cxcywh, Format::Rotated, Format::Quad, Format::Cuboid});
  const Angles angles{false, choices.one_in(2)};
  const auto mode = static_cast<Mode>(choices.below(3));
  const int columns = info_of(format).columns;
  const Index count = 1 + choices.below(20);
  std::vector<double> a(columns);
  std::vector<double> b(count * columns);
  std::vector<double> weights(count);
  for (auto* values : {&a, &b, &weights}) {
    for (double& value : *values) value = choices.between(1, 4);
  }
  bool is_promised = true;
  const auto slope = [&](int column, double step) {
    double sum = 0;
    for (const double sign : {-1, 1}) {
      std::vector<double> moved = a;
      moved[column] += sign * step;
      for (Index j = 0; j < count; ++j) {
        const auto other = std::span(b).subspan(j * columns, columns);
        const PlainOverlap plain = plain_overlap(moved, format, other, format, angles, mode);
        is_promised = is_promised && plain.is_promised;
        sum += sign * weights[j] * plain.value;
      }
    }
    return sum / (2 * step);
  };
  for (const bool aligned : {false, true}) {
    const Guarded<double> by_a(columns);
    overlap_gradients({a, format, {.angles = angles}}, {b, format, {.angles = angles}}, weights,
                      {.by_a = by_a}, {.mode = mode, .aligned = aligned});
    for (int column = 0; column < columns; ++column) {
      const double expected = slope(column, 1e-7);
      const double bound = 1e-5 * (1 + std::abs(expected));
      const bool is_smooth = std::abs(slope(column, 1e-6) - expected) < bound / 10;
      expect(!is_promised || !is_smooth || std::abs(by_a[column] - expected) < bound,
             "gradients are the slopes of the overlap");
    }
  }
}

// `values` is the number of a's coordinates.
void check_losses(Choices& choices, const Boxes& a, Index values, const Boxes& b) {
  if (a.count != b.count) return;
  const Guarded<double> losses(a.count);
  const Guarded<double> by_a(values);
  const bool are_upright = is_upright(a.format) && is_upright(b.format);
  box_loss(a, b, static_cast<Loss>(choices.below(are_upright ? 4 : 3)), losses, {.by_a = by_a});
  for (const double loss : losses.all()) expect(loss >= -1e-9 && loss <= 3, "losses lie in [0, 3]");
  for (const double slope : by_a.all()) expect(std::isfinite(slope), "a loss's gradient is finite");
}

void check_overlaps(const Scene& a, const Scene& b, Mode mode, const Matrix& matrix) {
  if (a.boxes.count == b.boxes.count) {
    const Guarded<float> aligned(a.boxes.count);
    overlap(a.boxes, b.boxes, aligned, {.mode = mode, .aligned = true});
    for (Index k = 0; k < a.boxes.count; ++k) {
      expect(aligned[k] == static_cast<float>(matrix(k, k)), "aligned is the matrix's diagonal");
    }
  }
  if (b.boxes.count < 100) {
    const Guarded<double> by_a(a.boxes.count * info_of(a.boxes.format).columns);
    const Guarded<float> by_b(b.boxes.count * info_of(b.boxes.format).columns);
    const std::vector<float> weights(a.boxes.count * b.boxes.count, 1);
    overlap_gradients(a.boxes, b.boxes, weights, {by_a, by_b}, {.mode = mode});
    for (const double slope : by_a.all()) expect(std::isfinite(slope), "gradients are finite");
  }
  for (Index i = 0; i < std::min<Index>(a.boxes.count, 12); ++i) {
    for (Index j = 0; j < std::min<Index>(b.boxes.count, 12); ++j) {
      expect(matrix(i, j) >= 0 && matrix(i, j) <= 1, "ratios lie in [0, 1]");
      if (!a.is_valid(i) || !b.is_valid(j)) {
        expect(matrix(i, j) == 0, "padding overlaps nothing");
        continue;
      }
      const PlainOverlap plain = plain_overlap(a.row(i), a.boxes.format, b.row(j), b.boxes.format,
                                               a.boxes.options.angles, mode);
      expect(!plain.is_promised || std::abs(matrix(i, j) - plain.value) <= 1e-10,
             "overlaps are within 1e-10");
    }
  }
}

void check_pairs(const Boxes& a, const Boxes& b, PairOptions criterion, const Matrix& matrix) {
  const bool within = &a == &b;
  const auto pairs =
      within ? OverlappingPairs({a}, criterion) : OverlappingPairs({a}, {b}, criterion);
  const Guarded<Index> found_i(pairs.size());
  const Guarded<Index> found_j(pairs.size());
  const Guarded<double> overlaps(pairs.size());
  pairs.write(found_i.all(), found_j.all(), overlaps);
  Index next = 0;
  for (Index i = 0; i < a.count; ++i) {
    for (Index j = 0; j < b.count; ++j) {
      if (within && (criterion.mode == Mode::Iof ? j == i : j <= i)) continue;
      if (matrix(i, j) <= criterion.threshold + kTieMargin) continue;
      expect(next < pairs.size() && found_i[next] == i && found_j[next] == j &&
                 overlaps[next] == matrix(i, j),
             "no pair is missed");
      ++next;
    }
  }
  expect(next == pairs.size(), "no pair is made up");
}

void check_suppression(Choices& choices, const Boxes& boxes, PairOptions criterion,
                       const Matrix& matrix) {
  const Index count = boxes.count;
  const Guarded<float> scores(count);
  const Guarded<Index> labels(count);
  const auto label_bits = choices.pick<std::uint64_t>({0, 0, 1, 0x8000'0000'0000'0101});
  for (Index k = 0; k < count; ++k) {
    scores[k] = static_cast<float>(choices.below(200));
    labels[k] = label_bits == 0 ? 0 : static_cast<Index>(choices.bits() & label_bits);
  }
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](Index a, Index b) { return std::pair(-scores[a], a) < std::pair(-scores[b], b); });
  std::vector<Index> kept;
  for (const Index row : order) {
    const auto drops = [&](Index better) {
      return labels[better] == labels[row] &&
             matrix(row, better) > criterion.threshold + kTieMargin;
    };
    if (std::none_of(kept.begin(), kept.end(), drops)) kept.push_back(row);
  }
  const Index limit = choices.one_in(3) ? choices.below(4) : count;
  kept.resize(std::min(std::ssize(kept), limit));

  const Detections detections{boxes, scores, labels.all()};
  const NmsOptions options{
      .iou_threshold = criterion.threshold, .max_output = limit, .mode = criterion.mode};
  expect(nms(detections, options) == kept, "NMS is the greedy loop");
  const Rescored soft = soft_nms(detections, options, {.linear = true});
  expect(std::is_sorted(soft.scores.rbegin(), soft.scores.rend()), "soft NMS gives the best first");
  const auto method = boxes.format == Format::Indirect || choices.one_in(2) ? MergeMethod::Union
                                                                            : MergeMethod::Mean;
  expect(merge_boxes(detections, options, method).kept == kept, "merging keeps what NMS keeps");
  const Index sources = 1 + choices.below(4);
  const Merged fused = merge_boxes(detections, options, method, sources);
  expect(fused.scores.size() == kept.size() &&
             std::is_sorted(fused.scores.rbegin(), fused.scores.rend()),
         "fusing gives as many groups, the best first");
  std::vector<Index> owners(count);
  nms_groups(detections, owners, {.iou_threshold = criterion.threshold, .mode = criterion.mode});
  for (std::size_t k = 0; k < fused.kept.size(); ++k) {
    double sum = 0;
    for (Index row = 0; row < count; ++row) sum += owners[row] == fused.kept[k] ? scores[row] : 0;
    const Index members = std::ranges::count(owners, fused.kept[k]);
    expect(std::abs(fused.scores[k] - sum / static_cast<double>(std::max(members, sources))) < 1e-9,
           "a fused score is the group's sum over the larger of its size and the sources");
  }
}

// With threads, so many shapes are suppressed region by region.
void check_large_scene(Choices& choices, Format format, Style style, PairOptions criterion) {
  constexpr Index kCount = 25'000;
  style.spread = 4000;
  style.offset = 0;
  style.wild = false;
  const Scene scene(choices, format, kCount, style);
  std::vector<float> scores(kCount);
  for (float& score : scores) score = static_cast<float>(choices.below(200));
  const NmsOptions options{.iou_threshold = criterion.threshold, .mode = criterion.mode};
  const auto kept_on = [&](int threads) {
    const HostThreads in_turn(threads, [](int count, const auto& work) {
      for (int thread = 0; thread < count; ++thread) work(thread);
    });
    return nms({scene.boxes, scores}, options);
  };
  expect(kept_on(2) == kept_on(1), "regions keep what the whole scene keeps");
}

// Each conversion gives a shape that covers its input.
void check_conversions(Choices& choices, const Boxes& boxes) {
  const bool from_corners = boxes.format == Format::Quad;
  const bool gives_corners = is_upright(boxes.format) || (!from_corners && choices.one_in(2));
  const Format format = gives_corners ? Format::Quad : Format::Rotated;
  const Guarded<double> rows(boxes.count * info_of(format).columns);
  if (from_corners) {
    const Guarded<double> corners(8 * boxes.count);
    to_corners(boxes, corners);
    to_rectangles({corners, boxes.count, 4}, rows, boxes.options);
  } else if (gives_corners) {
    to_corners(boxes, rows);
  } else {
    normalize(boxes, rows, static_cast<Convention>(choices.below(4)));
  }
  const Guarded<double> covered(boxes.count);
  const Guarded<double> areas(boxes.count);
  overlap(boxes, {rows, format, boxes.options}, covered, {.mode = Mode::Iof, .aligned = true});
  overlap(boxes, boxes, areas, {.mode = Mode::Intersection, .aligned = true});
  for (Index k = 0; k < boxes.count; ++k) {
    expect(areas[k] < 1e-3 || covered[k] > 1 - 1e-6, "a conversion covers its input");
  }
}

void check_decoding(Choices& choices) {
  const Index shape[] = {choices.below(3), 6 + choices.below(4), choices.below(100)};
  const Index strides[] = {shape[1] * shape[2], shape[2], 1};
  const bool has_angle = choices.one_in(2);
  const Guarded<float> head(shape[0] * strides[0]);
  for (Index k = 0; k < shape[0] * strides[0]; ++k) {
    const Index channel = k / shape[2] % shape[1];
    const bool is_score = channel >= 4 && (!has_angle || channel != shape[1] - 1);
    const bool is_background = k % shape[2] % 8 < 5;
    const auto value = static_cast<float>(2 + choices.below(255));
    head[k] = is_score ? value / (is_background ? 1e6F : 256) : value;
  }
  const auto images = (has_angle ? decode_obb : decode_boxes)(
      {head.data(), DType::Float32, shape},
      {.layout = HeadLayout::Channels, .score_threshold = 0.4, .iou_threshold = 1});
  for (Index image = 0; image < shape[0]; ++image) {
    std::vector<double> passing;
    for (Index anchor = 0; anchor < shape[2]; ++anchor) {
      double best = 0;
      for (Index k = 4; k + (has_angle ? 1 : 0) < shape[1]; ++k)
        best = std::max<double>(best, head[image * strides[0] + k * shape[2] + anchor]);
      if (best >= 0.4) passing.push_back(best);
    }
    std::sort(passing.rbegin(), passing.rend());
    expect(images[image].scores == passing, "decoding finds each anchor's best score");
    const Decoded& found = images[image];
    for (std::size_t k = 0; k < found.scores.size(); ++k) {
      const Index place = image * strides[0] + (4 + found.labels[k]) * shape[2] + found.anchors[k];
      expect(head[place] == found.scores[k], "a detection knows the anchor that it came from");
    }
  }
}

}  // namespace

void check_points(Choices& choices, const Boxes& shapes, double low, double range) {
  const Index extents[] = {choices.below(100), 3};
  const Guarded<double> values(3 * extents[0]);
  for (double& value : values.all()) {
    const double share =
        choices.one_in(2) ? choices.between(0, 1) : static_cast<double>(choices.below(9)) / 8;
    value = choices.one_in(30) ? std::bit_cast<double>(choices.bits()) : low + share * range;
  }
  const Guarded<bool> inside(shapes.count * extents[0]);
  const Guarded<Index> holders(extents[0]);
  contains(shapes, {values, extents}, inside.all());
  locate_points({values, extents}, shapes, holders.all());
  for (Index point = 0; point < extents[0]; ++point) {
    Index row = 0;
    while (row < shapes.count && !inside[row * extents[0] + point]) ++row;
    expect(holders[point] == (row < shapes.count ? row : -1),
           "the index finds a point's first holder");
  }
}

void check_searches(Choices& choices, const Polygons& polygons) {
  const Boxes boxes(polygons, {.bad_rows = BadRows::Padding});
  const PairOptions criterion{choices.pick({0.0, 0.3}), static_cast<Mode>(choices.below(3))};
  const Matrix within(boxes, boxes, criterion.mode);
  check_pairs(boxes, boxes, criterion, within);
  check_suppression(choices, boxes, criterion, within);
  check_losses(choices, boxes, polygons.rings.points.size, boxes);
  const Guarded<double> by_a(polygons.rings.points.size);
  overlap_gradients(boxes, boxes, std::vector(boxes.count * boxes.count, 1.0), {.by_a = by_a});
}

void check_boxes(Choices& choices) {
  const Index count = choices.one_in(40) ? 700 + choices.below(700) : choices.below(40);
  const Style style{{choices.one_in(2), choices.one_in(2)},
                    choices.pick({1.0, 1.0, 1.0, 1e-30, 1e30, 1e-57, 1e50, 1e-42}),
                    choices.pick({0.0, 0.0, 4e6, -1e12}),
                    choices.pick({0.0, 1.0, 4.0}) * std::sqrt(count),
                    choices.one_in(2),
                    choices.one_in(4)};
  const auto planar_format = [&] {
    return choices.pick(
        {Format::Xyxy, Format::Xywh, Format::Cxcywh, Format::Rotated, Format::Quad});
  };
  const Format format =
      choices.one_in(4) ? choices.pick({Format::Cuboid, Format::Footprint}) : planar_format();
  const bool planar = info_of(format).columns != 7;
  PairOptions criterion{choices.pick({0.0, 0.2, 0.5, 0.9, 1.0}),
                        static_cast<Mode>(choices.below(3))};
  const Scene a(choices, format, count, style);
  const Scene b(choices, planar && choices.one_in(2) ? planar_format() : format, choices.below(40),
                style);

  const Matrix across(a.boxes, b.boxes, criterion.mode);
  const Matrix within(a.boxes, a.boxes, criterion.mode);
  check_overlaps(a, b, criterion.mode, across);
  check_overlaps(a, a, criterion.mode, within);
  // Arbitrary bits make shapes too thin for float64, whose overlaps need not respect the bounds
  // by which a search prunes at a threshold.
  if (style.wild) criterion.threshold = 0;
  check_pairs(a.boxes, b.boxes, criterion, across);
  check_pairs(a.boxes, a.boxes, criterion, within);
  check_suppression(choices, a.boxes, criterion, within);
  if (planar && !style.wild && style.scale == 1 && style.offset == 0)
    check_conversions(choices, a.boxes);
  check_points(choices, a.boxes, style.scale * style.offset, style.scale * (style.spread + 4));
  if (!style.wild && style.offset == 0) {
    check_losses(choices, a.boxes, count * info_of(format).columns,
                 Scene(choices, b.boxes.format, count, style).boxes);
  }
  if (choices.one_in(60)) check_large_scene(choices, format, style, criterion);
  check_decoding(choices);
  check_gradients(choices);
}

}  // namespace npuops::tests
