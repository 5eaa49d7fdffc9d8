#pragma once

#include "nodes/nodes.hpp"

namespace npuops {

// Other projects' nodes, in foreign.cpp.
Operation make_npu_overlaps(const Attributes& attributes);
Operation make_npu_iou(const Attributes& attributes);
Operation make_nms_rotated(const Attributes& attributes);

// Those of the domain "npuops", in own.cpp.
Operation make_arg_max(const Attributes& attributes);
Operation make_arg_min(const Attributes& attributes);
Operation make_box_iou(const Attributes& attributes);
Operation make_box_loss(const Attributes& attributes);
Operation make_box_contains(const Attributes& attributes);
Operation make_nms(const Attributes& attributes);
Operation make_decode(const Attributes& attributes);

}  // namespace npuops
