#include "reductions/kernels/table.hpp"

#include "simd/vector.hpp"

namespace npuops::NPUOPS_TARGET {

void fill_table(const Tag* /*target*/, ReductionKernels& table) {
  table.vector_bytes = kVectorBytes;
  add_pack(table);
  add_extremum(table);
  add_topk(table);
  add_moments(table);
}

}  // namespace npuops::NPUOPS_TARGET
