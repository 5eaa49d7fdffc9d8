// Where the extreme lies.
#include "reductions/kernels/keys.hpp"
#include "reductions/kernels/table.hpp"

namespace npuops::NPUOPS_TARGET {
namespace {

// Rows are searched block by block for the best key alone, and only the winning block for its
// place.
constexpr Index kBlockBytes = 2048;
constexpr Index kGlanceBytes = 256;
constexpr Index kColumnPrefetchBytes = 2048;

// The best key from `begin` to the end of the vector at `last`; NaN if there is one.
template <class T>
NPUOPS_INLINE auto best_key(const Keys<T>& keys, const char* begin, const char* last, Index ahead) {
  using V = typename Keys<T>::V;
  V best = keys(last);
  auto ordered = best == best;
  for (; last - begin > 3 * kVectorBytes; begin += 4 * kVectorBytes) {
    for (int line = 0; line < 4 * kVectorBytes; line += 64) prefetch(begin, ahead + line);
    if constexpr (!Keys<T>::kHasNan) {
      best = max(best, keys.best_of_four(begin));
      continue;
    }
    const V a = keys(begin);
    const V b = keys(begin + kVectorBytes);
    const V c = keys(begin + 2 * kVectorBytes);
    const V d = keys(begin + 3 * kVectorBytes);
    best = max(best, max(max(a, b), max(c, d)));
    ordered &= (a == a) & (b == b) & (c == c) & (d == d);
  }
  for (; begin < last; begin += kVectorBytes) {
    prefetch(begin, ahead);
    const V a = keys(begin);
    best = max(best, a);
    ordered &= a == a;
  }
  if constexpr (Keys<T>::kHasNan) {
    if (lane_bits(~ordered) != 0) return static_cast<T>(__builtin_nan(""));
  }
  return max_lane(best);
}

// Read as integers, the extremes of halves and any NaN are among three values of each lane.
template <class T>
  requires Keys<T>::kIsHalf
NPUOPS_INLINE auto best_key(const Keys<T>& keys, const char* begin, const char* last, Index ahead) {
  using Signed = Vector<std::int16_t>;
  using Unsigned = Vector<std::uint16_t>;
  auto most_positive = load<Signed>(last);
  auto most_negative = load<Unsigned>(last);
  auto nearest_zero = most_negative;
#pragma GCC unroll 4
  for (; begin < last; begin += kVectorBytes) {
    prefetch(begin, ahead);
    most_positive = max(most_positive, load<Signed>(begin));
    most_negative = max(most_negative, load<Unsigned>(begin));
    nearest_zero = min(nearest_zero, load<Unsigned>(begin));
  }
  return max_lane(
      max(keys.key_of(most_positive), max(keys.key_of(bit_cast<Signed>(most_negative)),
                                          keys.key_of(bit_cast<Signed>(nearest_zero)))));
}

// The first or last element, from `begin` to the end of the vector at `last`, that `matches`.
// Tests 64 elements between branches. Stays in bounds if another thread has changed the data.
template <class T, class Matches>
NPUOPS_INLINE const char* locate(const char* begin, const char* last, bool wants_last,
                                 Matches matches) {
  constexpr Index kSize = sizeof(T);
  const char* found = begin;
  for (const char* group = begin; group < last + kVectorBytes; group += 64 * kSize) {
    std::uint64_t bits = 0;
    const char* base = min(group, last);
    const char* stop = group + min<Index>(64 * kSize, last + kVectorBytes - group);
    for (const char* next = group; next < stop; next += kVectorBytes) {
      const char* at = min(next, last);
      bits |= lane_bits(matches(at)) << static_cast<std::uint64_t>(at - base) / kSize;
    }
    if (bits == 0) continue;
    if (!wants_last) return base + __builtin_ctzll(bits) * kSize;
    found = base + (63 - __builtin_clzll(bits)) * kSize;
  }
  return found;
}

template <class T>
void extremum_rows(const Panel& panel, ExtremumOptions which, Index* depths,
                   std::int64_t* best_keys) {
  const Keys<T> keys(which.largest);
  const Index bytes = panel.depth * Index{sizeof(T)};
  for (Index lane = 0; lane < panel.lanes; ++lane) {
    const char* row = panel.data + lane * panel.stride;
    const auto last_vector = [&](Index block) {
      return row + min(block + kBlockBytes, bytes) - kVectorBytes;
    };
    if (std::is_same_v<T, Bool> && !which.last) {  // a mask is often settled at once
      const char* near = min(last_vector(0), row + kGlanceBytes);
      const char* hit = locate<T>(row, near, false, [&](const char* at) { return keys(at) != 0; });
      if ((*hit != 0) == which.largest) {
        depths[lane] = hit - row;
        if (best_keys != nullptr) best_keys[lane] = kUnbeatable;
        continue;
      }
    }
    Index winner = 0;
    auto best = best_key(keys, row, last_vector(0), panel.ahead);
    // Later blocks start on a cache line, so that no load straddles two.
    const Index skew = bit_cast<std::uintptr_t>(row) % 64 / sizeof(T) * sizeof(T);
    for (Index next = bytes > kBlockBytes ? kBlockBytes - skew : bytes; next < bytes;
         next += kBlockBytes) {
      const std::int64_t to_beat = keys.widened(best);
      if (to_beat == kUnbeatable && !which.last) break;
      const Index block = min(next, bytes - kVectorBytes);
      const auto key = best_key(keys, row + block, last_vector(block), panel.ahead);
      if (which.last ? keys.widened(key) >= to_beat : keys.widened(key) > to_beat) {
        best = key;
        winner = block;
      }
    }
    const auto is_best = [&](const char* at) { return keys(at) == best; };
    const auto is_nan = [&](const char* at) { return keys(at) != keys(at); };
    const char* found = best == best
                            ? locate<T>(row + winner, last_vector(winner), which.last, is_best)
                            : locate<T>(row + winner, last_vector(winner), which.last, is_nan);
    depths[lane] = static_cast<Index>(static_cast<std::uint64_t>(found - row) / sizeof(T));
    if (best_keys != nullptr) best_keys[lane] = keys.widened(best);
  }
}

// Puts `key` and its row in the place of `top` and `at` in the lanes where it wins.
template <bool kMindsNan, class V, class Depths>
NPUOPS_INLINE void challenge(V& top, Depths& at, V key, Depths row) {
  if constexpr (kMindsNan) {
    const auto stays = (key <= top) | (top != top);
    top = stays ? top : key;
    at = stays ? at : row;
  } else {
    at = key > top ? row : at;
    top = max(key, top);
  }
}

// The results of shallow columns are a good part of all the memory that a search touches.
template <Index kCount>
NPUOPS_INLINE void prefetch_results(const Index* depths) {
  for (Index line = 0; line < kCount * Index{sizeof(Index)}; line += 64) prefetch(depths, line);
}

// The first of equals wins; for the last, the rows are visited backwards. Unless it minds NaNs,
// which is slower, it returns false if it may have met one.
template <class T, bool kMindsNan>
bool search_columns(const Panel& panel, ExtremumOptions which, typename Keys<T>::Key* best,
                    Word<T>* where, const Index* depths) {
  using V = typename Keys<T>::V;
  using Depths = Vector<Word<T>>;
  constexpr Index kWidth = kLanes<T>;
  const Keys<T> keys(which.largest);
  const auto [data, lanes, depth, stride, forward] = panel;
  const Index next_pass = which.last ? -kRowsAPass * stride : forward;
  // In place, a whole pass ahead is too far for wide rows, whose lines would crowd the first cache.
  const Index row_bytes = lanes * Index{sizeof(T)};
  const bool is_in_place = forward == kRowsAPass * stride;
  const Index lead = is_in_place ? min(row_bytes, kColumnPrefetchBytes) : row_bytes;
  V total{};

  for (Index pass = 0; pass < depth; pass += kRowsAPass) {
    const char* rows[kRowsAPass];
    Depths numbers[kRowsAPass];
    for (int k = 0; k < kRowsAPass; ++k) {
      const Index visit = min(pass + k, depth - 1);  // a row seen twice changes nothing
      const Index row = which.last ? depth - 1 - visit : visit;
      rows[k] = data + row * stride;
      numbers[k] = splat<Depths>(static_cast<Word<T>>(row));
    }
    for (Index slot = 0; slot < lanes; slot += kWidth) {
      const Index offset = min(slot, lanes - kWidth) * Index{sizeof(T)};
      const Index ahead = offset + lead < row_bytes ? lead : next_pass + lead - row_bytes;
      V top = pass == 0 ? keys(rows[0] + offset) : load<V>(best + slot);
      Depths at = pass == 0 ? numbers[0] : load<Depths>(where + slot);
      if (pass == 0) prefetch_results<kWidth>(depths + slot);
      V sum{};
      for (int k = 0; k < kRowsAPass; ++k) {
        prefetch(rows[k] + offset, ahead);
        const V key = keys(rows[k] + offset);
        challenge<kMindsNan>(top, at, key, numbers[k]);
        if constexpr (Keys<T>::kHasNan && !kMindsNan) sum = k == 0 ? key : sum + key;
      }
      total += sum;
      store(best + slot, top);
      store(where + slot, at);
    }
  }
  return lane_bits(total != total) == 0;
}

template <class T>
void extremum_columns(const Panel& panel, ExtremumOptions which, Index* depths,
                      std::int64_t* best_keys) {
  const Index lanes = panel.lanes;
  alignas(64) typename Keys<T>::Key best[kMaxPanelLanes];
  alignas(64) Word<T> where[kMaxPanelLanes];
  if (!search_columns<T, false>(panel, which, best, where, depths)) {
    search_columns<T, Keys<T>::kHasNan>(panel, which, best, where, depths);
  }
  settle_last_vector(where, lanes);
  for (Index lane = 0; lane < lanes; ++lane) depths[lane] = static_cast<Index>(where[lane]);
  if (best_keys == nullptr) return;
  settle_last_vector(best, lanes);
  for (Index lane = 0; lane < lanes; ++lane) best_keys[lane] = Keys<T>::widened(best[lane]);
}

}  // namespace

void add_extremum(ReductionKernels& table) {
  for_each_element(table, []<class T>(ElementKernels& kernels) {
    kernels.extremum_rows = extremum_rows<T>;
    kernels.extremum_columns = extremum_columns<T>;
  });
}

}  // namespace npuops::NPUOPS_TARGET
