// The custom ONNX nodes, for any front end.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "npuops/array.hpp"

namespace npuops {

inline constexpr const char* kDomain = "npuops";
// Of that domain. A node's meaning never changes within a version.
inline constexpr int kOpsetVersion = 1;

// In the order of Attribute's alternatives.
enum class AttributeType : std::uint8_t { Int, Float, String, Ints };
using Attribute = std::variant<Index, float, std::string, std::vector<Index>>;
using Attributes = std::map<std::string, Attribute, std::less<>>;
using AttributeList = std::vector<std::pair<const char*, AttributeType>>;

// For shape inference: an extent is unknown where `size` is negative, and may then have a name.
struct Extent {
  Index size = -1;
  std::string name{};
};
using Extents = std::vector<Extent>;         // empty where the rank is not known
using OutputExtents = std::vector<Extents>;  // one for each output

// C-contiguous, aligned, and in native byte order.
using Inputs = std::span<const ArrayView>;
// Gives the memory of one output, C-contiguous. A node calls each once, when it knows the shape.
using Allocate = std::function<void*(DType dtype, std::span<const Index> shape)>;
using Outputs = std::span<const Allocate>;

// A node whose attributes have been read and checked.
struct Operation {
  std::function<void(Inputs inputs, Outputs outputs)> run;
  std::function<OutputExtents(std::span<const Extents> inputs)> infer;
};

enum class OutputType : std::uint8_t {
  Int64,
  Bool,
  Elements,      // that of the first input, which may be any; the other inputs are int64
  AsFirstInput,  // if that is float16 or float64, else float32
  Working,       // float64 if an input is that or an integer, else float32
};

constexpr DType output_dtype(OutputType output, DType input) {
  if (output == OutputType::Int64 || output == OutputType::Bool)
    return output == OutputType::Bool ? DType::Bool : DType::Int64;
  if (output == OutputType::Elements) return input;
  if (input == DType::Float64 || (output == OutputType::Working && input < DType::Float16))
    return DType::Float64;
  return output == OutputType::AsFirstInput && input == DType::Float16 ? input : DType::Float32;
}

struct NodeType {
  const char* domain;
  const char* name;
  int least_inputs, most_inputs;
  std::vector<OutputType> outputs;
  AttributeList attributes;
  Operation (*make)(const Attributes&);
};

std::span<const NodeType> node_types();

// For one of another type.
[[noreturn]] void refuse_attribute(const std::string& name, AttributeType wanted);

}  // namespace npuops
