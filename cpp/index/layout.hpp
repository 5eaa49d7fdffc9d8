#pragma once

#include <span>

#include "index/kernels/table.hpp"
#include "runtime/sort.hpp"

namespace npuops {

// Up to this many shapes, testing every leaf is cheaper than sorting them by place.
inline constexpr Index kFewShapes = 768;

// Sorts the items so that boxes of like size and place are neighbours. Overwrites their keys.
void sort_by_place(const Boxes& boxes, std::span<Keyed> items);

}  // namespace npuops
