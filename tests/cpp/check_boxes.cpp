#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <vector>

#include "checks.hpp"
#include "npuops/convert.hpp"
#include "npuops/decode.hpp"
#include "npuops/nms.hpp"
#include "npuops/pairs.hpp"
#include "plain_overlap.hpp"

namespace npuops::tests {
namespace {

struct Style {
  Angles angles;
  double scale, offset, spread;
  bool on_grid, wild;
};

// Rows of one set at a guard page, many of them copies of an earlier row but for a few bits.
class Scene {
 public:
  Scene(Choices& choices, BoxFormat format, Index count, const Style& style)
      : columns_(columns_of(format)),
        wide_(choices.one_in(2)),
        memory_(count * columns_ * (wide_ ? 8 : 4)) {
    for (Index row = 0; row < count; ++row) {
      const Index twin = row > 0 && choices.one_in(3) ? choices.below(row) : -1;
      const double centre[] = {choices.between(0, style.spread), choices.between(0, style.spread)};
      for (int column = 0; column < columns_; ++column) {
        double value = twin < 0 ? fresh(choices, format, column, centre[column % 2], style)
                                : values_[twin * columns_ + column];
        if (choices.one_in(6)) value *= 1 + choices.pick({2e-16, -1e-12, 1e-7, -1e-3});
        if (style.wild && choices.one_in(8)) value = std::bit_cast<double>(choices.bits());
        append(value);
      }
    }
    boxes = {memory_.data(), wide_, count, format, style.angles, true, "boxes", {}};
  }

  std::span<const double> row(Index k) const {
    return std::span(values_).subspan(k * columns_, columns_);
  }

  bool is_valid(Index k) const {
    Boxes one = boxes;
    one.data = &memory_[k * columns_ * (wide_ ? 8 : 4)];
    one.count = 1;
    one.padded = false;
    try {
      validate(one);
      return true;
    } catch (const std::invalid_argument&) {
      return false;
    }
  }

  Boxes boxes{};

 private:
  double fresh(Choices& choices, BoxFormat format, int column, double centre,
               const Style& style) const {
    const auto snapped = [&](double x) { return style.on_grid ? std::round(x) : x; };
    const double quarter = style.angles.degrees ? 90 : std::acos(0.0);
    if (format == BoxFormat::Corners)
      return style.scale * (style.offset + snapped(centre + choices.between(-4, 4)));
    if (column == columns_ - 1) return quarter / 2 * snapped(choices.between(-9, 9));
    if (column < 2) return style.scale * (style.offset + snapped(centre));
    const double side =
        snapped(choices.between(0, 8)) * choices.pick({1.0, 1.0, 1.0, 1.0, 1e-4, 100.0});
    return style.scale * side;
  }

  void append(double value) {
    const auto narrow = static_cast<float>(value);
    const void* bytes = wide_ ? static_cast<const void*>(&value) : &narrow;
    std::memcpy(&memory_[std::ssize(values_) * (wide_ ? 8 : 4)], bytes, wide_ ? 8 : 4);
    values_.push_back(wide_ ? value : narrow);
  }

  int columns_;
  bool wide_;
  Guarded<char> memory_;
  std::vector<double> values_;
};

class Matrix {
 public:
  Matrix(const Boxes& a, const Boxes& b, Measure measure)
      : columns_(b.count), cells_(a.count * b.count) {
    overlap_matrices(a, b, {1, nullptr, nullptr}, a.count, b.count, measure, {cells_.data(), true});
  }
  double operator()(Index i, Index j) const { return cells_[i * columns_ + j]; }

