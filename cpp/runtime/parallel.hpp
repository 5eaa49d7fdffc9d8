// The one way to use threads.
#pragma once

#include <algorithm>

#include "npuops/array.hpp"
#include "runtime/ieee_mode.hpp"
#include "runtime/work.hpp"

namespace npuops {

// Below this much work, even threads that are awake cost more than they save.
inline constexpr double kSerialNanoseconds = 12'000;

using RangeBody = void (*)(const void* context, Index begin, Index end);
void run_in_chunks(Index count, double nanoseconds, RangeBody body, const void* context);

// Calls body(begin, end) on ranges that cover [0, count), in any order and on any thread, under
// IeeeMode. Results must not depend on where the ranges end. `nanoseconds` is a rough figure for
// all the work on one thread, from work.hpp. The first exception stops the rest and is thrown here.
// A call from inside a body runs on that thread, unless the outer count was 1.
template <class Body>
void parallel_for(Index count, double nanoseconds, const Body& body) {
  if (count <= 1 || nanoseconds < kSerialNanoseconds) {
    const IeeeMode mode;
    if (count > 0) body(Index{0}, count);
    return;
  }
  const RangeBody call = [](const void* context, Index begin, Index end) {
    (*static_cast<const Body*>(context))(begin, end);
  };
  run_in_chunks(count, nanoseconds, call, &body);
}

// As `parallel_for`, but each range starts at a multiple of `block` and is at most that long.
template <class Body>
void parallel_blocks(Index count, Index block, double nanoseconds_each, const Body& body) {
  const double nanoseconds = static_cast<double>(count) * nanoseconds_each;
  parallel_for((count + block - 1) / block, nanoseconds, [&](Index begin, Index end) {
    for (Index k = begin; k < end; ++k) body(k * block, std::min((k + 1) * block, count));
  });
}

// Whether a large enough `parallel_for` from here would use more than this thread.
bool has_free_threads();

// Throws if the call has been interrupted. Reads the clock, so it suits every millisecond or so.
void check_interrupt();

// Checks for an interrupt in a loop whose steps vary in cost.
class InterruptBudget {
 public:
  void spend(Index steps) {
    spent_ += steps;
    if (spent_ < kStepsACheck) return;
    spent_ = 0;
    check_interrupt();
  }

 private:
  static constexpr Index kStepsACheck = 1 << 16;
  Index spent_ = 0;
};

}  // namespace npuops
