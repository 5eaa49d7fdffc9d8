#pragma once

namespace npuops {

// The same direction within half a turn of 0, for a finite angle of 1 or more in size. The C
// library's sine is not exact for huge angles on every platform.
double wrapped_radians(double angle);

}  // namespace npuops
