#include "detection/ranking.hpp"

#include <bit>

#include "runtime/buffer.hpp"

namespace npuops {
namespace {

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

void set_score_keys(Scores scores, std::span<Keyed> items) {
  with_scores(scores, [&](const auto* values) {
    for (Keyed& item : items) item.key = falling_key(values[item.row]);
  });
}

void sort_by_score(Scores scores, std::span<Keyed> items) {
  set_score_keys(scores, items);
  sort_by_key(items);
}

std::vector<Index> best_first(Scores scores, RowRange rows,
                              const std::vector<std::uint8_t>& is_kept, Index limit) {
  const Buffer<Keyed> items(rows.count + 1);
  Index count = 0;
  for (Index place = 0; place < rows.count; ++place) {
    items[count].row = row_at(rows, place);
    count += is_kept[items[count].row];
  }
  const std::span<Keyed> kept(items.data(), count);
  sort_by_score(scores, kept);
  return rows_of<Index>(kept.first(std::min(count, limit)));
}

}  // namespace npuops
