#include "runtime/checks.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <stdexcept>

namespace npuops {

void fail(const std::string& message) { throw std::invalid_argument(message); }

std::string text_of(double value, int digits) {
  char text[32];
  std::snprintf(text, sizeof text, "%.*g", digits, value);
  return std::isnan(value) ? "nan" : text;
}

std::string text_of(std::span<const Index> shape) {
  std::string text;
  for (const Index extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "(" + text + (shape.size() == 1 ? ",)" : ")");
}

void check_is_number(std::string_view name, double value) {
  if (std::isnan(value)) fail(std::string(name) + " is nan; expected a number.");
}

void check_in_range(std::string_view name, double value, double low, double high) {
  if (value >= low && value <= high) return;
  const std::string range = std::isinf(high)
                                ? text_of(low) + " or more"
                                : "a number in [" + text_of(low) + ", " + text_of(high) + "]";
  const std::size_t last_word = name.rfind(' ') + 1;  // as in "one of iou_thresholds"
  throw BadArgument(std::string(name.substr(0, last_word)), std::string(name.substr(last_word)),
                    " is " + text_of(value) + "; expected " + range + ".");
}

void check_size(std::string_view name, Index size, Index expected) {
  if (size == expected) return;
  fail(std::string(name) + " has " + std::to_string(size) + " elements; expected " +
       std::to_string(expected) + ".");
}

Index checked_count(std::string_view name, std::span<const Index> shape, Index limit) {
  const auto refuse = [&](const std::string& expected) {
    fail(std::string(name) + " has shape " + text_of(shape) + "; expected " + expected + ".");
  };
  if (std::ssize(shape) > kMaxRank) refuse("at most " + std::to_string(kMaxRank) + " axes");
  Index count = 1;
  bool is_too_many = false;
  for (const Index extent : shape) {
    if (extent < 0) refuse("no negative extent");
    is_too_many |= __builtin_mul_overflow(count, std::max<Index>(extent, 1), &count);
  }
  const bool is_empty = std::find(shape.begin(), shape.end(), 0) != shape.end();
  if (is_too_many || (!is_empty && count > limit)) {
    refuse("at most " + (limit == kMaxElements ? "2**53" : std::to_string(limit)) + " in all");
  }
  return is_empty ? 0 : count;
}

}  // namespace npuops
