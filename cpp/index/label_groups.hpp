#pragma once

#include <span>
#include <vector>

#include "geometry/shapes/rows.hpp"
#include "runtime/buffer.hpp"
#include "runtime/sort.hpp"

namespace npuops {

// Rows in groups of one label, by rising unsigned label and then by rising row.
class LabelGroups {
 public:
  // `labels` has one for each row of the boxes, or none, which makes one group.
  LabelGroups(RowRange rows, std::span<const Index> labels);

  Index size() const { return std::ssize(starts_) - 1; }
  // Until it is overwritten, each item's key is its label.
  std::span<Keyed> operator[](Index group) const {
    return {&items_[starts_[group]], starts_[group + 1] - starts_[group]};
  }

 private:
  Buffer<Keyed> items_;
  std::vector<Row> starts_;
};

}  // namespace npuops
