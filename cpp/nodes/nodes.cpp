#include "nodes/nodes.hpp"

#include "nodes/makers.hpp"
#include "runtime/checks.hpp"

namespace npuops {

std::span<const NodeType> node_types() {
  using enum AttributeType;
  using Names = decltype(NodeType::attributes);
  const auto with_angles = [](Names names) {
    names.insert(names.end(), {{"degrees", Int}, {"clockwise", Int}});
    return names;
  };
  static const Names search = {{"axis", Int}, {"keepdims", Int}, {"select_last_index", Int}};
  static const NodeType types[] = {
      {"npu",
       "NPURotatedOverlaps",
       2,
       2,
       OutputType::AsFirstInput,
       {{"trans", Int}},
       make_npu_overlaps},
      {"npu",
       "NPURotatedIou",
       2,
       2,
       OutputType::AsFirstInput,
       {{"trans", Int},
        {"mode", Int},
        {"is_cross", Int},
        {"v_threshold", Float},
        {"e_threshold", Float}},
       make_npu_iou},
      {"mmdeploy",
       "NMSRotated",
       2,
       2,
       OutputType::Int64,
       {{"iou_threshold", Float}, {"score_threshold", Float}},
       make_nms_rotated},
      {"npuops", "ArgMax", 1, 1, OutputType::Int64, search, make_arg_max},
      {"npuops", "ArgMin", 1, 1, OutputType::Int64, search, make_arg_min},
      {"npuops", "BoxIoU", 2, 2, OutputType::Working,
       with_angles(
           {{"format_a", String}, {"format_b", String}, {"mode", String}, {"aligned", Int}}),
       make_box_iou},
      {"npuops", "BoxLoss", 2, 2, OutputType::Working,
       with_angles({{"format_a", String}, {"format_b", String}, {"kind", String}}), make_box_loss},
      {"npuops", "BoxContains", 2, 2, OutputType::Bool, with_angles({{"format", String}}),
       make_box_contains},
      {"npuops", "NMS", 2, 3, OutputType::Int64,
       with_angles({{"format", String},
                    {"mode", String},
                    {"iou_threshold", String},
                    {"score_threshold", String},
                    {"max_output", Int}}),
       make_nms},
      {"npuops", "Decode", 1, 1, OutputType::Working,
       with_angles({{"rotated", Int},
                    {"layout", String},
                    {"score_threshold", String},
                    {"iou_threshold", String},
                    {"max_output", Int},
                    {"agnostic", Int},
                    {"classes", Ints},
                    {"multi_label", Int},
                    {"input_size", Ints},
                    {"image_size", Ints},
                    {"normalized", Int}}),
       make_decode},
  };
  return types;
}

void refuse_attribute(const std::string& name, AttributeType wanted) {
  constexpr const char* kTypes[] = {"an int", "a float", "a string", "ints"};
  fail("the attribute " + name + " is of another type; expected " +
       kTypes[static_cast<int>(wanted)] + ".");
}

}  // namespace npuops
