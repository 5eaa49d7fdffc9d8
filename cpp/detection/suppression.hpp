#pragma once

#include "index/kernels/table.hpp"
#include "npuops/nms.hpp"

namespace npuops {

// What all the groups of a call have in common.
struct Suppression {
  const Detections& detections;
  Criterion criterion;
  Index limit;    // of the survivors of a group
  Index* owners;  // unless null, it gets the owner of each row that is dropped
};

}  // namespace npuops
