#include "geometry/validate.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <limits>
#include <stdexcept>
#include <string>

#include "runtime/dispatch.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

std::string number(double value) {
  char text[32];
  std::snprintf(text, sizeof text, "%g", value);
  return std::isnan(value) ? "nan" : text;
}

std::string subscript(const Boxes& boxes, Index row) {
  std::string inner;
  for (std::size_t k = boxes.shape.size(); k > 1; --k) {
    inner.insert(0, ", " + std::to_string(row % boxes.shape[k - 1]));
    row /= boxes.shape[k - 1];
  }
  return "[" + std::to_string(row) + inner + "]";
}

// The kernels decide what is invalid; this only words it.
[[noreturn]] void reject(const Boxes& boxes, Index row) {
  const int columns = columns_of(boxes.format);
  const int first_side = width_column_of(boxes.format);
  bool finite = true;
  bool negative = false;
  std::string values;
  for (int column = 0; column < columns; ++column) {
    const double value = value_at(boxes, row, column);
    const bool is_side =
        boxes.format != BoxFormat::Corners && column >= first_side && column < columns - 1;
    finite = finite && std::isfinite(value);
    negative = negative || (is_side && value < 0);
    values += (column == 0 ? "" : ", ") + number(value);
  }
  std::string problem = "is out of range; expected coordinates and sides up to " +
                        number(kMaxCoordinate) + ", and sides of 0 or at least " + number(kMinSide);
  if (negative) problem = "has a negative side; expected sides >= 0";
  if (!finite) problem = "holds a NaN or an infinity; expected finite numbers";
  throw std::invalid_argument(boxes.name + subscript(boxes, row) + " = [" + values + "] " +
                              problem + ".");
}

void validate_rows(const Boxes& boxes, RowRange rows) {
  if (boxes.padded) return;
  const BoxKernels& table = kernels().boxes;
  std::atomic<Index> first{rows.count};
  parallel_blocks(rows.count, 512, 3, [&](Index begin, Index end) {
    const Index place = table.first_invalid(boxes, slice(rows, begin, end));
    Index known = first;
    while (place >= 0 && begin + place < known &&
           !first.compare_exchange_weak(known, begin + place)) {
    }
  });
  if (first < rows.count) reject(boxes, row_at(rows, first));
}

}  // namespace

void validate(const Boxes& boxes) { validate_rows(boxes, all_rows(boxes)); }

Entrants::Entrants(const Detections& detections, Scores use) : rows_(all_rows(detections.boxes)) {
  if (detections.rows) {
    const Index count = std::ssize(*detections.rows);
    list_.reserve(count);
    std::copy_n(detections.rows->begin(), count, list_.data());
    rows_ = {list_.data(), 0, count};
  }
  validate_rows(detections.boxes, rows_);
  using Limits = std::numeric_limits<double>;
  const double low = use == Scores::Weigh ? 0 : -Limits::infinity();
  const double high = use == Scores::Weigh ? Limits::max() : Limits::infinity();
  with_scores(detections, [&](const auto* scores) {
    for (Index place = 0; place < rows_.count; ++place) {
      const auto score = static_cast<double>(scores[row_at(rows_, place)]);
      if (score >= low && score <= high) continue;
      const char* problem = std::isnan(score)
                                ? "] is NaN; expected a number."
                                : "] is negative or infinite; expected a weight, finite and >= 0.";
      throw std::invalid_argument("scores[" + std::to_string(row_at(rows_, place)) + problem);
    }
  });
}

}  // namespace npuops
