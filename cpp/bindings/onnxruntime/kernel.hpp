// Running a node in a session, and inferring its outputs' shapes.
#pragma once

#include "bindings/onnxruntime/api.hpp"
#include "nodes/nodes.hpp"

namespace npuops::ort {

class Kernel {
 public:
  Kernel(const NodeType& type, const OrtKernelInfo* info);

  // On the session's threads.
  void compute(OrtKernelContext* context) const;

 private:
  Operation node_;
  std::size_t output_count_;
  int threads_;
};

// Says nothing where the attributes are bad: making the kernel reports that.
void infer_shape(const NodeType& type, OrtShapeInferContext* context);

}  // namespace npuops::ort
