#pragma once

#include <algorithm>

#include "index/shape_index.hpp"
#include "runtime/checks.hpp"
#include "runtime/parallel.hpp"

namespace npuops {

// Checks the arguments that the caller knows as `mode` and `name`.
inline Criterion criterion_of(Mode mode, double threshold, std::string_view name) {
  check_choice("mode", mode, Mode::Ios);
  check_in_range(name, threshold, 0, 1);
  return {measure_of(mode), threshold};
}

inline constexpr auto kAdmitAll = [](Row /*slot*/) { return true; };

// One thread's searches of an index, for shapes of `queries`.
class Neighbours {
 public:
  Neighbours(const ShapeIndex& index, const ShapeSet& queries, Criterion criterion)
      : index_(index), queries_(queries), criterion_(criterion) {}

  // Calls visit(slot, overlap) for each remaining shape that `admits(slot)` and that overlaps query
  // `one` beyond the criterion.
  template <class Admits, class Visit>
  void for_each(Row one, Admits admits, Visit visit) {
    budget_.spend(kFanOut);
    Row lists[2 * (kFew + kListSlack)];
    if (const Index found = search(one, lists, kFew); found >= 0)
      return measure(one, lists, found, admits, visit);
    const Index room = index_.size();
    many_.reserve(2 * (room + kListSlack));
    const Index found = search(one, many_.data(), room);
    for (Index begin = 0; begin < found; begin += kFew) {
      measure(one, &many_[begin], std::min(kFew, found - begin), admits, visit);
    }
    budget_.spend(found);
  }

 private:
  static constexpr Index kFew = 256;

  Index search(Row one, Row* lists, Index room) const {
    return index_.kernels().search(index_.tree(), queries_.shapes(), one, criterion_, lists,
                                   lists + room + kListSlack, room);
  }

  template <class Admits, class Visit>
  void measure(Row one, const Row* found, Index total, Admits admits, Visit visit) const {
    Row slots[kFew + kListSlack];
    double overlaps[kFew];
    Index count = 0;
    for (Index k = 0; k < total; ++k) {
      slots[count] = found[k];
      count += admits(found[k]) ? 1 : 0;
    }
    if (count == 0) return;
    queries_.kernels().overlap_listed(queries_.shapes(), one, index_.set().shapes(), slots, count,
                                      criterion_.measure, overlaps);
    for (Index k = 0; k < count; ++k) {
      if (is_beyond(overlaps[k], criterion_)) visit(slots[k], overlaps[k]);
    }
  }

  const ShapeIndex& index_;
  const ShapeSet& queries_;
  Criterion criterion_;
  Buffer<Row> many_;
  InterruptBudget budget_;
};

}  // namespace npuops
