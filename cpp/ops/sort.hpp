#pragma once

#include <cstdint>
#include <span>

#include "npuops/boxes.hpp"

namespace npuops {

struct Keyed {
  std::uint64_t key;
  Row row;
  Row tag;  // free for the caller
};

// A stable radix sort by rising key. `scratch` has room for as many items.
void sort_by_key(std::span<Keyed> items, Keyed* scratch);

}  // namespace npuops
