// Names that many rows repeat, as numbers.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "npuops/array.hpp"

namespace npuops {

class Words {
 public:
  Words() = default;
  Words(const Words&) = delete;  // the map points into the list
  Words& operator=(const Words&) = delete;
  Words(Words&&) = default;
  Words& operator=(Words&&) = default;
  ~Words() = default;

  // Words are numbered as they first come.
  Index number_of(std::string_view word) {
    if (!list_.empty() && list_[latest_] == word) return latest_;  // rows come in runs
    auto found = numbers_.find(word);
    if (found == numbers_.end())
      found = numbers_.emplace(list_.emplace_back(word), numbers_.size()).first;
    latest_ = found->second;
    return latest_;
  }

  // Takes in the other's words, and gives the number that each of them has here.
  std::vector<Index> adopt(const Words& other) {
    std::vector<Index> numbers;
    numbers.reserve(other.list_.size());
    for (const std::string& word : other.list_) numbers.push_back(number_of(word));
    return numbers;
  }

  const std::deque<std::string>& list() const { return list_; }

 private:
  std::deque<std::string> list_;
  std::unordered_map<std::string_view, Index> numbers_;
  Index latest_ = 0;
};

}  // namespace npuops
