#include "runtime/job.hpp"

#include <algorithm>
#include <chrono>

#include "npuops/runtime.hpp"

namespace npuops {
namespace {

using Clock = std::chrono::steady_clock;

// A chunk is long enough to hide the cost of claiming it, and short enough to even out the end.
constexpr double kShortestChunkNanoseconds = 3'000;
constexpr double kLongestChunkNanoseconds = 2e6;
constexpr double kChunksAThread = 16;

// Shorter jobs end before anyone could miss an interrupt.
constexpr double kInterruptibleNanoseconds = 1e7;
constexpr std::chrono::milliseconds kBetweenInterruptChecks{200};

constinit thread_local const Job* current_job = nullptr;
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): constinit cannot throw
constinit thread_local Clock::time_point last_interrupt_check{};
std::atomic<void (*)()> interrupt_check{nullptr};

struct Cancelled : std::exception {};

}  // namespace

Job::Job(Index count, double nanoseconds, int threads, RangeBody body, const void* context)
    : count_(count), nanoseconds_(nanoseconds), body_(body), context_(context), shares_(threads) {
  const double chunk_time = std::clamp(nanoseconds / (kChunksAThread * threads),
                                       kShortestChunkNanoseconds, kLongestChunkNanoseconds);
  chunk_ =
      std::max<Index>(1, static_cast<Index>(static_cast<double>(count) * chunk_time / nanoseconds));
  for (int share = 0; share < threads; ++share) shares_[share].next = start_of(share);
}

void Job::run_chunks(int thread) {
  for (int k = 0; k < threads(); ++k) {
    const int share = (thread + k) % threads();
    const Index end = start_of(share + 1);
    for (Index begin = 0; !failed() && (begin = shares_[share].next.fetch_add(chunk_)) < end;) {
      body_(context_, begin, std::min(begin + chunk_, end));
      if (nanoseconds_ > kInterruptibleNanoseconds) check_interrupt();
    }
  }
}

void Job::work(int thread) noexcept {
  const IeeeMode mode;
  current_job = this;
  try {
    run_chunks(thread);
  } catch (...) {
    keep_exception();
  }
  current_job = nullptr;
}

void Job::notice_interrupt() noexcept {
  current_job = this;  // what a signal handler calls meanwhile must stay on this thread
  try {
    check_interrupt();
  } catch (...) {
    keep_exception();
  }
  current_job = nullptr;
}

void Job::keep_exception() {
  if (!failed_.exchange(true)) error_ = std::current_exception();
}

void Job::rethrow() const {
  if (failed()) std::rethrow_exception(error_);
}

const Job* Job::current() { return current_job; }

void check_interrupt() {
  if (current_job != nullptr && current_job->failed()) throw Cancelled();
  const auto check = interrupt_check.load();
  if (check == nullptr || Clock::now() - last_interrupt_check < kBetweenInterruptChecks) return;
  check();
  last_interrupt_check = Clock::now();
}

void set_interrupt_check(void (*check)()) { interrupt_check = check; }

}  // namespace npuops
