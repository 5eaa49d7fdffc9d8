#include "pooling/taps.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "runtime/parallel.hpp"

namespace npuops {
namespace {

// A bin with more samples than this is first clipped to the map, so that a vast one costs no more
// than one that covers the map.
constexpr double kMostUnclippedSamples = 256;

// A sample counts from -1 to the map's extent. Clipping goes a pixel further, to be safe from
// rounding.
constexpr double kClipMargin = 2;

bool is_near(double place, Index extent) {
  return place >= -1 && place <= static_cast<double>(extent);
}

// The two pixels that a sample lies between. They are the same pixel on the far border.
struct Neighbours {
  Neighbours(double place, Index extent) {
    const double inside = std::clamp(place, 0.0, static_cast<double>(extent - 1));
    low = static_cast<Index>(inside);
    high = std::min(low + 1, extent - 1);
    high_share = inside - static_cast<double>(low);
  }

  Index low, high;
  double high_share;
};

// Offsets from a region's centre, along one of its sides.
struct Interval {
  double low = -HUGE_VAL, high = HUGE_VAL;

  // Keeps the offsets for which `start + slope * offset` is near a map of this extent.
  void clip(double start, double slope, Index extent) {
    const double first = -kClipMargin - start;
    const double last = static_cast<double>(extent - 1) + kClipMargin - start;
    if (slope != 0) {
      low = std::max(low, (slope > 0 ? first : last) / slope);
      high = std::min(high, (slope > 0 ? last : first) / slope);
    } else if (first > 0 || last < 0) {
      high = -HUGE_VAL;
    }
  }
};

struct Samples {
  Index begin, end;
};

Samples samples_of(const SampleAxis& axis, Index bin) {
  return {bin * axis.per_bin, (bin + 1) * axis.per_bin};
}

// At least those of the bin's samples that lie in the interval. The length must be above 0.
Samples samples_of(const SampleAxis& axis, Index bin, Interval within) {
  const Samples all = samples_of(axis, bin);
  const auto sample_at = [&](double offset, double slack) {
    const double place = (offset / axis.length + 0.5) * static_cast<double>(axis.count()) + slack;
    if (!(place > static_cast<double>(all.begin))) return all.begin;
    return place < static_cast<double>(all.end) ? static_cast<Index>(place) : all.end;
  };
  return {sample_at(within.low, -1), sample_at(within.high, 2)};
}

double samples_a_bin(const Region& region) {
  return static_cast<double>(region.columns.per_bin) * static_cast<double>(region.rows.per_bin);
}

bool is_clipped(const Region& region) {
  return samples_a_bin(region) > kMostUnclippedSamples && region.columns.length > 0 &&
         region.rows.length > 0;
}

bool has_samples(const Region& region, MapSize map) {
  const bool is_placed = std::isfinite(region.x + region.y);  // scaling may have overflowed
  return is_placed && samples_a_bin(region) > 0 && map.height > 0 && map.width > 0;
}

// Whether a pixel's weight is that of its column times that of its row, with both in rising order.
bool is_separable(const Region& region) {
  return region.cos == 1 && region.sin == 0 && region.columns.length > 0 && region.rows.length > 0;
}

// Regions at any angle: four taps a sample.

// The offsets along the height at which a row of samples can meet the map.
Interval rows_on_map(const Region& region, MapSize map) {
  const double half_width = static_cast<double>(map.width - 1) / 2;
  const double half_height = static_cast<double>(map.height - 1) / 2;
  const double middle =
      (half_height - region.y) * region.cos - (half_width - region.x) * region.sin;
  const double reach = (half_height + kClipMargin) * std::abs(region.cos) +
                       (half_width + kClipMargin) * std::abs(region.sin);
  return {middle - reach, middle + reach};
}

// Calls on_sample(x, y) for each sample on the map, and after_bin() after those of each bin.
template <class OnSample, class AfterBin>
void visit_samples(const Region region, MapSize map, OnSample on_sample, AfterBin after_bin) {
  const bool clipped = is_clipped(region);
  InterruptBudget budget;
  for (Index row_bin = 0; row_bin < region.rows.bins; ++row_bin) {
    const Samples rows = clipped ? samples_of(region.rows, row_bin, rows_on_map(region, map))
                                 : samples_of(region.rows, row_bin);
    for (Index column_bin = 0; column_bin < region.columns.bins; ++column_bin) {
      for (Index row = rows.begin; row < rows.end; ++row) {
        const double down = region.rows.offset_of(row);
        const double row_x = region.x - down * region.sin;
        const double row_y = region.y + down * region.cos;
        Samples columns = samples_of(region.columns, column_bin);
        if (clipped) {
          Interval on_map;
          on_map.clip(row_x, region.cos, map.width);
          on_map.clip(row_y, region.sin, map.height);
          columns = samples_of(region.columns, column_bin, on_map);
          budget.spend(std::max<Index>(columns.end - columns.begin, 1));
        }
        for (Index column = columns.begin; column < columns.end; ++column) {
          const double along = region.columns.offset_of(column);
          const double x = row_x + along * region.cos;
          const double y = row_y + along * region.sin;
          if (is_near(x, map.width) && is_near(y, map.height)) on_sample(x, y);
        }
      }
      after_bin();
    }
  }
}

template <class T>
Tap<T> tap_at(Index y, Index x, MapSize map, double weight) {
  return {static_cast<std::uint32_t>(y * map.width + x), static_cast<T>(weight)};
}

template <class T>
void write_sample_taps(const Region& region, MapSize map, Tap<T>* taps, Index* ends) {
  const double share = 1 / samples_a_bin(region);
  Tap<T>* next = taps;
  const auto add_sample = [&](double x, double y) {
    const Neighbours column(x, map.width);
    const Neighbours row(y, map.height);
    const double lower = share * row.high_share;
    const double upper = share - lower;
    *next++ = tap_at<T>(row.low, column.low, map, upper * (1 - column.high_share));
    *next++ = tap_at<T>(row.low, column.high, map, upper * column.high_share);
    *next++ = tap_at<T>(row.high, column.low, map, lower * (1 - column.high_share));
    *next++ = tap_at<T>(row.high, column.high, map, lower * column.high_share);
  };
  visit_samples(region, map, add_sample, [&] { *ends++ = next - taps; });
}

// Upright regions: samples that share a pixel share its tap.

// The weight that each bin along one side gives to the map's columns, or to its rows.
class AxisWeights {
 public:
  struct Term {
    Index pixel;
    double weight;
  };

