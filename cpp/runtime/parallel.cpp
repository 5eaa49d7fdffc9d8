// The only OpenMP in the library.
#include "runtime/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "npuops/runtime.hpp"

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>
#endif

namespace npuops {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr double kShortestChunkNanoseconds = 3'000;
constexpr double kLongestChunkNanoseconds = 2e6;
constexpr double kChunksAThread = 16;

// A loop cut in chunks. Each thread starts on its own share, which its cache may still hold from
// the last call, and then helps with the others' shares.
class Job {
 public:
  Job(Index count, double nanoseconds, int threads, RangeBody body, const void* context)
      : count_(count),
        is_long_(nanoseconds > 1e7),
        body_(body),
        context_(context),
        shares_(threads) {
    const double chunk_time = std::clamp(nanoseconds / (kChunksAThread * threads),
                                         kShortestChunkNanoseconds, kLongestChunkNanoseconds);
    chunk_ = std::max<Index>(
        1, static_cast<Index>(static_cast<double>(count) * chunk_time / nanoseconds));
    for (int share = 0; share < threads; ++share) shares_[share].next = start_of(share);
  }

  void work(int thread) noexcept;

  void rethrow() const {
    if (failed()) std::rethrow_exception(error_);
  }
  bool failed() const { return failed_; }
  // When the calling thread ran out of chunks.
  Clock::time_point caller_done() const { return caller_done_; }

 private:
  struct alignas(64) Share {
    std::atomic<Index> next;
  };

  int threads() const { return static_cast<int>(shares_.size()); }
  Index start_of(int share) const { return count_ * share / threads(); }
  void run_chunks(int thread);
  void wait_for_others();

  Index count_;
  Index chunk_;
  bool is_long_;
  RangeBody body_;
  const void* context_;
  std::vector<Share> shares_;
  std::atomic<int> working_{0};
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
  Clock::time_point caller_done_;
};

struct ThreadState {
  const Job* job = nullptr;
  bool is_helper = false;
  bool stays_serial = false;
  int setting_when_chosen = 0;  // OpenMP's, when this thread called set_num_threads
  Clock::time_point last_check;
  Clock::time_point last_job_end;
  Clock::time_point crowded_until;
  double burst_nanoseconds = 0;  // the work since this thread last paused
  int team_size = 1;             // threads known to have started
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): constinit cannot throw
constinit thread_local ThreadState this_thread{};
std::atomic<void (*)()> interrupt_check{nullptr};
std::atomic<int> chosen_threads{0};

struct Cancelled : std::exception {};

void Job::run_chunks(int thread) {
  for (int k = 0; k < threads(); ++k) {
    const int share = (thread + k) % threads();
    const Index end = start_of(share + 1);
    for (Index begin = 0; !failed() && (begin = shares_[share].next.fetch_add(chunk_)) < end;) {
      body_(context_, begin, std::min(begin + chunk_, end));
      if (is_long_) check_interrupt();
    }
  }
}

// The calling thread stays out of OpenMP's barrier, where it could not notice an interrupt.
void Job::wait_for_others() {
  caller_done_ = Clock::now();
  while (working_ > 0) {
    if (Clock::now() - caller_done_ < 2ms) continue;
    std::this_thread::sleep_for(100us);
    check_interrupt();
  }
}

void Job::work(int thread) noexcept {
  const IeeeMode mode;
  this_thread.job = this;
  this_thread.is_helper = thread != 0;
  if (thread != 0) ++working_;
  try {
    run_chunks(thread);
    if (thread == 0) wait_for_others();
  } catch (...) {
    if (!failed_.exchange(true)) error_ = std::current_exception();
  }
  if (thread != 0) --working_;
  this_thread.job = nullptr;
}

// Waking a sleeping thread can take a millisecond or more. So after a pause, work stays on the
// calling thread until the burst of calls has grown to about that cost.
// On a crowded machine the wait is a time slice, which only long work is worth.
bool worth_waking(double nanoseconds, Clock::time_point now) {
  if (now - this_thread.last_job_end > 500us) this_thread.burst_nanoseconds = 0;
  this_thread.burst_nanoseconds += nanoseconds;
  return now < this_thread.crowded_until ? nanoseconds > 1e7 : this_thread.burst_nanoseconds > 1e6;
}

void notice_crowding(Clock::duration worked, Clock::duration waited) {
  if (waited < 2ms || waited < 2 * worked) return;
  this_thread.crowded_until = Clock::now() + std::min<Clock::duration>(20 * waited, 100ms);
}

// OpenMP ends the process when it cannot start a thread, so try that first with plain ones.
bool can_start(int threads) {
  bool started = true;
  std::vector<std::thread> trial;
  std::mutex gate;  // holds them until all are there, as a limit on processes counts them
  try {
    const std::scoped_lock closed(gate);
    for (int k = this_thread.team_size; k < threads; ++k) {
      trial.emplace_back([&gate] { const std::scoped_lock passing(gate); });
    }
  } catch (const std::exception&) {
    started = false;
  }
  for (std::thread& thread : trial) thread.join();
  if (started) this_thread.team_size = threads;
  return started;
}

#ifdef _OPENMP
int openmp_threads() noexcept { return omp_get_max_threads(); }

void run_team(Job& job, int threads) {
#pragma omp parallel num_threads(threads)
  job.work(omp_get_thread_num());
}

// A forked child has none of libgomp's threads and would wait for them forever.
void release_team() {
  omp_pause_resource_all(omp_pause_soft);
  this_thread.team_size = 1;
}
[[maybe_unused]] const int kForkHandler = pthread_atfork(release_team, nullptr, nullptr);
#else
int openmp_threads() noexcept { return 1; }
void run_team(Job& job, int /*threads*/) { job.work(0); }
#endif

const int kOpenMpDefault = openmp_threads();

}  // namespace

