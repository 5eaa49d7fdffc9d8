// npuops::ArgMax and ArgMin, which mean what ONNX's own do.
#include <vector>

#include "nodes/arguments.hpp"
#include "nodes/node_lists.hpp"
#include "npuops/reductions.hpp"
#include "runtime/checks.hpp"

namespace npuops {
namespace {

Operation search(const Attributes& attributes, bool largest) {
  const Index wanted = find<Index>(attributes, "axis").value_or(0);
  const bool keeps = flag_in(attributes, "keepdims", true);
  const bool last = flag_in(attributes, "select_last_index", false);
  const auto reduced = [=]<class T>(std::vector<T> shape) {
    const Index rank = std::ssize(shape);
    if (wanted < -rank || wanted >= rank) return std::vector<T>{};
    const auto place = shape.erase(shape.begin() + (wanted + rank) % rank);
    if (keeps) shape.insert(place, T{1});
    return shape;
  };
  const auto run = [=](Inputs inputs, Outputs outputs) {
    const ArrayView& x = inputs[0];
    check_in_range("axis", static_cast<double>(wanted), -x.rank, x.rank - 1);
    const std::vector<Index> shape = reduced(std::vector(x.shape, x.shape + x.rank));
    const auto count = static_cast<std::size_t>(checked_count("the result", shape, kMaxElements));
    arg_extremum(x, {static_cast<Index*>(outputs[0](DType::Int64, shape)), count},
                 {axis(static_cast<int>(wanted + x.rank) % x.rank), largest, last});
  };
  const auto infer = [=](std::span<const Extents> inputs) {
    return OutputExtents{reduced(inputs[0])};
  };
  return {run, infer};
}

Operation make_arg_max(const Attributes& attributes) { return search(attributes, true); }
Operation make_arg_min(const Attributes& attributes) { return search(attributes, false); }

}  // namespace

std::vector<NodeType> reduction_nodes() {
  using enum AttributeType;
  const AttributeList attributes = {{"axis", Int}, {"keepdims", Int}, {"select_last_index", Int}};
  return {
      {.domain = kDomain,
       .name = "ArgMax",
       .least_inputs = 1,
       .most_inputs = 1,
       .outputs = {OutputType::Int64},
       .attributes = attributes,
       .make = make_arg_max},
      {.domain = kDomain,
       .name = "ArgMin",
       .least_inputs = 1,
       .most_inputs = 1,
       .outputs = {OutputType::Int64},
       .attributes = attributes,
       .make = make_arg_min},
  };
}

}  // namespace npuops
