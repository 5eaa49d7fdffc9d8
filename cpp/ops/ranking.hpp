// The order in which suppression takes detections: by label, then best score first.
#pragma once

#include <span>
#include <vector>

#include "npuops/nms.hpp"
#include "ops/shape_index.hpp"

namespace npuops {

// Sets each item's key so that it rises as the score of the item's row falls.
void set_score_keys(const Detections& detections, std::span<Keyed> items);

// The rows that take part, rising, once their boxes and scores have been validated.
class Entrants {
 public:
  explicit Entrants(const Detections& detections);

  RowRange rows() const { return rows_; }

 private:
  Buffer<Row> list_;
  RowRange rows_;
};

// Rows in groups of one label, each group in rising order of rows.
class LabelGroups {
 public:
  // `labels` may be null, which makes one group.
  LabelGroups(RowRange rows, const Index* labels);

  Index size() const { return std::ssize(starts_) - 1; }
  // Until it is overwritten, each item's key is its label.
  std::span<Keyed> operator[](Index group) const {
    return {&items_[starts_[group]], starts_[group + 1] - starts_[group]};
  }

 private:
  Buffer<Keyed> items_;
  std::vector<Row> starts_;
};

// Sorts a group best first, builds the index over it, and tags each item with its slot.
void rank_and_index(const Detections& detections, std::span<Keyed> group, ShapeIndex& index,
                    const BoxKernels& kernels);

}  // namespace npuops
