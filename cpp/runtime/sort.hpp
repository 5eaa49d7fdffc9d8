#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace npuops {

struct Keyed {
  std::uint64_t key;
  std::uint32_t row;
  std::uint32_t tag;  // free for the caller
};

template <class T = std::uint32_t>
std::vector<T> rows_of(std::span<const Keyed> items) {
  std::vector<T> rows(items.size());
  std::transform(items.begin(), items.end(), rows.begin(), [](Keyed item) { return item.row; });
  return rows;
}

// A stable radix sort by rising key.
void sort_by_key(std::span<Keyed> items);

// The same for keys below 2^32, with room for as many items in `spare`. No branch depends on the
// keys, which makes it the faster one while the items are in cache.
void sort_by_short_key(std::span<Keyed> items, Keyed* spare);

// As `sort_by_key` but for the order within short runs, in half the time.
void sort_roughly(std::span<Keyed> items);

}  // namespace npuops
