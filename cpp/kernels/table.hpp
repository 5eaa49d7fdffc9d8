// The only way from ops to kernels: one table of functions for each instruction set.
#pragma once

#include "geometry/kernels/table.hpp"
#include "reductions/kernels/table.hpp"

namespace npuops {

struct KernelTable {
  int vector_bytes;
  ReductionKernels reductions;
  BoxKernels boxes;
};

#ifdef NPUOPS_TARGET
// Each kernel source fills in its own entries.
namespace NPUOPS_TARGET {
void add_pack(ReductionKernels& table);
void add_extremum(ReductionKernels& table);
void add_moments(ReductionKernels& table);
void add_prepare(BoxKernels& table);
void add_overlap(BoxKernels& table);
void add_tree(BoxKernels& table);
void add_gradient(BoxKernels& table);
KernelTable make_table();
}  // namespace NPUOPS_TARGET
#endif

}  // namespace npuops
