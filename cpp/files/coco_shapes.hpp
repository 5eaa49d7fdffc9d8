// The segmentations and keypoints that `read_coco_entries` has kept as text.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "npuops/array.hpp"

namespace npuops {

// Values, and how many of them each owner has.
template <class T>
struct Lists {
  std::vector<T> values;
  std::vector<Index> lengths;
};

// Each list has an entry for every row, which is empty where the row has no such value.
struct CocoShapes {
  Lists<double> numbers;  // by innermost list: keypoints, or a ring's x, y, x, y, ...
  std::vector<Index> list_counts;
  Lists<Index> runs;
  std::vector<Index> bad_rows;  // whose JSON is none of these
};

// `spans` has where each row's JSON begins and ends in the text. The result is in blocks of rows.
std::vector<CocoShapes> read_coco_shapes(std::string_view text, std::span<const Index> spans);

}  // namespace npuops
