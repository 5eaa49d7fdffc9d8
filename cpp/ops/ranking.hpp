// The order in which suppression takes detections: best score first.
#pragma once

#include <span>
#include <vector>

#include "npuops/nms.hpp"
#include "ops/shape_index.hpp"

namespace npuops {

// Sets each item's key so that it rises as the score of the item's row falls.
void set_score_keys(const Detections& detections, std::span<Keyed> items);

// Best first. Items must come in rising order of rows, which settles equal scores.
void sort_by_score(const Detections& detections, std::span<Keyed> items);

double score_at(const Detections& detections, Row row);

// The best `limit` of the rows that are marked as kept.
std::vector<Row> best_first(const Detections& detections, RowRange rows,
                            const std::vector<std::uint8_t>& is_kept, Index limit);

enum class Scores : std::uint8_t { Rank, Weigh };

// The rows that take part, rising, once their boxes and scores have been validated.
class Entrants {
 public:
  Entrants(const Detections& detections, Scores use);

  RowRange rows() const { return rows_; }

 private:
  Buffer<Row> list_;
  RowRange rows_;
};

// Sorts a group best first, builds the index over it, and tags each item with its slot.
void rank_and_index(const Detections& detections, std::span<Keyed> group, ShapeIndex& index,
                    const BoxKernels& kernels);

}  // namespace npuops
