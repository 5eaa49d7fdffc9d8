// Most significant digit first, each digit being fitted to the range of the keys that are left, so
// that outliers cost one more pass and no more.
#include "runtime/sort.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/buffer.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

using Count = std::uint32_t;

constexpr Count kInsertionLimit = 24;
constexpr Count kRoughRun = 24;
constexpr int kMaxDigitBits = 11;
constexpr Count kSmallSort = 512;      // whose spare room is on the stack
constexpr Count kLargeSort = 1 << 14;  // from here on, buckets are sorted on threads

// `from` may be `to`.
void insertion_sort(const Keyed* from, Count count, Keyed* to) {
  for (Count k = 0; k < count; ++k) {
    const Keyed item = from[k];
    Count place = k;
    for (; place > 0 && to[place - 1].key > item.key; --place) to[place] = to[place - 1];
    to[place] = item;
  }
}

struct KeyRange {
  std::uint64_t low, high;
};

KeyRange range_of(const Keyed* items, Count count) {
  KeyRange range{items->key, items->key};
  for (Count k = 1; k < count; ++k)
    range = {std::min(range.low, items[k].key), std::max(range.high, items[k].key)};
  return range;
}

// One pass: the items go to `to`, by the top bits of their range.
struct Buckets {
  Buckets(const Keyed* from, Count count, KeyRange range, Count bits, Keyed* to) {
    if (count > kLargeSort) check_interrupt();
    const std::uint64_t low = range.low;
    const int shift = std::max(
        static_cast<int>(std::bit_width(range.high - low)) - std::min<int>(bits, kMaxDigitBits), 0);
    digits = static_cast<Count>((range.high - low) >> shift) + 1;
    std::fill_n(ends, digits, 0);
    for (Count k = 0; k < count; ++k) ++ends[(from[k].key - low) >> shift];
    Count most = 0;
    for (Count digit = 0, start = 0, end = digits; digit < end; ++digit) {
      most = std::max(most, ends[digit]);
      start += std::exchange(ends[digit], start);
    }
    largest = most;
    for (Count k = 0; k < count; ++k) to[ends[(from[k].key - low) >> shift]++] = from[k];
  }

  Count digits, largest;
  Count ends[1 << kMaxDigitBits];
};

// Sorts `from` into `to`, which is either `from` or `spare`.
void sort_into(Keyed* from, Keyed* spare, Count count, Keyed* to) {
  const KeyRange range = count > kInsertionLimit ? range_of(from, count) : KeyRange{};
  if (range.low == range.high) return insertion_sort(from, count, to);
  const Buckets buckets(from, count, range, std::bit_width(count) + 1, spare);
  if (buckets.largest <= kInsertionLimit) return insertion_sort(spare, count, to);
  const Count* ends = buckets.ends;

  // Neighbouring small buckets share one insertion sort.
  parallel_for(buckets.digits, count > kLargeSort ? nanoseconds_for(count, work::kRow) : 0,
               [&](Index begin, Index end) {
                 Count sorted = begin == 0 ? 0 : ends[begin - 1];
                 for (Count start = sorted; begin < end; start = ends[begin++]) {
                   const Count size = ends[begin] - start;
                   if (size <= kInsertionLimit) continue;
                   insertion_sort(spare + sorted, start - sorted, to + sorted);
                   sort_into(spare + start, from + start, size, to + start);
                   sorted = start + size;
                 }
                 insertion_sort(spare + sorted, ends[end - 1] - sorted, to + sorted);
               });
}

// As `sort_into`, but what shares a small bucket stays as it came.
void group_into(Keyed* from, Keyed* spare, Count count, Keyed* to) {
  const KeyRange range = count > kRoughRun ? range_of(from, count) : KeyRange{};
  if (range.low == range.high) {
    if (to != from) std::copy_n(from, count, to);
    return;
  }
  const Buckets buckets(from, count, range, std::bit_width(count) - 2, spare);
  if (buckets.largest <= kRoughRun) {
    if (to != spare) std::copy_n(spare, count, to);
    return;
  }
  parallel_for(buckets.digits, count > kLargeSort ? nanoseconds_for(count, work::kRow) : 0,
               [&](Index begin, Index end) {
                 for (Count start = begin == 0 ? 0 : buckets.ends[begin - 1]; begin < end;
                      start = buckets.ends[begin++]) {
                   group_into(spare + start, from + start, buckets.ends[begin] - start, to + start);
                 }
               });
}

template <class Sort>
void with_spare_room(std::span<Keyed> items, Sort sort) {
  Keyed small[kSmallSort];
  const auto count = static_cast<Count>(items.size());
  const Buffer<Keyed> large(count > kSmallSort ? count : 0);
  sort(items.data(), count > kSmallSort ? large.data() : small, count, items.data());
}

}  // namespace

void sort_by_key(std::span<Keyed> items) { with_spare_room(items, sort_into); }

void sort_roughly(std::span<Keyed> items) { with_spare_room(items, group_into); }

}  // namespace npuops
