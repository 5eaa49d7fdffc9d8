// Checks of values, beside `validate` in boxes.hpp. All throw std::invalid_argument.
#pragma once

#include "geometry/rows.hpp"
#include "npuops/nms.hpp"
#include "runtime/buffer.hpp"

namespace npuops {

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

}  // namespace npuops
