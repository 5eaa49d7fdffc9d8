#include "evaluation/similarities.hpp"

#include <algorithm>

#include "detection/ranking.hpp"
#include "evaluation/keypoints.hpp"
#include "evaluation/overlaps.hpp"
#include "runtime/parallel.hpp"

namespace npuops {
namespace {

void sort_by_image(std::span<const Index> images, std::span<Keyed> items) {
  constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;
  for (Keyed& item : items) item.key = static_cast<std::uint64_t>(images[item.row]) ^ kSignBit;
  sort_by_key(items);
}

// The items from `begin` on that have this key.
Places run_of(std::uint64_t key, std::span<const Keyed> items, Index begin) {
  while (begin < std::ssize(items) && items[begin].key < key) ++begin;
  Index end = begin;
  while (end < std::ssize(items) && items[end].key == key) ++end;
  return {begin, end};
}

// Gives each of these detections its own among the pairs from `first` on, the most similar first.
void hand_out_pairs(Similarities& all, Index first, std::span<const Keyed> detections,
                    bool last_object_wins, InterruptBudget& budget) {
  using Pair = Similarities::Pair;
  const std::vector<Pair> unordered(all.pairs.begin() + first, all.pairs.end());
  for (const Pair& pair : unordered) ++all.detections[pair.detection].end_pair;
  for (const Keyed& item : detections) {
    Similarities::Detection& detection = all.detections[item.tag];
    const Index count = detection.end_pair;
    detection.first_pair = detection.end_pair = first;
    first += count;
  }
  for (const Pair& pair : unordered) {
    all.pairs[all.detections[pair.detection].end_pair++] = pair;
    budget.spend(1);
  }
  const auto comes_first = [=](const Pair& a, const Pair& b) {
    if (a.similarity != b.similarity) return a.similarity > b.similarity;
    return last_object_wins ? a.object > b.object : a.object < b.object;
  };
  for (const Keyed& item : detections) {
    const Similarities::Detection& detection = all.detections[item.tag];
    const Index count = detection.end_pair - detection.first_pair;
    if (count > 1) {
      std::sort(all.pairs.begin() + detection.first_pair, all.pairs.begin() + detection.end_pair,
                comes_first);
    }
    budget.spend(1 + count);
  }
}

// Both lists are by image, and the detections of an image best first.
template <class Comparison>
Similarities compare(const MatchingTask& task, std::span<Keyed> found,
                     std::span<const Keyed> truth) {
  Comparison comparison(task, found, truth);
  Similarities all;
  all.objects.reserve(truth.size());
  for (Index k = 0; k < std::ssize(truth); ++k) {
    const Row row = truth[k].row;
    const double size =
        task.truth.areas.empty() ? comparison.size_of_object(k) : task.truth.areas[row];
    const bool is_marked = !task.ignored.empty() && task.ignored[row];
    const bool is_unlabelled = !task.unlabelled.empty() && task.unlabelled[row];
    const bool is_crowd = is_marked && task.rules.matcher == Matcher::BestFreeObject;
    all.objects.push_back({row, is_marked || is_unlabelled, is_crowd, size});
  }
  all.detections.resize(found.size());
  all.pairs.reserve(found.size());

  InterruptBudget budget;
  for (Places own{0, 0}, objects{0, 0}; own.end < std::ssize(found);) {
    const std::uint64_t image = found[own.end].key;
    own = run_of(image, found, own.end);
    objects = run_of(image, truth, objects.end);
    for (Index k = own.begin; k < own.end; ++k) {
      const double size = task.found.areas.empty() ? comparison.size_of_detection(k)
                                                   : task.found.areas[found[k].row];
      all.detections[found[k].tag] = {0, 0, k - own.begin, size};
    }
    const Index first_pair = std::ssize(all.pairs);
    const Places within_cap{own.begin, own.begin + std::min(own.size(), task.max_detections)};
    comparison.add_pairs(within_cap, objects, all);
    hand_out_pairs(all, first_pair, found.subspan(own.begin, own.size()),
                   task.rules.ties.last_object_wins, budget);
  }
  return all;
}

}  // namespace

Similarities similarities_of(const MatchingTask& task, std::span<Keyed> found,
                             std::span<Keyed> truth) {
  if (task.rules.ties.equal_scores_by_image) sort_by_image(task.found.images, found);
  sort_by_score(task.scores, found);
  std::vector<Keyed> by_image(found.begin(), found.end());
  for (Row place = 0; place < by_image.size(); ++place) by_image[place].tag = place;
  sort_by_image(task.found.images, by_image);
  sort_by_image(task.truth.images, truth);
  if (!task.sigmas.empty()) return compare<KeypointSimilarity>(task, by_image, truth);
  return compare<Overlaps>(task, by_image, truth);
}

}  // namespace npuops
