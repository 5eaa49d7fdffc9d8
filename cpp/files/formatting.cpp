#include "files/formatting.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "runtime/arithmetic.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"
#include "runtime/work.hpp"

namespace npuops {
namespace {

constexpr Index kBlockRows = 1024;
constexpr int kNumberRoom = 32;      // characters; the longest double takes 24
constexpr Index kTypicalDigits = 8;  // of an item, for the estimate of the work

void append(std::string_view text, std::vector<char>& to) {
  to.insert(to.end(), text.begin(), text.end());
}

void append_item(std::span<const Index> items, Index k, std::vector<char>& to) {
  char text[kNumberRoom];
  to.insert(to.end(), text, std::to_chars(text, text + kNumberRoom, items[k]).ptr);
}

void append_item(std::span<const double> items, Index k, std::vector<char>& to) {
  const double value = items[k];
  if (!std::isfinite(value)) fail("a number is " + text_of(value) + "; a file holds finite ones.");
  const bool is_fixed = value == 0 || (std::abs(value) >= 1e-4 && std::abs(value) < 1e16);
  const auto format = is_fixed ? std::chars_format::fixed : std::chars_format::scientific;
  char text[kNumberRoom];
  to.insert(to.end(), text, std::to_chars(text, text + kNumberRoom, value, format).ptr);
  if (is_fixed && value == std::trunc(value)) append(".0", to);
}

void append_item(const Texts& items, Index k, std::vector<char>& to) {
  append(items.characters.substr(items.starts[k], items.starts[k + 1] - items.starts[k]), to);
}

Index count_of(const Texts& items) { return std::ssize(items.starts) - 1; }
Index count_of(const auto& items) { return std::ssize(items); }

Index first_item(const Field& field, Index row) {
  return field.starts.empty() ? row * field.width : field.starts[row];
}

// Returns how many items the rows use.
Index check(const Field& field, Index rows) {
  const Index count = std::visit([](const auto& items) { return count_of(items); }, field.items);
  if (!field.starts.empty()) check_size("starts", std::ssize(field.starts), rows + 1);
  const Index used = first_item(field, rows);
  const bool are_in_order = std::ranges::is_sorted(field.starts) && first_item(field, 0) == 0;
  const bool are_items =
      std::ranges::all_of(field.picks, [=](Index k) { return k >= 0 && k < count; });
  if (!are_in_order || !are_items || used > (field.picks.empty() ? count : std::ssize(field.picks)))
    fail("a field's rows do not fit its items.");
  return used;
}

void append_field(const Field& field, Index row, std::vector<char>& to) {
  append(field.before, to);
  const Index first = first_item(field, row);
  const auto append_items = [&](const auto& items) {
    for (Index k = first; k < first_item(field, row + 1); ++k) {
      if (k > first) append(field.separator, to);
      append_item(items, field.picks.empty() ? k : field.picks[k], to);
    }
  };
  std::visit(append_items, field.items);
}

}  // namespace

std::vector<FormattedRows> format_rows(Index rows, std::span<const Field> fields) {
  Index items = 0;
  for (const Field& field : fields) items += check(field, rows);
  std::vector<FormattedRows> blocks(divide_up(rows, kBlockRows));
  const auto format_block = [&](Index block) {
    auto& [characters, lengths] = blocks[block];
    for (Index row = block * kBlockRows; row < std::min((block + 1) * kBlockRows, rows); ++row) {
      const Index before = std::ssize(characters);
      for (const Field& field : fields) append_field(field, row, characters);
      lengths.push_back(std::ssize(characters) - before);
    }
  };
  parallel_for(std::ssize(blocks), nanoseconds_for(items * kTypicalDigits, work::kCell),
               [&](Index begin, Index end) {
                 for (Index block = begin; block < end; ++block) format_block(block);
               });
  return blocks;
}

}  // namespace npuops