void run_in_chunks(Index count, double nanoseconds, RangeBody body, const void* context) {
  if (this_thread.job != nullptr) return body(context, 0, count);
  int threads = get_num_threads();
  const auto start = Clock::now();
  if (!worth_waking(nanoseconds, start) || !can_start(threads)) threads = 1;
  Job job(count, nanoseconds, threads, body, context);
  if (threads > 1) {
    run_team(job, threads);
  } else {
    job.work(0);
  }
  this_thread.last_job_end = Clock::now();
  job.rethrow();
  notice_crowding(job.caller_done() - start, this_thread.last_job_end - job.caller_done());
}

bool has_free_threads() { return this_thread.job == nullptr && get_num_threads() > 1; }

void check_interrupt() {
  if (this_thread.job != nullptr && this_thread.job->failed()) throw Cancelled();
  const auto check = interrupt_check.load();
  if (check == nullptr || (this_thread.job != nullptr && this_thread.is_helper)) return;
  if (Clock::now() - this_thread.last_check < 200ms) return;
  check();
  this_thread.last_check = Clock::now();
}

void set_interrupt_check(void (*check)()) { interrupt_check = check; }

bool has_openmp() {
#ifdef _OPENMP
  return true;
#else
  return false;
#endif
}

// The choice is kept apart from OpenMP's own setting, which other libraries share. A change to that
// setting afterwards, as threadpoolctl makes, is a limit on it.
int get_num_threads() {
  if (this_thread.stays_serial) return 1;
  const int setting = std::min(openmp_threads(), kMaxThreads);
  const int chosen = chosen_threads;
  if (chosen == 0 || !has_openmp()) return setting;
  const bool changed = setting != kOpenMpDefault && setting != this_thread.setting_when_chosen;
  return changed ? std::min(setting, chosen) : chosen;
}

void keep_calls_serial(bool serial) { this_thread.stays_serial = serial; }

void set_num_threads(int count) {
  if (count < 1 || count > kMaxThreads) {
    throw std::invalid_argument("n is " + std::to_string(count) + "; expected 1 to " +
                                std::to_string(kMaxThreads) + " threads.");
  }
  this_thread.setting_when_chosen = openmp_threads();
  chosen_threads = count;
}

}  // namespace npuops
