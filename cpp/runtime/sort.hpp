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

// The same but for the order within short runs, in half the time.
void sort_roughly(std::span<Keyed> items);

}  // namespace npuops
