#include "ops/ranking.hpp"

#include <bit>
#include <cmath>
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

Entrants::Entrants(const Detections& detections) : rows_(all_rows(detections.boxes)) {
  if (detections.rows) {
    const Index count = std::ssize(*detections.rows);
    list_.reserve(count);
    std::copy_n(detections.rows->begin(), count, list_.data());
    rows_ = {list_.data(), 0, count};
  }
  validate(detections.boxes, rows_);
  with_scores(detections, [&](const auto* scores) {
    for (Index place = 0; place < rows_.count; ++place) {
      if (!std::isnan(scores[row_at(rows_, place)])) continue;
      throw std::invalid_argument("scores[" + std::to_string(row_at(rows_, place)) +
                                  "] is NaN; expected a number.");
    }
  });
}

LabelGroups::LabelGroups(RowRange rows, const Index* labels) : items_(rows.count), starts_{0} {
  for (Index place = 0; place < rows.count; ++place) {
    const Row row = row_at(rows, place);
    items_[place] = {labels != nullptr ? static_cast<std::uint64_t>(labels[row]) : 0, row, 0};
  }
  if (labels != nullptr) {
    sort_by_key({items_.data(), static_cast<std::size_t>(rows.count)},
                Buffer<Keyed>(rows.count).data());
    for (Row place = 1; place < rows.count; ++place) {
      if (items_[place].key != items_[place - 1].key) starts_.push_back(place);
    }
  }
  if (rows.count > 0) starts_.push_back(static_cast<Row>(rows.count));
}

void rank_and_index(const Detections& detections, std::span<Keyed> group, ShapeIndex& index,
                    const BoxKernels& kernels) {
  const Index count = std::ssize(group);
  if (count <= kFewShapes) {
    Keyed scratch[kFewShapes];
    set_score_keys(detections, group);
    sort_by_key(group, scratch);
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
    const Buffer<Keyed> scratch(count);
    if (begin == 0) sort_by_place(detections.boxes, layout, scratch.data(), kernels);
    if (end == 1) return;
    set_score_keys(detections, group);
    sort_by_key(group, scratch.data());
  });
  {
    const Buffer<Row> slot_of(count);
    for (Row slot = 0; slot < count; ++slot) slot_of[layout[slot].tag] = slot;
    for (Keyed& item : group) item.tag = slot_of[item.tag];
  }
  index.assign(detections.boxes, layout);
}

}  // namespace npuops
