// Most significant digit first, each digit being fitted to the range of the keys that are left, so
// that outliers cost one more pass and no more.
#include "index/sort.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/arithmetic.hpp"
#include "runtime/buffer.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

constexpr Row kInsertionLimit = 24;
constexpr int kMaxDigitBits = 11;
constexpr Row kSmallSort = 512;               // whose spare room is on the stack
constexpr Row kLargeSort = 1 << 14;           // from here on, buckets are sorted on threads
constexpr double kBucketSortNanoseconds = 8;  // an item, by bench_nms

// `from` may be `to`.
void insertion_sort(const Keyed* from, Row count, Keyed* to) {
  for (Row k = 0; k < count; ++k) {
    const Keyed item = from[k];
    Row place = k;
    for (; place > 0 && to[place - 1].key > item.key; --place) to[place] = to[place - 1];
    to[place] = item;
  }
}

// Sorts `from` into `to`, which is either `from` or `spare`.
void sort_into(Keyed* from, Keyed* spare, Row count, Keyed* to) {
  if (count <= kInsertionLimit) return insertion_sort(from, count, to);
  std::uint64_t low = from->key;
  std::uint64_t high = low;
  for (Row k = 1; k < count; ++k) {
    low = std::min(low, from[k].key);
    high = std::max(high, from[k].key);
  }
  if (low == high) return insertion_sort(from, count, to);
  if (count > kLargeSort) check_interrupt();

  const int bits = std::min(static_cast<int>(std::bit_width(count)) + 1, kMaxDigitBits);
  const int shift = std::max(static_cast<int>(std::bit_width(high - low)) - bits, 0);
  const auto digits = static_cast<Row>((high - low) >> shift) + 1;
  Row ends[1 << kMaxDigitBits];
  std::fill_n(ends, digits, 0);
  for (Row k = 0; k < count; ++k) ++ends[(from[k].key - low) >> shift];
  Row largest = 0;
  for (Row digit = 0, start = 0; digit < digits; ++digit) {
    largest = std::max(largest, ends[digit]);
    start += std::exchange(ends[digit], start);
  }
  for (Row k = 0; k < count; ++k) spare[ends[(from[k].key - low) >> shift]++] = from[k];
  if (largest <= kInsertionLimit) return insertion_sort(spare, count, to);

  // Neighbouring small buckets share one insertion sort.
  parallel_for(digits, count > kLargeSort ? nanoseconds_for(count, kBucketSortNanoseconds) : 0,
               [&](Index begin, Index end) {
                 Row sorted = begin == 0 ? 0 : ends[begin - 1];
                 for (Row start = sorted; begin < end; start = ends[begin++]) {
                   const Row size = ends[begin] - start;
                   if (size <= kInsertionLimit) continue;
                   insertion_sort(spare + sorted, start - sorted, to + sorted);
                   sort_into(spare + start, from + start, size, to + start);
                   sorted = start + size;
                 }
                 insertion_sort(spare + sorted, ends[end - 1] - sorted, to + sorted);
               });
}

}  // namespace

void sort_by_key(std::span<Keyed> items) {
  Keyed small[kSmallSort];
  const auto count = static_cast<Row>(items.size());
  const Buffer<Keyed> large(count > kSmallSort ? count : 0);
  sort_into(items.data(), count > kSmallSort ? large.data() : small, count, items.data());
}

}  // namespace npuops
