// Classes of work, in nanoseconds an item on one thread.
//
// `parallel_for` decides by them whether threads pay, and how long a chunk is; they never change a
// result. Too low a figure leaves a call on one thread, and too high a one wakes threads for
// nothing. Being right to a factor of two or three is enough, so a new loop takes the nearest
// class, or a small multiple of it. `bench_work` runs a case of each, and prints its time beside
// the figure.
#pragma once

#include "npuops/array.hpp"

namespace npuops {
namespace work {

// A byte that vector code reads in order, from cache. Measured on argmax along rows.
inline constexpr double kByte = 0.02;
// An element that takes a few vector instructions. Measured on points against a rotated box.
inline constexpr double kElement = 0.4;
// A cell of an overlap matrix, where most pairs lie apart. Measured on crowded rotated boxes.
inline constexpr double kCell = 1.5;
// A row that is checked, converted or moved, but not compared. Measured on rotated boxes' areas.
inline constexpr double kRow = 6;
// One exact piece of geometry: a pair of rectangles, or a point or a corner of a hull or a polygon.
// Measured on aligned overlaps of rotated boxes.
inline constexpr double kGeometry = 20;
// A detection that is ranked, indexed and then kept or dropped. Measured on NMS.
inline constexpr double kDetection = 80;
// A search of the index, with the overlaps of what it finds. Measured on the pairs of a scene.
inline constexpr double kSearch = 300;

}  // namespace work

// The time for `count` items, as `parallel_for` takes it.
constexpr double nanoseconds_for(Index count, double each) {
  return static_cast<double>(count) * each;
}

}  // namespace npuops
