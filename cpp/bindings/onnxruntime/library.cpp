// The custom-operator library: what it tells a session of its nodes.
#include <algorithm>
#include <deque>
#include <mutex>
#include <optional>

#include "bindings/onnxruntime/kernel.hpp"

namespace npuops::ort {
namespace {

constexpr auto kAny = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;

bool gives_elements(const NodeType& type) { return type.outputs[0] == OutputType::Elements; }

// A node for one type of input, or without one for any. The runtime picks among those of one name.
struct Operator : OrtCustomOp {
  Operator(const NodeType& node, std::optional<DType> given)
      : OrtCustomOp{}, type(node), input(given) {
    version = kApiVersion;
    GetName = [](const OrtCustomOp* op) { return of(op).type.name; };
    GetExecutionProviderType = [](const OrtCustomOp*) -> const char* { return nullptr; };
    GetInputTypeCount = [](const OrtCustomOp* op) -> std::size_t {
      return of(op).type.most_inputs;
    };
    GetInputType = [](const OrtCustomOp* op, std::size_t k) {
      if (k > 0 && gives_elements(of(op).type)) return element_type(DType::Int64);
      const std::optional<DType> dtype = of(op).input;
      return dtype ? element_type(*dtype) : kAny;
    };
    GetInputCharacteristic = [](const OrtCustomOp* op, std::size_t k) {
      return static_cast<int>(k) < of(op).type.least_inputs ? INPUT_OUTPUT_REQUIRED
                                                            : INPUT_OUTPUT_OPTIONAL;
    };
    GetInputMemoryType = [](const OrtCustomOp*, std::size_t) { return OrtMemTypeDefault; };
    GetOutputTypeCount = [](const OrtCustomOp* op) { return of(op).type.outputs.size(); };
    GetOutputType = [](const OrtCustomOp* op, std::size_t k) {
      const DType dtype = of(op).input.value_or(DType::Float32);
      return element_type(output_dtype(of(op).type.outputs[k], dtype));
    };
    GetOutputCharacteristic = [](const OrtCustomOp*, std::size_t) { return INPUT_OUTPUT_REQUIRED; };
    GetStartVersion = [](const OrtCustomOp*) { return 1; };
    GetEndVersion = [](const OrtCustomOp*) { return INT32_MAX; };
    CreateKernelV2 = [](const OrtCustomOp* op, const OrtApi*, const OrtKernelInfo* info,
                        void** kernel) {
      return as_status([&] { *kernel = new Kernel(of(op).type, info); });
    };
    KernelComputeV2 = [](void* kernel, OrtKernelContext* context) {
      return as_status([&] { static_cast<const Kernel*>(kernel)->compute(context); });
    };
    KernelDestroy = [](void* kernel) { delete static_cast<Kernel*>(kernel); };
    // Before it calls a shape function, ONNX Runtime 1.17 to 1.23 reads the type of every input,
    // and crashes on an optional one that is named "". It infers element types by itself.
    if (node.least_inputs < node.most_inputs) return;
    InferOutputShapeFn = [](const OrtCustomOp* op, OrtShapeInferContext* context) {
      return as_status([&] { infer_shape(of(op).type, context); });
    };
  }

  static const Operator& of(const OrtCustomOp* op) { return *static_cast<const Operator*>(op); }

  const NodeType& type;
  std::optional<DType> input;
};

bool has_fixed_dtype(OutputType output) {
  return output == OutputType::Int64 || output == OutputType::Bool;
}

// Sessions point into it for as long as the library is loaded.
class Registry {
 public:
  Registry() {
    for (const NodeType& type : node_types()) {
      if (std::ranges::all_of(type.outputs, has_fixed_dtype)) {
        add(type, std::nullopt);
        continue;
      }
      if (gives_elements(type)) {
        for (int input = 0; input < kDTypeCount; ++input) add(type, static_cast<DType>(input));
        continue;
      }
      for (const DType input : {DType::Float32, DType::Float16, DType::Float64}) add(type, input);
    }
  }

  // The runtime refuses options that list a domain twice, and does not tell which they list. So an
  // entry of their configuration marks a domain as taken: by us, or by the user for another
  // library.
  void add_to(OrtSessionOptions* options) const {
    for (const auto& [name, domain] : domains_) {
      const std::string key = "npuops.skip_domain." + name;
      char value[2] = {};
      std::size_t size = sizeof value;
      if (succeeds(api->GetSessionConfigEntry(options, key.c_str(), value, &size)) &&
          value[0] == '1')
        continue;
      check(api->AddCustomOpDomain(options, domain));
      check(api->AddSessionConfigEntry(options, key.c_str(), "1"));
    }
  }

 private:
  void add(const NodeType& type, std::optional<DType> input) {
    OrtCustomOpDomain*& domain = domains_[type.domain];
    if (domain == nullptr) check(api->CreateCustomOpDomain(type.domain, &domain));
    check(api->CustomOpDomain_Add(domain, &operators_.emplace_back(type, input)));
  }

  std::deque<Operator> operators_;
  std::map<std::string, OrtCustomOpDomain*> domains_;
};

}  // namespace
}  // namespace npuops::ort

#ifdef _WIN32
#define NPUOPS_EXPORT __declspec(dllexport)
#else
#define NPUOPS_EXPORT __attribute__((visibility("default")))
#endif

extern "C" NPUOPS_EXPORT OrtStatus* ORT_API_CALL RegisterCustomOps(OrtSessionOptions* options,
                                                                   const OrtApiBase* base) {
  using namespace npuops::ort;
  const OrtApi* found = base->GetApi(kApiVersion);
  if (found == nullptr)
    return base->GetApi(1)->CreateStatus(ORT_FAIL, "npuops needs ONNX Runtime 1.17 or newer.");
  static std::once_flag once;
  std::call_once(once, [found] { api = found; });
  return as_status([options] {
    static const Registry registry;
    registry.add_to(options);
  });
}
