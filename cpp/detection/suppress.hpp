#pragma once

#include "geometry/validate.hpp"

namespace npuops {

// `nms_groups`, for rows that are already validated.
std::vector<Row> suppress_into_groups(const Detections& detections, const Entrants& entrants,
                                      Criterion criterion, Index max_output, Index* owners);

}  // namespace npuops
