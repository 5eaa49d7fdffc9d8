// npuops::ArgMax, ArgMin and TopK, which mean what ONNX's own do.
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

// Up to opset 9, k is an attribute; from then on it is an input.
Index count_of(std::optional<Index> attribute, Inputs inputs) {
  if (attribute.has_value() == (inputs.size() > 1))
    fail("TopK takes either the attribute k or the input K; expected exactly one of them.");
  if (attribute) return *attribute;
  const ArrayView& k = inputs[1];
  if (k.dtype != DType::Int64) fail("K has another element type; expected int64.");
  if (k.rank != 1 || k.size != 1) fail("K has shape " + text_of(shape_of(k)) + "; expected (1,).");
  return *static_cast<const Index*>(k.data);
}

Operation make_top_k(const Attributes& attributes) {
  const Index wanted = find<Index>(attributes, "axis").value_or(-1);
  const std::optional<Index> fixed_count = find<Index>(attributes, "k");
  const bool largest = flag_in(attributes, "largest", true);
  flag_in(attributes, "sorted", true);  // 0 allows any order, so also the sorted one
  const auto run = [=](Inputs inputs, Outputs outputs) {
    const ArrayView& x = inputs[0];
    if (x.rank == 0) fail("X has no axes; expected at least one.");
    check_in_range("axis", static_cast<double>(wanted), -x.rank, x.rank - 1);
    const auto place = static_cast<int>((wanted + x.rank) % x.rank);
    const Index k = count_of(fixed_count, inputs);
    check_in_range("k", static_cast<double>(k), 0, static_cast<double>(x.shape[place]));
    std::vector shape(x.shape, x.shape + x.rank);
    shape[place] = k;
    const auto count = static_cast<std::size_t>(checked_count("the result", shape, kMaxElements));
    auto* values = static_cast<std::byte*>(outputs[0](x.dtype, shape));
    auto* indices = static_cast<Index*>(outputs[1](DType::Int64, shape));
    topk(x, k, {indices, count}, {place, largest}, {values, count * size_of(x.dtype)});
  };
  return {run, {}};  // shapes are not inferred for a node with an optional input
}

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
      {.domain = kDomain,
       .name = "TopK",
       .least_inputs = 1,
       .most_inputs = 2,
       .outputs = {OutputType::Elements, OutputType::Int64},
       .attributes = {{"axis", Int}, {"k", Int}, {"largest", Int}, {"sorted", Int}},
       .make = make_top_k},
  };
}

}  // namespace npuops
