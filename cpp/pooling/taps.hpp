// A bin is a weighted sum of pixels, with the same weights in every channel. These are its terms.
#pragma once

#include "pooling/kernels/table.hpp"
#include "pooling/regions.hpp"

namespace npuops {

struct MapSize {
  Index height, width;
};

// No fewer than `write_taps` writes. However large the region, this is bounded by the map's pixels
// and the number of bins.
Index most_taps(const Region& region, MapSize map);

// Writes the taps bin after bin, and where each bin's taps end. A pixel is `y * width + x`.
template <class T>
void write_taps(const Region& region, MapSize map, Tap<T>* taps, Index* ends);

}  // namespace npuops
