#include "kernels/table.hpp"

#include "simd/vector.hpp"

namespace npuops::NPUOPS_TARGET {

KernelTable make_table() {
  KernelTable table{};
  table.vector_bytes = kVectorBytes;
  add_pack(table.reductions);
  add_extremum(table.reductions);
  add_moments(table.reductions);
  add_prepare(table.boxes);
  add_overlap(table.boxes);
  add_tree(table.boxes);
  add_gradient(table.boxes);
  return table;
}

}  // namespace npuops::NPUOPS_TARGET
