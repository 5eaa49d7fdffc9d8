#include "detection/merge.hpp"

#include "detection/suppress.hpp"
#include "geometry/shapes/shape_store.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

Groups groups_of(std::span<const Index> kept, std::span<const Index> owners) {
  std::vector<Index> next(owners.size());  // of each owner: first its count, then its next place
  for (const Index owner : owners) {
    if (owner >= 0) ++next[owner];
  }
  Groups groups{{}, {0}};
  for (const Index owner : kept) groups.starts.push_back(groups.starts.back() + next[owner]);
  groups.members.resize(groups.starts.back());
  for (Index group = 0; group < groups.size(); ++group) {
    groups.members[groups.starts[group]] = static_cast<Row>(kept[group]);
    next[kept[group]] = groups.starts[group] + 1;
  }
  for (Row row = 0; row < owners.size(); ++row) {
    if (owners[row] >= 0 && owners[row] != row) groups.members[next[owners[row]]++] = row;
  }
  return groups;
}

}  // namespace

Merged merge_boxes(const Detections& detections, const NmsOptions& options, MergeMethod method) {
  const IeeeMode mode;
  const Boxes& boxes = detections.boxes;
  check_choice("method", method, MergeMethod::Union);
  const bool by_mean = method == MergeMethod::Mean;
  if (boxes.format == Format::RotatedXyxy) fail("boxes of format \"xyxyr\" cannot be merged.");
  if (boxes.store != nullptr && by_mean) {
    throw BadArgument(std::string(boxes.store->name) + " cannot be averaged; pass ",
                      "method=\"union\"", " for each group's convex hull.");
  }
  const Candidates candidates(detections, options, by_mean ? ScoresAre::Weights : ScoresAre::Ranks);
  std::vector<Index> owners(boxes.count);
  Merged merged{suppress_into_groups(detections, candidates, owners.data()), {}, {}};
  const Groups groups = groups_of(merged.kept, owners);
  if (by_mean) {
    merge_by_mean(detections, groups, merged);
  } else {
    merge_by_union(boxes, groups, merged);
  }
  return merged;
}

}  // namespace npuops
