#include "ops/ranking.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <string>

#include "ops/arithmetic.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

template <class Visit>
void with_scores(const Detections& detections, Visit visit) {
  switch (detections.score_type) {
    case DType::Float32:
      return visit(static_cast<const float*>(detections.scores));
    case DType::Float64:
      return visit(static_cast<const double*>(detections.scores));
    case DType::Int64:
      return visit(static_cast<const std::int64_t*>(detections.scores));
    default:
      return visit(static_cast<const std::uint64_t*>(detections.scores));
  }
}

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;

std::uint64_t falling_key(std::uint64_t score) { return ~score; }
std::uint64_t falling_key(std::int64_t score) {
  return ~static_cast<std::uint64_t>(score) ^ kSignBit;
}
std::uint64_t falling_key(double score) {
  const auto bits = std::bit_cast<std::uint64_t>(score);
  return bits < kSignBit ? kSignBit - bits : bits;  // the two zeros meet at kSignBit
}

}  // namespace

void set_score_keys(const Detections& detections, std::span<Keyed> items) {
  with_scores(detections, [&](const auto* scores) {
    for (Keyed& item : items) item.key = falling_key(scores[item.row]);
  });
}

void sort_by_score(const Detections& detections, std::span<Keyed> items) {
  set_score_keys(detections, items);
  sort_by_key(items);
}

double score_at(const Detections& detections, Row row) {
  double score = 0;
  with_scores(detections, [&](const auto* scores) { score = static_cast<double>(scores[row]); });
  return score;
}

std::vector<Row> best_first(const Detections& detections, RowRange rows,
                            const std::vector<std::uint8_t>& is_kept, Index limit) {
  const Buffer<Keyed> items(rows.count + 1);
  Index count = 0;
  for (Index place = 0; place < rows.count; ++place) {
    items[count].row = row_at(rows, place);
    count += is_kept[items[count].row];
  }
  const std::span<Keyed> kept(items.data(), count);
  sort_by_score(detections, kept);
  return rows_of(kept.first(std::min(count, limit)));
}

Entrants::Entrants(const Detections& detections, Scores use) : rows_(all_rows(detections.boxes)) {
  if (detections.rows) {
    const Index count = std::ssize(*detections.rows);
    list_.reserve(count);
    std::copy_n(detections.rows->begin(), count, list_.data());
    rows_ = {list_.data(), 0, count};
  }
  validate(detections.boxes, rows_);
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

void rank_and_index(const Detections& detections, std::span<Keyed> group, ShapeIndex& index,
                    const BoxKernels& kernels) {
  const Index count = std::ssize(group);
  if (count <= kFewShapes) {
    sort_by_score(detections, group);
    for (Row slot = 0; slot < count; ++slot) group[slot].tag = slot;
    index.assign(detections.boxes, group);
    return;
  }

  // The two orders are independent, so two threads can sort at once.
  const Buffer<Keyed> by_place(count);
  const std::span<Keyed> layout(by_place.data(), group.size());
  for (Row place = 0; place < count; ++place) {
    group[place].tag = place;
    layout[place] = group[place];
  }
  parallel_for(2, nanoseconds_for(count, 30), [&](Index begin, Index end) {
    if (begin == 0) sort_by_place(detections.boxes, layout, kernels);
    if (end == 2) sort_by_score(detections, group);
  });
  {
    const Buffer<Row> slot_of(count);
    for (Row slot = 0; slot < count; ++slot) slot_of[layout[slot].tag] = slot;
    for (Keyed& item : group) item.tag = slot_of[item.tag];
  }
  index.assign(detections.boxes, layout);
}

}  // namespace npuops
