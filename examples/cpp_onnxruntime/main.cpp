// session LIBRARY MODEL < NUMBERS: runs a model on floats, and prints each output on a line.
// Each input is given as its rank, its extents and its values.
#include <onnxruntime_cxx_api.h>

#include <iostream>
#include <vector>

namespace {

Ort::Value read_tensor(OrtAllocator* allocator) {
  std::size_t rank = 0;
  std::cin >> rank;
  std::vector<std::int64_t> shape(rank);
  for (std::int64_t& extent : shape) std::cin >> extent;
  Ort::Value tensor = Ort::Value::CreateTensor<float>(allocator, shape.data(), rank);
  const std::size_t count = tensor.GetTensorTypeAndShapeInfo().GetElementCount();
  for (std::size_t k = 0; k < count; ++k) std::cin >> tensor.GetTensorMutableData<float>()[k];
  if (!std::cin) throw std::runtime_error("expected a rank, extents and values for each input");
  return tensor;
}

void print(const Ort::Value& tensor) {
  const auto info = tensor.GetTensorTypeAndShapeInfo();
  const bool has_indices = info.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64;
  for (std::size_t k = 0; k < info.GetElementCount(); ++k) {
    if (has_indices) {
      std::cout << tensor.GetTensorData<std::int64_t>()[k] << ' ';
    } else {
      std::cout << tensor.GetTensorData<float>()[k] << ' ';
    }
  }
  std::cout << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: session LIBRARY MODEL < NUMBERS");
  Ort::Env environment;
  environment.DisableTelemetryEvents();
  Ort::SessionOptions options;
  options.RegisterCustomOpsLibrary(argv[1]);
  Ort::Session session(environment, argv[2], options);

  Ort::AllocatorWithDefaultOptions allocator;
  Ort::IoBinding binding(session);
  for (std::size_t k = 0; k < session.GetInputCount(); ++k) {
    binding.BindInput(session.GetInputNameAllocated(k, allocator).get(), read_tensor(allocator));
  }
  for (std::size_t k = 0; k < session.GetOutputCount(); ++k) {
    binding.BindOutput(session.GetOutputNameAllocated(k, allocator).get(), allocator.GetInfo());
  }
  session.Run(Ort::RunOptions{}, binding);
  std::cout.precision(9);
  for (const Ort::Value& output : binding.GetOutputValues()) print(output);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
