#pragma once

#include "kernels/table.hpp"

namespace npuops {

// The kernels of the current target. A call fetches them once, so a switch midway cannot mix two.
const KernelTable& kernels();

}  // namespace npuops
