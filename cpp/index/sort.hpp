#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "npuops/boxes.hpp"

namespace npuops {

struct Keyed {
  std::uint64_t key;
  Row row;
  Row tag;  // free for the caller
};

inline std::vector<Row> rows_of(std::span<const Keyed> items) {
  std::vector<Row> rows(items.size());
  std::transform(items.begin(), items.end(), rows.begin(), [](Keyed item) { return item.row; });
  return rows;
}

// A stable radix sort by rising key.
void sort_by_key(std::span<Keyed> items);

}  // namespace npuops
