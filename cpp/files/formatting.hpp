// From columns to text, a row at a time.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "npuops/array.hpp"

namespace npuops {

// Text k is characters[starts[k]] up to characters[starts[k + 1]].
struct Texts {
  std::string_view characters;
  std::span<const Index> starts;
};

// One part of each row: some fixed text, and then that row's items.
struct Field {
  std::string before;
  // Doubles are written as Python writes them, with the fewest digits that read back the same.
  std::variant<std::span<const double>, std::span<const Index>, Texts> items;
  std::span<const Index> picks;   // the items in their order of use; by default all
  std::span<const Index> starts;  // of each row among those; by default each has `width`
  Index width;
  std::string separator;
};

struct FormattedRows {
  std::vector<char> characters;
  std::vector<Index> lengths;
};

// The result is in blocks of rows.
std::vector<FormattedRows> format_rows(Index rows, std::span<const Field> fields);

}  // namespace npuops