 private:
  Index columns_;
  Guarded<double> cells_;
};

void check_overlaps(const Scene& a, const Scene& b, Measure measure, const Matrix& matrix) {
  const Index count = std::min(a.boxes.count, b.boxes.count);
  const Guarded<float> aligned(count);
  const Guarded<double> by_a(count * columns_of(a.boxes.format));
  const Guarded<double> by_b(count * columns_of(b.boxes.format));
  overlap_aligned(a.boxes, b.boxes, {count, nullptr, nullptr}, measure, {aligned.data(), false});
  overlap_gradients(a.boxes, b.boxes, {count, nullptr, nullptr}, measure, by_a.data(), by_b.data());
  for (Index k = 0; k < count; ++k) {
    expect(aligned[k] == static_cast<float>(matrix(k, k)), "aligned is the matrix's diagonal");
  }
  for (Index k = 0; k < count * columns_of(a.boxes.format); ++k) {
    expect(std::isfinite(by_a[k]), "gradients are finite");
  }
  for (Index i = 0; i < std::min<Index>(a.boxes.count, 12); ++i) {
    for (Index j = 0; j < std::min<Index>(b.boxes.count, 12); ++j) {
      expect(matrix(i, j) >= 0 && matrix(i, j) <= 1, "ratios lie in [0, 1]");
      if (!a.is_valid(i) || !b.is_valid(j)) {
        expect(matrix(i, j) == 0, "padding overlaps nothing");
        continue;
      }
      const PlainOverlap plain = plain_overlap(a.row(i), a.boxes.format, b.row(j), b.boxes.format,
                                               a.boxes.angles, measure);
      expect(!plain.is_promised || std::abs(matrix(i, j) - plain.value) <= 1e-10,
             "overlaps are within 1e-10");
    }
  }
}

void check_pairs(const Boxes& a, const Boxes& b, Criterion criterion, const Matrix& matrix) {
  const LabelledBoxes second{b, nullptr};
  const bool within = &a == &b;
  const OverlappingPairs pairs({a, nullptr}, within ? nullptr : &second, criterion);
  const Guarded<Index> found_i(pairs.size());
  const Guarded<Index> found_j(pairs.size());
  const Guarded<double> overlaps(pairs.size());
  pairs.write(found_i.data(), found_j.data(), {overlaps.data(), true});
  Index next = 0;
  for (Index i = 0; i < a.count; ++i) {
    for (Index j = within ? i + 1 : 0; j < b.count; ++j) {
      if (matrix(i, j) <= criterion.threshold + kTieMargin) continue;
      expect(next < pairs.size() && found_i[next] == i && found_j[next] == j &&
                 overlaps[next] == matrix(i, j),
             "no pair is missed");
      ++next;
    }
  }
  expect(next == pairs.size(), "no pair is made up");
}

void check_suppression(Choices& choices, const Boxes& boxes, Criterion criterion,
                       const Matrix& matrix) {
  const Index count = boxes.count;
  const Guarded<float> scores(count);
  const Guarded<Index> labels(count);
  const auto label_bits = choices.pick<std::uint64_t>({0, 0, 1, 0x8000'0000'0000'0101});
  for (Index k = 0; k < count; ++k) {
    scores[k] = static_cast<float>(choices.below(200));
    labels[k] = label_bits == 0 ? 0 : static_cast<Index>(choices.bits() & label_bits);
  }
  std::vector<Row> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](Row a, Row b) { return std::pair(-scores[a], a) < std::pair(-scores[b], b); });
  std::vector<Row> kept;
  for (const Row row : order) {
    const auto drops = [&](Row better) {
      return labels[better] == labels[row] &&
             matrix(better, row) > criterion.threshold + kTieMargin;
    };
    if (std::none_of(kept.begin(), kept.end(), drops)) kept.push_back(row);
  }
  const Index limit = choices.one_in(3) ? choices.below(4) : count;
  kept.resize(std::min(std::ssize(kept), limit));

  const Detections detections{boxes, scores.data(), DType::Float32, labels.data(), {}};
  expect(nms(detections, criterion, limit) == kept, "NMS is the greedy loop");
  const Rescored soft = soft_nms(detections, criterion, {true, 1, 1}, limit);
  expect(std::is_sorted(soft.scores.rbegin(), soft.scores.rend()), "soft NMS gives the best first");
  if (columns_of(boxes.format) == 7) return;
  expect(merge_boxes(detections, criterion, limit).kept == kept, "merging keeps what NMS keeps");
}

// Each conversion gives a shape that covers its input.
void check_conversions(Choices& choices, const Boxes& boxes) {
  const bool from_corners = boxes.format == BoxFormat::Corners;
  const bool gives_corners = !from_corners && choices.one_in(2);
  Boxes converted = boxes;
  converted.format = gives_corners ? BoxFormat::Corners : BoxFormat::Rectangle;
  const Guarded<double> rows(boxes.count * columns_of(converted.format));
  converted.data = rows.data();
  converted.wide = true;
  if (from_corners) {
    to_rectangles(boxes, {rows.data(), true});
  } else if (gives_corners) {
    to_corners(boxes, {rows.data(), true});
  } else {
    normalize(boxes, static_cast<Convention>(choices.below(4)), {rows.data(), true});
  }
  const Guarded<double> covered(boxes.count);
  const Guarded<double> areas(boxes.count);
  overlap_aligned(boxes, converted, {boxes.count, nullptr, nullptr}, Measure::OverFirst,
                  {covered.data(), true});
  overlap_aligned(boxes, boxes, {boxes.count, nullptr, nullptr}, Measure::Intersection,
                  {areas.data(), true});
  for (Index k = 0; k < boxes.count; ++k) {
    expect(areas[k] < 1e-3 || covered[k] > 1 - 1e-6, "a conversion covers its input");
  }
}

void check_decoding(Choices& choices) {
  const Index shape[] = {choices.below(3), 6 + choices.below(4), choices.below(100)};
  const Index strides[] = {shape[1] * shape[2], shape[2], 1};
  const Guarded<std::uint8_t> head(shape[0] * strides[0]);
  std::generate_n(head.data(), shape[0] * strides[0], [&] { return choices.below(256); });
  const auto images = decode_obb({head.data(), DType::UInt8, false, 3, shape, strides},
                                 {100, 1, 100, false, true, true});
  for (Index image = 0; image < shape[0]; ++image) {
    std::vector<double> passing;
    for (Index anchor = 0; anchor < shape[2]; ++anchor) {
      double best = 0;
      for (Index k = 4; k + 1 < shape[1]; ++k)
        best = std::max<double>(best, head[image * strides[0] + k * shape[2] + anchor]);
      if (best >= 100) passing.push_back(best);
    }
    std::sort(passing.rbegin(), passing.rend());
    expect(images[image].scores == passing, "decoding finds each anchor's best score");
  }
}

}  // namespace

void check_boxes(Choices& choices) {
  const Index count = choices.one_in(40) ? 700 + choices.below(700) : choices.below(40);
  const Style style{{choices.one_in(2), choices.one_in(2)},
                    choices.pick({1.0, 1.0, 1.0, 1e-30, 1e30, 1e-57, 1e50, 1e-42}),
                    choices.pick({0.0, 0.0, 4e6, -1e12}),
                    choices.pick({0.0, 1.0, 4.0}) * std::sqrt(count),
                    choices.one_in(2),
                    choices.one_in(4)};
  const auto format = static_cast<BoxFormat>(choices.below(4));
  const bool planar = columns_of(format) != 7;
  Criterion criterion{static_cast<Measure>(1 + choices.below(4)),
                      choices.pick({0.0, 0.2, 0.5, 0.9, 1.0})};
  const Scene a(choices, format, count, style);
  const Scene b(choices, planar ? static_cast<BoxFormat>(choices.below(2)) : format,
                choices.below(40), style);

  const Matrix across(a.boxes, b.boxes, criterion.measure);
  const Matrix within(a.boxes, a.boxes, criterion.measure);
  check_overlaps(a, b, criterion.measure, across);
  check_overlaps(a, a, criterion.measure, within);
  // Arbitrary bits make shapes too thin for float64, whose overlaps need not respect the bounds
  // by which a search prunes at a threshold.
  if (style.wild) criterion.threshold = 0;
  check_pairs(a.boxes, b.boxes, criterion, across);
  check_pairs(a.boxes, a.boxes, criterion, within);
  check_suppression(choices, a.boxes, criterion, within);
  if (planar && !style.wild && style.scale == 1 && style.offset == 0)
    check_conversions(choices, a.boxes);
  check_decoding(choices);
}

}  // namespace npuops::tests
