#include "geometry/masks/combine.hpp"

#include <numeric>

#include "geometry/masks/image_sizes.hpp"
#include "geometry/masks/mask_store.hpp"
#include "runtime/checks.hpp"

namespace npuops {
namespace {

const std::vector<Mask>& combinable(const Masks& masks) {
  if (masks.size() == 0) fail("there are no masks to combine; expected at least one.");
  const Boxes shapes(masks, {.name = "masks"});
  for (Index row = 1; row < shapes.count; ++row) check_same_image_size(shapes, 0, shapes, row);
  return store_of(masks).masks;
}

Mask intersect(const Mask& a, const Mask& b, MaskBuilder& builder) {
  std::vector<PixelRun> others;
  for_each_run(b, [&](PixelRun run) { others.push_back(run); });
  builder.start(a.image);
  auto first = others.begin();  // that does not end before the current run of a
  for_each_run(a, [&](PixelRun run) {
    while (first != others.end() && std::pair(first->x, first->end) <= std::pair(run.x, run.y))
      ++first;
    for (auto other = first; other != others.end() && other->x == run.x && other->y < run.end;
         ++other) {
      builder.add({run.x, std::max(run.y, other->y), std::min(run.end, other->end)});
    }
  });
  return builder.finish();
}

}  // namespace

[[gnu::flatten]] Mask MaskUniter::unite(std::span<const Mask> masks, std::span<const Row> group) {
  const Mask& first = masks[group.front()];
  if (group.size() == 1) return first;
  std::int32_t left = INT32_MAX;
  std::int32_t right = 0;
  for (const Row row : group) {
    const MaskRuns& own = masks[row].runs;
    if (own.columns == 0) continue;
    left = std::min(left, own.left);
    right = std::max(right, own.left + own.columns);
  }
  tops_.assign(std::max(right - left, 0), 0);
  bottoms_.assign(tops_.size(), 0);
  runs_.start(first.image);
  const auto set_aside = [&](std::int32_t x) {
    if (bottoms_[x - left] > 0) runs_.add({x, tops_[x - left], bottoms_[x - left]});
  };
  InterruptBudget budget;
  for (const Row row : group) {
    for_each_run(masks[row],
                 [&, left, tops = tops_.data(), bottoms = bottoms_.data()](PixelRun run) {
                   std::int32_t top = tops[run.x - left];
                   std::int32_t bottom = bottoms[run.x - left];
                   if (run.y > bottom || top > run.end) [[unlikely]] {
                     set_aside(run.x);
                     top = bottom = run.y;
                   }
                   tops[run.x - left] = std::min(top, run.y);
                   bottoms[run.x - left] = std::max(bottom, run.end);
                 });
    budget.spend(most_runs(masks[row]));
  }
  for (std::int32_t x = left; x < right; ++x) set_aside(x);
  return runs_.finish();
}

Masks Masks::united() const {
  const std::vector<Mask>& masks = combinable(*this);
  std::vector<Row> all(masks.size());
  std::iota(all.begin(), all.end(), 0);
  return masks_of({MaskUniter().unite(masks, all)});
}

Masks Masks::intersected() const {
  const std::vector<Mask>& masks = combinable(*this);
  Mask shared = masks.front();
  MaskBuilder builder;
  InterruptBudget budget;
  for (const Mask& mask : std::span(masks).subspan(1)) {
    shared = intersect(shared, mask, builder);
    budget.spend(most_runs(mask));
  }
  return masks_of({shared});
}

}  // namespace npuops
