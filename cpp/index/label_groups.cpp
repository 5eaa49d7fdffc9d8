#include "index/label_groups.hpp"

namespace npuops {

LabelGroups::LabelGroups(RowRange rows, std::span<const Index> labels) : items_(rows.count) {
  starts_.reserve(2);
  starts_.push_back(0);
  for (Index place = 0; place < rows.count; ++place) {
    const Row row = row_at(rows, place);
    items_[place] = {!labels.empty() ? static_cast<std::uint64_t>(labels[row]) : 0, row, 0};
  }
  if (!labels.empty()) {
    sort_by_key({items_.data(), static_cast<std::size_t>(rows.count)});
    for (Row place = 1; place < rows.count; ++place) {
      if (items_[place].key != items_[place - 1].key) starts_.push_back(place);
    }
  }
  if (rows.count > 0) starts_.push_back(static_cast<Row>(rows.count));
}

}  // namespace npuops
