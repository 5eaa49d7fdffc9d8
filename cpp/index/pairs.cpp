#include "npuops/pairs.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "geometry/masks/image_sizes.hpp"
#include "index/label_groups.hpp"
#include "index/neighbour_batch.hpp"
#include "index/neighbours.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

using Pair = OverlappingPairs::Pair;

constexpr Index kAhead = 32;  // pairs; rows come by place, so memory is asked for early
constexpr Index kQueriesABatch = 1024;

struct Match {
  std::span<Keyed> a, b;
};

std::vector<Match> groups_of_equal_label(const LabelGroups& a, const LabelGroups& b) {
  std::vector<Match> matches;
  for (Index i = 0, j = 0; i < a.size() && j < b.size();) {
    const std::uint64_t label_a = a[i].front().key;
    const std::uint64_t label_b = b[j].front().key;
    if (label_a == label_b) matches.push_back({a[i], b[j]});
    i += label_a <= label_b ? 1 : 0;
    j += label_b <= label_a ? 1 : 0;
  }
  return matches;
}

struct Search {
  const Boxes& a;
  const Boxes& b;
  bool within;  // b is a
  Criterion criterion;

  // The pairs of the boxes of `queries`, each box's together and sorted.
  std::vector<Pair> run(std::span<const Keyed> queries, const ShapeIndex& index) const {
    const std::vector<Row> rows = rows_of(queries);
    ShapeSet shapes(common_kind(a, b));
    shapes.assign(a, {rows.data(), 0, std::ssize(rows)});
    Neighbours neighbours(index, shapes, criterion);
    NeighbourBatch batch(index, shapes, criterion);
    const auto admits = [&](Row one, Row slot) {
      if (!within) return true;
      return criterion.measure == Measure::OverFirst ? index.row(slot) != rows[one]
                                                     : index.row(slot) > rows[one];
    };
    std::vector<Pair> pairs;
    for (Row begin = 0; begin < rows.size(); begin += kMaxBatch) {
      const Index count = std::min<Index>(std::ssize(rows) - begin, kMaxBatch);
      const bool is_found = batch.find(count, [&](Index k) { return begin + k; }, admits);
      for (Row k = 0; k < count; ++k) {
        const Row one = begin + k;
        const Index first = std::ssize(pairs);
        const auto add = [&](Row slot, double overlap) {
          pairs.push_back({rows[one], index.row(slot), overlap});
        };
        if (is_found) {
          const double* overlap = batch.overlaps(k);
          for (const Row slot : batch.slots(k)) add(slot, *overlap++);
        } else {
          neighbours.for_each(one, [&](Row slot) { return admits(one, slot); }, add);
        }
        std::sort(pairs.begin() + first, pairs.end(), [](Pair p, Pair q) { return p.j < q.j; });
      }
    }
    pairs.shrink_to_fit();
    return pairs;
  }
};

}  // namespace

OverlappingPairs::OverlappingPairs(const LabelledBoxes& a, const LabelledBoxes& b,
                                   PairOptions options) {
  if (!a.labels.empty() || !b.labels.empty()) {
    check_size("labels_a", std::ssize(a.labels), a.boxes.count);
    check_size("labels_b", std::ssize(b.labels), b.boxes.count);
  }
  common_kind(a.boxes, b.boxes);
  find(a, &b, options);
}

OverlappingPairs::OverlappingPairs(const LabelledBoxes& a, PairOptions options) {
  if (!a.labels.empty()) check_size("labels_a", std::ssize(a.labels), a.boxes.count);
  find(a, nullptr, options);
}

void OverlappingPairs::find(const LabelledBoxes& a, const LabelledBoxes* b, PairOptions options) {
  const IeeeMode mode;
  const Search search{a.boxes, b != nullptr ? b->boxes : a.boxes, b == nullptr,
                      criterion_of(options.mode, options.threshold, "threshold")};
  starts_.resize(a.boxes.count + 1);
  validate(search.a);
  if (b != nullptr) validate(search.b);
  check_image_sizes({search.a, all_rows(search.a), a.labels},
                    {search.b, all_rows(search.b), b != nullptr ? b->labels : a.labels});
  const LabelGroups groups_a(all_rows(search.a), a.labels);
  const LabelGroups groups_b(b != nullptr ? all_rows(search.b) : RowRange{},
                             b != nullptr ? b->labels : std::span<const Index>{});
  const std::vector<Match> matches =
      groups_of_equal_label(groups_a, search.within ? groups_a : groups_b);

  const Index cost = pair_cost(search.a, search.b);
  const Index queries_a_batch = std::max<Index>(kQueriesABatch / cost, 1);
  const double query_nanoseconds = work::kSearch + nanoseconds_for(cost - 1, work::kGeometry);
  std::mutex mutex;
  const auto join = [&](Match match, ShapeIndex& index) {
    // Queries that follow each other in place find the same nodes in cache.
    if (!search.within) sort_by_place(search.a, match.a);
    sort_by_place(search.b, match.b);
    index.assign(search.b, match.b);
    parallel_blocks(
        std::ssize(match.a), queries_a_batch, query_nanoseconds, [&](Index begin, Index end) {
          std::vector<Pair> pairs = search.run(match.a.subspan(begin, end - begin), index);
          if (pairs.empty()) return;
          for (Index k = 0; k < std::ssize(pairs); ++k) {
            if (k + kAhead < std::ssize(pairs))
              __builtin_prefetch(&starts_[pairs[k + kAhead].i + 1], 1);
            ++starts_[pairs[k].i + 1];
          }
          const std::scoped_lock lock(mutex);
          batches_.push_back(std::move(pairs));
        });
  };
  const double nanoseconds =
      nanoseconds_for(search.a.count + search.b.count, query_nanoseconds / 2);
  parallel_for(std::ssize(matches), nanoseconds, [&](Index begin, Index end) {
    ShapeIndex index(common_kind(search.a, search.b));
    for (Index k = begin; k < end; ++k) join(matches[k], index);
  });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
}

void OverlappingPairs::write(std::span<Index> i, std::span<Index> j, FloatOutput overlaps) const {
  check_size("i", std::ssize(i), size());
  check_size("j", std::ssize(j), size());
  check_size("overlaps", overlaps.size, size());
  parallel_for(
      std::ssize(batches_), nanoseconds_for(size(), work::kRow), [&](Index begin, Index end) {
        for (const std::vector<Pair>& batch : std::span(batches_).subspan(begin, end - begin)) {
          Index place = 0;
          for (Index k = 0; k < std::ssize(batch); ++k) {
            if (k + 2 * kAhead < std::ssize(batch)) {
              __builtin_prefetch(&starts_[batch[k + 2 * kAhead].i]);
              const Index later = starts_[batch[k + kAhead].i];
              __builtin_prefetch(&i[later], 1);
              __builtin_prefetch(&j[later], 1);
              __builtin_prefetch(static_cast<char*>(overlaps.data) +
                                     later * (overlaps.wide ? sizeof(double) : sizeof(float)),
                                 1);
            }
            place = k > 0 && batch[k].i == batch[k - 1].i ? place + 1 : starts_[batch[k].i];
            i[place] = batch[k].i;
            j[place] = batch[k].j;
            put(overlaps, place, batch[k].overlap);
          }
        }
      });
}

}  // namespace npuops
