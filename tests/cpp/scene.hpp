// Seeded sets of shapes that are hard to get right.
#pragma once

#include <bit>
#include <cmath>
#include <vector>

#include "checks.hpp"
#include "npuops/overlap.hpp"
#include "npuops/polygons.hpp"

namespace npuops::tests {

struct Style {
  Angles angles;
  double scale, offset, spread;
  bool on_grid, wild;
};

// Rows of one set at a guard page, many of them copies of an earlier row but for a few bits.
class Scene {
 public:
  Scene(Choices& choices, Format format, Index count, const Style& style)
      : columns_(info_of(format).columns),
        wide_(choices.one_in(2)),
        memory_(count * columns_ * (wide_ ? 8 : 4)),
        boxes(floats(0, count), format, {.angles = style.angles, .bad_rows = BadRows::Padding}) {
    for (Index row = 0; row < count; ++row) {
      const Index twin = row > 0 && choices.one_in(3) ? choices.below(row) : -1;
      const double centre[] = {choices.between(0, style.spread), choices.between(0, style.spread)};
      for (int column = 0; column < columns_; ++column) {
        double value = twin < 0 ? fresh(choices, format, column, centre[column % 2], style)
                                : values_[twin * columns_ + column];
        if (twin < 0 && format == Format::Xyxy && column >= 2)
          value += values_[row * columns_ + column - 2];
        if (choices.one_in(6)) value *= 1 + choices.pick({2e-16, -1e-12, 1e-7, -1e-3});
        if (style.wild && choices.one_in(8)) value = std::bit_cast<double>(choices.bits());
        append(value);
      }
    }
  }

  std::span<const double> row(Index k) const {
    return std::span(values_).subspan(k * columns_, columns_);
  }

  bool is_valid(Index k) const {
    try {
      validate({floats(k, 1), boxes.format});
      return true;
    } catch (const std::invalid_argument&) {
      return false;
    }
  }

 private:
  FloatInput floats(Index first, Index count) const {
    const auto rows = [&]<class T>(const T* values) -> FloatInput {
      return std::span(values + first * columns_, count * columns_);
    };
    return wide_ ? rows(reinterpret_cast<const double*>(memory_.data()))
                 : rows(reinterpret_cast<const float*>(memory_.data()));
  }

  double fresh(Choices& choices, Format format, int column, double centre,
               const Style& style) const {
    const auto snapped = [&](double x) { return style.on_grid ? std::round(x) : x; };
    const double quarter = style.angles.degrees ? 90 : std::acos(0.0);
    if (format == Format::Quad)
      return style.scale * (style.offset + snapped(centre + choices.between(-4, 4)));
    if (column == columns_ - 1 && !is_upright(format))
      return quarter / 2 * snapped(choices.between(-9, 9));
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

 public:
  const Boxes boxes;
};

class Matrix {
 public:
  Matrix(const Boxes& a, const Boxes& b, Mode mode) : columns_(b.count), cells_(a.count * b.count) {
    overlap(a, b, cells_, {.mode = mode});
  }
  double operator()(Index i, Index j) const { return cells_[i * columns_ + j]; }

 private:
  Index columns_;
  Guarded<double> cells_;
};

// `contains` against the index, on points from `low` on.
void check_points(Choices& choices, const Boxes& shapes, double low, double range);
// Pairs and suppression against the matrix, and gradients.
void check_searches(Choices& choices, const Polygons& polygons);

}  // namespace npuops::tests
