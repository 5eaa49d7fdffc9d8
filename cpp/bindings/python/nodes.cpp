#include "nodes/nodes.hpp"

#include <cstdlib>

#include "bindings/python/module.hpp"
#include "runtime/buffer.hpp"
#include "runtime/checks.hpp"

namespace npuops::python {
namespace {

Attributes attributes_of(const NodeType& type, const py::dict& given) {
  Attributes attributes;
  for (const auto& [name, wanted] : type.attributes) {
    if (!given.contains(name)) continue;
    const py::handle value = given[name];
    try {
      if (wanted == AttributeType::Int) attributes[name] = value.cast<Index>();
      if (wanted == AttributeType::Float) attributes[name] = value.cast<float>();
      if (wanted == AttributeType::String) attributes[name] = value.cast<std::string>();
      if (wanted == AttributeType::Ints) attributes[name] = value.cast<std::vector<Index>>();
    } catch (const py::cast_error&) {
      refuse_attribute(name, wanted);
    }
  }
  return attributes;
}

py::dtype dtype_for(DType dtype) {
  if (dtype == DType::Bool) return py::dtype::of<bool>();
  if (dtype == DType::Int64) return py::dtype::of<Index>();
  return py::dtype("f" + std::to_string(size_of(dtype)));
}

// An output's size may be known only at the end, when the GIL is not held, so it starts as memory
// of our own.
class Output {
 public:
  Allocate allocator() {
    return [this](DType dtype, std::span<const Index> shape) {
      dtype_ = dtype;
      shape_.assign(shape.begin(), shape.end());
      memory_.reset(
          allocate(1 + checked_count("the result", shape, kMaxElements) * size_of(dtype)));
      return memory_.get();
    };
  }

  // An output of the first input's type takes that one's NumPy dtype, which may be a bfloat16.
  py::array release_as_array(DType first_type, const py::dtype& first_dtype) {
    const py::capsule owner(memory_.get(), [](void* block) { std::free(block); });
    return {dtype_ == first_type ? first_dtype : dtype_for(dtype_), shape_, memory_.release(),
            owner};
  }

 private:
  std::unique_ptr<void, void (*)(void*)> memory_{nullptr, std::free};
  std::vector<Index> shape_;
  DType dtype_{};
};

py::list run_node(std::size_t number, const py::dict& attributes, const std::vector<Array>& arrays,
                  const std::vector<int>& dtypes) {
  if (number >= node_types().size()) throw py::index_error("there is no such node.");
  const NodeType& type = node_types()[number];
  const Operation node = type.make(attributes_of(type, attributes));
  check_in_range("the number of inputs", static_cast<double>(arrays.size()), type.least_inputs,
                 type.most_inputs);
  std::vector<ArrayView> inputs;
  inputs.reserve(arrays.size());
  for (std::size_t k = 0; k < arrays.size(); ++k) {
    span_of<const char>(arrays[k].array);  // it must be contiguous
    inputs.push_back(view_of(arrays[k], dtypes.at(k)));
  }
  std::vector<Output> outputs(type.outputs.size());
  std::vector<Allocate> allocators;
  allocators.reserve(outputs.size());
  for (Output& output : outputs) allocators.push_back(output.allocator());
  without_gil([&] { node.run(inputs, allocators); });
  py::list results;
  for (Output& output : outputs)
    results.append(output.release_as_array(inputs[0].dtype, arrays[0]->dtype()));
  return results;
}

}  // namespace

void bind_nodes(py::module_& module) {
  py::dict nodes;
  for (const NodeType& type : node_types()) {
    py::list names;
    for (const auto& attribute : type.attributes) names.append(attribute.first);
    nodes[py::str(std::string(type.domain) + "::" + type.name)] =
        py::make_tuple(nodes.size(), type.least_inputs, type.most_inputs, names);
  }
  module.attr("NODES") = nodes;
  module.attr("OPSET") = kOpsetVersion;
  module.def("run_node", run_node);
}

}  // namespace npuops::python
