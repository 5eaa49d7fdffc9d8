#include "geometry/kernels/table.hpp"

namespace npuops::NPUOPS_TARGET {

void fill_table(const Tag* /*target*/, GeometryKernels& table) {
  add_prepare(table);
  add_overlap(table);
  add_contains(table);
  add_gradient(table);
  add_polygons(table);
  add_hull(table);
}

}  // namespace npuops::NPUOPS_TARGET
