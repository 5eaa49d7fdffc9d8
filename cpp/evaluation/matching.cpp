#include "evaluation/matching.hpp"

#include <algorithm>
#include <numeric>

#include "detection/ranking.hpp"
#include "index/neighbours.hpp"

namespace npuops {
namespace {

// With more objects and more detections than this in an image, an index finds their contacts.
constexpr Index kFewInImage = 128;

Thresholds all_if(bool condition) { return -Thresholds{condition}; }

void sort_by_image(std::span<const Index> images, std::span<Keyed> items) {
  for (Keyed& item : items)
    item.key = static_cast<std::uint64_t>(images[item.row]) ^ (std::uint64_t{1} << 63);
  sort_by_key(items);
}

Index end_of_run(std::span<const Keyed> items, Index begin) {
  Index end = begin + 1;
  while (end < std::ssize(items) && items[end].key == items[begin].key) ++end;
  return end;
}

// Prepares the items' shapes in their order, and gives their sizes.
Buffer<double> assign_with_sizes(const Objects& objects, std::span<const Keyed> items,
                                 ShapeSet& set) {
  const std::vector<Row> rows = rows_of(items);
  set.assign(objects.boxes, {rows.data(), 0, std::ssize(rows)});
  Buffer<double> sizes(std::ssize(rows) + kListSlack);
  set.kernels().sizes(set.shapes(), std::ssize(rows), sizes.data());
  for (Index k = 0; !objects.areas.empty() && k < std::ssize(rows); ++k)
    sizes[k] = objects.areas[rows[k]];
  return sizes;
}

}  // namespace

Matching::Matching(const Task& task, std::span<Keyed> found, std::span<Keyed> truth)
    : task_(task), detections_(found.size()) {
  if (task.is_coco) sort_by_image(task.found.images, found);
  sort_by_score(task.scores, found);
  std::vector<Keyed> by_image(found.begin(), found.end());
  for (Row place = 0; place < by_image.size(); ++place) by_image[place].tag = place;
  sort_by_image(task.found.images, by_image);
  sort_by_image(task.truth.images, truth);
  find_contacts(by_image, truth);
}

void Matching::find_contacts(std::span<Keyed> by_image, std::span<const Keyed> truth) {
  ShapeSet found_shapes(common_kind(task_.found.boxes, task_.truth.boxes));
  ShapeSet true_shapes(found_shapes.kind());
  const Buffer<double> found_sizes = assign_with_sizes(task_.found, by_image, found_shapes);
  const Buffer<double> true_sizes = assign_with_sizes(task_.truth, truth, true_shapes);
  objects_.reserve(truth.size());
  for (Index k = 0; k < std::ssize(truth); ++k) {
    objects_.push_back({truth[k].row, !task_.ignored.empty() && task_.ignored[truth[k].row], false,
                        true_sizes[k], 0});
  }
  contacts_.reserve(by_image.size());
  const auto measure_for = [&](Row object) {
    return task_.is_coco && objects_[object].ignored ? Measure::OverSecond : Measure::OverUnion;
  };

  const auto try_all = [&](Index first, Index count, Row object) {
    Row list[kFewInImage + kListSlack];
    double overlaps[kFewInImage];
    for (Index done = 0; done < count; done += kFewInImage) {
      const Index some = std::min(kFewInImage, count - done);
      std::iota(list, list + some, static_cast<Row>(first + done));
      true_shapes.kernels().overlap_listed(true_shapes.shapes(), object, found_shapes.shapes(),
                                           list, some, measure_for(object), overlaps);
      for (Index k = 0; k < some; ++k) {
        if (overlaps[k] > task_.least_overlap)
          add_contact(by_image[list[k]].tag, object, overlaps[k]);
      }
    }
  };
  const auto search = [&](std::span<Keyed> group, Row first_object, Index end_object) {
    sort_by_place(task_.found.boxes, group);
    ShapeIndex index(found_shapes.kind());
    index.assign(task_.found.boxes, group);
    const double threshold = std::max(task_.least_overlap - kTieMargin, 0.0);
    for (Row object = first_object; object < end_object; ++object) {
      Neighbours(index, true_shapes, {measure_for(object), threshold})
          .for_each(object, kAdmitAll, [&](Row slot, double overlap) {
            add_contact(group[slot].tag, object, overlap);
          });
    }
  };

  InterruptBudget budget;
  Row object = 0;
  for (Index begin = 0, end = 0; begin < std::ssize(by_image); begin = end) {
    end = end_of_run(by_image, begin);
    for (Index k = begin; k < end; ++k)
      detections_[by_image[k].tag] = {kEnd, static_cast<Row>(k - begin), found_sizes[k]};
    while (object < truth.size() && truth[object].key < by_image[begin].key) ++object;
    if (object == truth.size() || truth[object].key != by_image[begin].key) continue;
    const Index count = std::min(end - begin, task_.max_detections);
    const Index last = end_of_run(truth, object);
    if (std::min(count, last - object) > kFewInImage) {
      search(by_image.subspan(begin, count), object, last);
    } else {
      for (; object < last; ++object) try_all(begin, count, object);
    }
    budget.spend(count);
  }
}

// Objects come in their given order. Of equal overlaps COCO takes the last, and the others the
// first.
void Matching::add_contact(Row place, Row object, double overlap) {
  contacts_.push_back({overlap, object, kEnd});
  Row* link = &detections_[place].first_contact;
  while (*link != kEnd && (task_.is_coco ? contacts_[*link].overlap > overlap
                                         : contacts_[*link].overlap >= overlap)) {
    link = &contacts_[*link].next;
  }
  contacts_.back().next = *link;
  *link = static_cast<Row>(contacts_.size() - 1);
}

// Objects that count are taken before the others. Masks stand where branches would be coin tosses.
Verdict Matching::take_best_free(const Detection& detection, SizeRange range, Index& match) {
  Thresholds open = all_;
  const auto take = [&](Row k, Thresholds allowed) {
    Object& object = objects_[contacts_[k].object];
    const Thresholds taken = allowed & open & met_[k] & ~object.taken;
    object.taken |= taken & all_if(!object.ignored);
    open &= ~taken;
    match = (taken & 1) != 0 ? (object.counts ? Index{object.row} : kIgnored) : match;
  };
  const Row first = detection.first_contact;
  Thresholds hits = 0;
  if (first != kEnd && contacts_[first].next == kEnd) {
    take(first, all_);
    hits = (all_ & ~open) & all_if(objects_[contacts_[first].object].counts);
  } else {
    for (Row k = first; k != kEnd; k = contacts_[k].next)
      take(k, all_if(objects_[contacts_[k].object].counts));
    hits = all_ & ~open;
    for (Row k = first; k != kEnd; k = contacts_[k].next)
      take(k, all_if(!objects_[contacts_[k].object].counts));
  }
  return {hits, hits | (open & all_if(range.holds(detection.size))), detection.rank};
}

Verdict Matching::take_best(const Detection& detection, Index& match) {
  if (detection.first_contact == kEnd) return {0, all_, detection.rank};
  Object& object = objects_[contacts_[detection.first_contact].object];
  const Thresholds met = met_[detection.first_contact];
  const Thresholds hits = object.ignored ? 0 : met & ~object.taken;
  const Thresholds counted = object.ignored ? all_ & ~met : all_;
  object.taken |= hits;
  if ((hits & 1) != 0) match = object.row;
  if ((counted & 1) == 0) match = kIgnored;
  return {hits, counted, detection.rank};
}

void Matching::set_thresholds(std::span<const double> thresholds) {
  all_ = ~Thresholds{0} >> (kThresholdsAPass - thresholds.size());
  met_.assign(contacts_.size(), 0);
  for (std::size_t t = 0; t < thresholds.size(); ++t) {
    const double least =
        task_.is_coco ? thresholds[t] - kTieMargin : std::nextafter(thresholds[t] + kTieMargin, 2);
    for (std::size_t k = 0; k < contacts_.size(); ++k)
      met_[k] |= Thresholds{contacts_[k].overlap >= least} << t;
  }
}

Index Matching::decide(SizeRange range, std::span<Verdict> verdicts, Index* matches) {
  Index to_find = 0;
  for (Object& object : objects_) {
    object.taken = 0;
    object.counts = !object.ignored && range.holds(object.size);
    to_find += object.counts ? 1 : 0;
  }
  for (std::size_t place = 0; place < detections_.size(); ++place) {
    const Detection& detection = detections_[place];
    Index match = kFalse;
    if (detection.rank >= task_.max_detections) {
      verdicts[place] = {};
      match = kIgnored;
    } else {
      verdicts[place] =
          task_.is_coco ? take_best_free(detection, range, match) : take_best(detection, match);
    }
    if (matches != nullptr) matches[place] = match;
  }
  return to_find;
}

}  // namespace npuops
