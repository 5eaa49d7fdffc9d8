#pragma once

#include <array>

#include "runtime/targets.hpp"

namespace npuops {

struct NoKernels;
NPUOPS_KERNEL_TABLE(NoKernels)  // declares each target's Tag

// Targets are numbered in the order of NPUOPS_EACH_TARGET.
bool target_is_supported(int number);
int current_target_number();

// A subject's kernels on the current target.
template <class Table>
const Table& kernels() {
  static const auto tables = [] {
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define NPUOPS_FILLER(target, table) \
  +[](Table& table) { fill_table(static_cast<const target::Tag*>(nullptr), table); },
    constexpr std::array kFillers{NPUOPS_EACH_TARGET(NPUOPS_FILLER, table)};
#undef NPUOPS_FILLER
    // NOLINTEND(bugprone-macro-parentheses)
    std::array<Table, kFillers.size()> all{};
    for (int k = 0; k < std::ssize(all); ++k) {
      if (target_is_supported(k)) kFillers[k](all[k]);
    }
    return all;
  }();
  return tables[current_target_number()];
}

}  // namespace npuops
