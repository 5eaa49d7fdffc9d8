#pragma once

#include "detection/candidates.hpp"

namespace npuops {

// `nms_groups`, for arguments that are already checked.
std::vector<Index> suppress_into_groups(const Detections& detections, const Candidates& candidates,
                                        Index* owners);

}  // namespace npuops
