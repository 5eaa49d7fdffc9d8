#pragma once

#include "kernels/table.hpp"

namespace npuops {

// The kernels of the current target. Data prepared for one table goes only to that table's kernels.
const KernelTable& kernels();

}  // namespace npuops
