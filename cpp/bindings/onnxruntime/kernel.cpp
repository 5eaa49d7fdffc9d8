#include "bindings/onnxruntime/kernel.hpp"

#include <algorithm>
#include <atomic>
#include <memory>
#include <optional>

#include "npuops/runtime.hpp"
#include "runtime/checks.hpp"
#include "runtime/cores.hpp"

namespace npuops::ort {
namespace {

using ShapeInfo = std::unique_ptr<OrtTensorTypeAndShapeInfo, void (*)(OrtTensorTypeAndShapeInfo*)>;

ShapeInfo owned(OrtTensorTypeAndShapeInfo* info) {
  return {info, [](OrtTensorTypeAndShapeInfo* own) { api->ReleaseTensorTypeAndShapeInfo(own); }};
}

std::vector<Index> dimensions_of(const OrtTensorTypeAndShapeInfo* info) {
  std::size_t rank = 0;
  check(api->GetDimensionsCount(info, &rank));
  std::vector<Index> shape(rank);
  check(api->GetDimensions(info, shape.data(), rank));
  return shape;
}

std::optional<Attribute> attribute_of(const OrtKernelInfo* info, const char* name,
                                      AttributeType type) {
  std::size_t size = 0;
  switch (type) {
    case AttributeType::Int:
      if (Index value = 0; succeeds(api->KernelInfoGetAttribute_int64(info, name, &value)))
        return value;
      break;
    case AttributeType::Float:
      if (float value = 0; succeeds(api->KernelInfoGetAttribute_float(info, name, &value)))
        return value;
      break;
    case AttributeType::String:
      if (succeeds(api->KernelInfoGetAttribute_string(info, name, nullptr, &size))) {
        std::string value(size, '\0');
        check(api->KernelInfoGetAttribute_string(info, name, value.data(), &size));
        return value.substr(0, size - 1);
      }
      break;
    case AttributeType::Ints:
      if (succeeds(api->KernelInfoGetAttributeArray_int64(info, name, nullptr, &size))) {
        std::vector<Index> values(size);
        if (size > 0)
          check(api->KernelInfoGetAttributeArray_int64(info, name, values.data(), &size));
        return values;
      }
      break;
  }
  return std::nullopt;
}

Attributes attributes_of(const NodeType& type, const OrtKernelInfo* info) {
  Attributes attributes;
  for (const auto& [name, wanted] : type.attributes) {
    if (const auto value = attribute_of(info, name, wanted)) {
      attributes[name] = *value;
      continue;
    }
    for (const auto other : {AttributeType::Int, AttributeType::Float, AttributeType::String}) {
      if (attribute_of(info, name, other)) refuse_attribute(name, wanted);
    }
  }
  return attributes;
}

// No list bears on a shape.
Attributes attributes_of(const NodeType& type, const OrtShapeInferContext* context) {
  Attributes attributes;
  for (const auto& [name, wanted] : type.attributes) {
    const OrtOpAttr* attribute = nullptr;
    if (!succeeds(api->ShapeInferContext_GetAttribute(context, name, &attribute))) continue;
    const auto read = [&](OrtOpAttrType kind, void* to, std::size_t room) {
      std::size_t size = 0;
      return succeeds(api->ReadOpAttr(attribute, kind, to, room, &size));
    };
    Index whole = 0;
    float number = 0;
    char text[64] = {};
    if (wanted == AttributeType::Int && read(ORT_OP_ATTR_INT, &whole, sizeof whole))
      attributes[name] = whole;
    if (wanted == AttributeType::Float && read(ORT_OP_ATTR_FLOAT, &number, sizeof number))
      attributes[name] = number;
    if (wanted == AttributeType::String && read(ORT_OP_ATTR_STRING, text, sizeof text - 1))
      attributes[name] = std::string(text);
  }
  return attributes;
}

DType dtype_in(const OrtTensorTypeAndShapeInfo* info) {
  ONNXTensorElementDataType type{};
  check(api->GetTensorElementType(info, &type));
  const auto dtype = std::find(kElementTypes, kElementTypes + kDTypeCount, type) - kElementTypes;
  if (dtype == kDTypeCount)
    fail("an input has the element type " + std::to_string(type) + "; expected real numbers.");
  return static_cast<DType>(dtype);
}

ArrayView view_of(const OrtValue* value) {
  OrtTensorTypeAndShapeInfo* raw = nullptr;
  check(api->GetTensorTypeAndShape(value, &raw));
  const ShapeInfo info = owned(raw);
  void* data = nullptr;
  check(api->GetTensorMutableData(const_cast<OrtValue*>(value), &data));
  return {data, dtype_in(raw), dimensions_of(raw)};
}

Extents extents_of(const OrtShapeInferContext* context, std::size_t input) {
  OrtTensorTypeAndShapeInfo* info = nullptr;  // the context's own
  check(api->ShapeInferContext_GetInputTypeShape(context, input, &info));
  if (info == nullptr) return {};
  const std::vector<Index> sizes = dimensions_of(info);
  std::vector<const char*> names(sizes.size());
  check(api->GetSymbolicDimensions(info, names.data(), names.size()));
  Extents extents;
  for (std::size_t k = 0; k < sizes.size(); ++k)
    extents.push_back({sizes[k], names[k] != nullptr ? names[k] : ""});
  return extents;
}

void set_output_shape(OrtShapeInferContext* context, std::size_t output, OutputType type,
                      Extents extents) {
  std::vector<Index> sizes;
  std::vector<const char*> names;
  static std::atomic<int> unnamed{0};
  for (Extent& extent : extents) {
    // The runtime would take a bare -1 for a size, and equal names for equal sizes.
    if (extent.size < 0 && extent.name.empty()) extent.name = "npuops_" + std::to_string(unnamed++);
    sizes.push_back(extent.size);
    names.push_back(extent.size < 0 ? extent.name.c_str() : "");
  }
  OrtTensorTypeAndShapeInfo* raw = nullptr;
  check(api->CreateTensorTypeAndShapeInfo(&raw));
  const ShapeInfo info = owned(raw);
  OrtTensorTypeAndShapeInfo* first = nullptr;
  check(api->ShapeInferContext_GetInputTypeShape(context, 0, &first));
  check(api->SetTensorElementType(raw, element_type(output_dtype(type, dtype_in(first)))));
  check(api->SetDimensions(raw, sizes.data(), sizes.size()));
  check(api->SetSymbolicDimensions(raw, names.data(), names.size()));
  check(api->ShapeInferContext_SetOutputTypeShape(context, output, raw));
}

Allocate allocator_of(OrtKernelContext* context, std::size_t output) {
  return [=](DType dtype, std::span<const Index> shape) {
    OrtValue* value = nullptr;
    check(api->KernelContext_GetOutput(context, output, shape.data(), shape.size(), &value));
    const ArrayView view = view_of(value);
    if (view.dtype != dtype)
      fail("the node's output is declared with another element type than it has.");
    return const_cast<void*>(view.data);
  };
}

}  // namespace

// The runtime does not tell its thread count. With fewer threads than shares, each takes several.
Kernel::Kernel(const NodeType& type, const OrtKernelInfo* info)
    : node_(type.make(attributes_of(type, info))),
      output_count_(type.outputs.size()),
      threads_(std::min(affinity_cores(), kMaxThreads)) {}

void Kernel::compute(OrtKernelContext* context) const {
  std::size_t count = 0;
  check(api->KernelContext_GetInputCount(context, &count));
  std::vector<ArrayView> inputs;
  inputs.reserve(count);
  for (std::size_t k = 0; k < count; ++k) {
    const OrtValue* value = nullptr;
    check(api->KernelContext_GetInput(context, k, &value));
    if (value != nullptr) inputs.push_back(view_of(value));
  }
  using Work = std::function<void(int)>;
  const HostThreads threads(threads_, [context](int shares, const Work& work) {
    const auto call = [](void* own, std::size_t share) {
      (*static_cast<const Work*>(own))(static_cast<int>(share));
    };
    check(api->KernelContext_ParallelFor(context, call, shares, 0, const_cast<Work*>(&work)));
  });
  std::vector<Allocate> outputs;
  outputs.reserve(output_count_);
  for (std::size_t k = 0; k < output_count_; ++k) outputs.push_back(allocator_of(context, k));
  node_.run(inputs, outputs);
}

void infer_shape(const NodeType& type, OrtShapeInferContext* context) {
  std::size_t count = 0;
  check(api->ShapeInferContext_GetInputCount(context, &count));
  std::vector<Extents> inputs(type.most_inputs);
  for (std::size_t k = 0; k < std::min(count, inputs.size()); ++k)
    inputs[k] = extents_of(context, k);
  OutputExtents outputs;
  try {
    outputs = type.make(attributes_of(type, context)).infer(inputs);
  } catch (const std::invalid_argument&) {
    return;
  }
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    if (!outputs[k].empty()) set_output_shape(context, k, type.outputs[k], outputs[k]);
  }
}

}  // namespace npuops::ort
