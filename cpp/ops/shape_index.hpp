// The spatial index: a packed tree of 16-way nodes over shapes laid out by size and place.
#pragma once

#include <algorithm>
#include <span>

#include "ops/shape_set.hpp"
#include "ops/sort.hpp"

namespace npuops {

// Up to this many shapes, testing every leaf is cheaper than sorting them by place.
inline constexpr Index kFewShapes = 768;

// Sorts the items so that boxes of like size and place are neighbours. Overwrites their keys.
void sort_by_place(const Boxes& boxes, std::span<Keyed> items, const BoxKernels& kernels);

// Shapes are known by their slot, which is their place in the layout.
class ShapeIndex {
 public:
  ShapeIndex(ShapeKind kind, const BoxKernels& kernels) : kernels_(kernels), set_(kind, kernels) {}

  // Slot k gets the row of item k. Any order is right; that of `sort_by_place` is fast.
  void assign(const Boxes& boxes, std::span<const Keyed> layout);

  Index size() const { return size_; }
  Row row(Row slot) const { return rows_[slot]; }
  const ShapeSet& set() const { return set_; }
  const Tree& tree() const { return tree_; }

  // Searches no longer find it.
  void remove(Row slot) {
    for (int level = 0; level < tree_.height; ++level, slot /= kFanOut) {
      Node& node = tree_.levels[level][slot / kFanOut];
      node.living &= ~(1U << slot % kFanOut);
      if (node.living != 0) return;
    }
    while (tree_.first_root < tree_.roots &&
           tree_.levels[tree_.height - 1][tree_.first_root].living == 0) {
      ++tree_.first_root;
    }
  }

 private:
  const BoxKernels& kernels_;
  ShapeSet set_;
  Index size_ = 0;
  Buffer<Row> rows_;
  Buffer<Node> nodes_;
  Buffer<Envelope> envelopes_;
  Tree tree_{};
};

inline constexpr auto kAdmitAll = [](Row /*slot*/) { return true; };

// One thread's searches of an index.
class Neighbours {
 public:
  // Calls visit(slot, overlap) for each shape in the index that `admits(slot)` and that overlaps
  // shape `one` of `set` beyond the criterion. Returns the steps taken, for InterruptBudget.
  template <class Admits, class Visit>
  Index for_each(const ShapeIndex& index, const ShapeSet& set, Row one, Criterion criterion,
                 Admits admits, Visit visit) {
    slots_.reserve(index.size() + kListSlack);
    scratch_.reserve(index.size() + kListSlack);
    const ShapeKernels& kernels = set.kernels();
    const Index found = kernels.search(index.tree(), set.shapes(), one, criterion.measure,
                                       criterion.threshold, slots_.data(), scratch_.data());
    for (Index begin = 0; begin < found; begin += kBlock) {
      Row slots[kBlock + kListSlack];
      double overlaps[kBlock];
      Index count = 0;
      for (Index k = begin; k < std::min(begin + kBlock, found); ++k) {
        slots[count] = slots_[k];
        count += admits(slots_[k]) ? 1 : 0;
      }
      if (count == 0) continue;
      kernels.overlap_listed(set.shapes(), one, index.set().shapes(), slots, count,
                             criterion.measure, overlaps);
      for (Index k = 0; k < count; ++k) {
        if (overlaps[k] > criterion.threshold + kTieMargin) visit(slots[k], overlaps[k]);
      }
    }
    return found + kFanOut;
  }

 private:
  static constexpr Index kBlock = 256;
  Buffer<Row> slots_;
  Buffer<Row> scratch_;
};

}  // namespace npuops