  AxisWeights(const SampleAxis& axis, double centre, Index extent) {
    Interval on_map;
    on_map.clip(centre, 1, extent);
    const double share = 1 / static_cast<double>(axis.per_bin);
    terms_.reserve(most_terms(axis, extent));
    starts_.reserve(axis.bins + 1);
    for (Index bin = 0; bin < axis.bins; ++bin) {
      starts_.push_back(std::ssize(terms_));
      const Samples samples = samples_of(axis, bin, on_map);
      for (Index sample = samples.begin; sample < samples.end; ++sample) {
        const double place = centre + axis.offset_of(sample);
        if (!is_near(place, extent)) continue;
        const Neighbours pixels(place, extent);
        add(pixels.low, share * (1 - pixels.high_share));
        add(pixels.high, share * pixels.high_share);
      }
    }
    starts_.push_back(std::ssize(terms_));
  }

  // Samples come in rising order, so a bin shares at most two pixels with those before it.
  static Index most_terms(const SampleAxis& axis, Index extent) {
    const double covered = std::min(axis.length + 3, static_cast<double>(extent));
    return std::min(2 * axis.count(), static_cast<Index>(covered) + 2 * axis.bins);
  }

  std::span<const Term> of(Index bin) const {
    return {terms_.data() + starts_[bin], terms_.data() + starts_[bin + 1]};
  }

 private:
  // A pixel that the bin already has is one of its last two.
  void add(Index pixel, double weight) {
    const Index count = std::ssize(terms_);
    for (Index k = std::max(starts_.back(), count - 2); k < count; ++k) {
      if (terms_[k].pixel != pixel) continue;
      terms_[k].weight += weight;
      return;
    }
    terms_.push_back({pixel, weight});
  }

  std::vector<Term> terms_;
  std::vector<Index> starts_;
};

template <class T>
void write_separable_taps(const Region& region, MapSize map, Tap<T>* taps, Index* ends) {
  const AxisWeights columns(region.columns, region.x, map.width);
  const AxisWeights rows(region.rows, region.y, map.height);
  Tap<T>* next = taps;
  for (Index row_bin = 0; row_bin < region.rows.bins; ++row_bin) {
    for (Index column_bin = 0; column_bin < region.columns.bins; ++column_bin) {
      for (const auto& row : rows.of(row_bin)) {
        for (const auto& column : columns.of(column_bin))
          *next++ = tap_at<T>(row.pixel, column.pixel, map, row.weight * column.weight);
      }
      *ends++ = next - taps;
    }
  }
}

}  // namespace

Index most_taps(const Region& region, MapSize map) {
  if (!has_samples(region, map)) return 0;
  if (is_separable(region)) {
    return AxisWeights::most_terms(region.columns, map.width) *
           AxisWeights::most_terms(region.rows, map.height);
  }
  if (!is_clipped(region)) return 4 * region.columns.count() * region.rows.count();
  Index samples = 0;
  visit_samples(region, map, [&](double /*x*/, double /*y*/) { ++samples; }, [] {});
  return 4 * samples;
}

template <class T>
void write_taps(const Region& region, MapSize map, Tap<T>* taps, Index* ends) {
  if (!has_samples(region, map)) {
    std::fill_n(ends, region.rows.bins * region.columns.bins, 0);
  } else if (is_separable(region)) {
    write_separable_taps(region, map, taps, ends);
  } else {
    write_sample_taps(region, map, taps, ends);
  }
}

template void write_taps(const Region&, MapSize, Tap<float>*, Index*);
template void write_taps(const Region&, MapSize, Tap<double>*, Index*);

}  // namespace npuops
