// Suppression of a few shapes without an index, and the regions that a large scene is cut into.
#include "detection/kernels/nms_table.hpp"
#include "geometry/kernels/intersection.hpp"
#include "geometry/kernels/tile_bounds.hpp"
#include "index/kernels/windows.hpp"

namespace npuops::NPUOPS_TARGET {
namespace {

// Counts the keys that come before each. Unlike a sort, it has no branch to mispredict.
void rank(const std::int32_t* keys, Index count, std::int32_t* places) {
  constexpr Index kWidth = kLanes<std::int32_t>;
  const I32 lanes = from_lanes<I32>([](int lane) { return lane; });
  for (Index first = 0; first < count; first += kWidth) {
    const I32 own = load<I32>(keys + first);
    I32 sums[4] = {};  // which need not wait for each other
    const auto count_if = [&](Index begin, Index end, auto comes_before) {
      for (Index k = begin; k < end; k += 4) {
        for (int j = 0; j < 4; ++j) sums[j] = comes_before(k + j) ? sums[j] + 1 : sums[j];
      }
    };
    count_if(0, first, [&](Index k) { return keys[k] <= own; });
    count_if(first, first + kWidth, [&](Index k) {
      return keys[k] + (lanes > static_cast<std::int32_t>(k - first)) < own;
    });
    count_if(first + kWidth, count, [&](Index k) { return keys[k] < own; });
    store(places + first, (sums[0] + sums[1]) + (sums[2] + sums[3]));
  }
}

constexpr double kNoOwner = -1;

// A kept shape claims those that have no owner yet, and overlap it by more than the bar.
template <class S>
class Claims {
 public:
  NPUOPS_INLINE Claims(Shapes shapes, Index count, Criterion criterion, double bar, double* owners)
      : shapes_(shapes), count_(count), bar_(bar), owners_(owners) {
    if constexpr (!IsUpright<S>) {
      bounds_.fill<S>(shapes, 0, count);
      windows_.fill_with(count, [&](Index k) {
        const Windows windows = windows_of(load_shapes<S>(shapes, k), criterion);
        return Bounds{{windows.left, windows.top}, {windows.right, windows.bottom}};
      });
    }
  }

  // Upright boxes cost less to compare than to pick out.
  NPUOPS_INLINE void make(Index one, Measure measure)
    requires IsUpright<S>
  {
    const S shape = splat_shape<S>(shapes_, one);
    const auto number = splat<F64>(static_cast<double>(one));
    for (Index k = one / kDoubles * kDoubles; k < count_; k += kDoubles) {
      const auto known = load<F64>(owners_ + k);
      const F64 overlaps = overlap(shape, load_shapes<S>(shapes_, k), measure, kDoubles);
      const Mask64 is_claimed = (known == kNoOwner) & (overlaps > bar_);
      store(owners_ + k, is_claimed ? number : known);
    }
  }

  NPUOPS_INLINE void make(Index one, Measure measure) {
    Row list[kMostWithoutIndex + kListSlack];
    const Row* const end = bounds_.meeting(count_, windows_, one, 0, list);
    Index open = 0;
    for (const Row* near = list; near < end; ++near) {
      list[open] = *near;
      open += owners_[*near] == kNoOwner ? 1 : 0;
    }
    if (open == 0) return;
    pad_list(list, open);
    const S shape = splat_shape<S>(shapes_, one);
    for (Index k = 0; k < open; k += kDoubles) {
      const F64 overlaps = overlap(shape, gather_shapes<S>(shapes_, list + k), measure, kDoubles);
      const F64 owners = overlaps > bar_ ? splat<F64>(static_cast<double>(one)) : F64{} + kNoOwner;
      for (int lane = 0; lane < kDoubles; ++lane) owners_[list[k + lane]] = owners[lane];
    }
  }

 private:
  Shapes shapes_;
  Index count_;
  double bar_;
  double* owners_;
  TileBounds bounds_, windows_;
};

template <class S>
NPUOPS_FLAT Index suppress(Shapes shapes, Index count, Criterion criterion, double bar, Index limit,
                           Row* kept, double* owners) {
  for (Index k = 0; k < count; k += kDoubles) {
    store(owners + k,
          lane_numbers() < static_cast<double>(count - k) ? splat<F64>(kNoOwner) : F64{});
  }
  Claims<S> claims(shapes, count, criterion, bar, owners);
  Index kept_count = 0;
  for (Index first = 0; first < count && kept_count < limit;) {
    const auto known = load<F64>(owners + first);
    const std::uint64_t open = lane_bits(known == kNoOwner);
    if (open == 0) {
      first += kDoubles;
      continue;
    }
    const int lane = __builtin_ctzll(open);
    const Index one = first + lane;
    kept[kept_count++] = static_cast<Row>(one);
    store(owners + first, lane_numbers() == static_cast<double>(lane)
                              ? splat<F64>(static_cast<double>(one))
                              : known);
    if (IsUpright<S> &&
        criterion.measure == Measure::OverUnion) {  // the commonest, in a loop of its own
      claims.make(one, Measure::OverUnion);
    } else {
      claims.make(one, criterion.measure);
    }
  }
  return kept_count;
}

template <class S>
void find_regions(Shapes shapes, Index count, const RegionGrid& grid, std::uint32_t* out) {
  using Words = Vector<std::int32_t, kDoubles * sizeof(std::int32_t)>;
  const auto columns = static_cast<std::int32_t>(grid.columns);
  const auto region_at = [&](F64 offset, Index regions) {
    const auto last = splat<F64>(static_cast<double>(regions - 1));
    return __builtin_convertvector(clamp(offset * grid.regions_a_unit, F64{}, last), Words);
  };
  for (Index k = 0; k < count; k += kDoubles) {
    const auto [low, high] = bounds_of(load_shapes<S>(shapes, k));
    const Words left = region_at(low.x - grid.left, grid.columns);
    const Words top = region_at(low.y - grid.top, grid.rows);
    // The bounds of a shape of size 0 are inside out.
    const Words right = max(left, region_at(high.x - grid.left, grid.columns));
    const Words bottom = max(top, region_at(high.y - grid.top, grid.rows));
    store(out + k, (top * columns + left) | (bottom * columns + right) << 16);
  }
}

}  // namespace

void fill_table(const Tag* /*target*/, NmsKernels& table) {
  table.rank = rank;
  for_each_shape(table, []<class S>(SuppressionKernels& kernels) {
    kernels.find_regions = find_regions<S>;
    if constexpr (!IsIndirect<S>) {
      constexpr Index kMost = 48 * Index{kDoubles};
      static_assert(kMost <= kMostWithoutIndex && kMost <= kMaxTileSide);
      kernels.most_without_index = kMost;
      kernels.suppress = suppress<S>;
    }
  });
}

}  // namespace npuops::NPUOPS_TARGET
