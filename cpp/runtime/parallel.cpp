// Which jobs are offered to other threads.
#include "runtime/parallel.hpp"

#include <memory>

#include "npuops/runtime.hpp"
#include "runtime/checks.hpp"
#include "runtime/team.hpp"

#ifndef _WIN32
#include <pthread.h>
#endif

namespace npuops {
namespace {

// In a virtual machine, waking a team costs the caller about 40 us and starting one about 150.
// After a pause, work stays on the calling thread until the burst of calls is ten times that.
constexpr double kBurstToWakeNanoseconds = 400'000;
constexpr double kBurstToStartNanoseconds = 1'500'000;

struct Caller {
  std::unique_ptr<Team> team;
  Team::Clock::time_point last_job_end;
  double burst_nanoseconds = 0;
};

thread_local Caller caller;  // NOLINT(bugprone-throwing-static-initialization): it only zeroes
constinit thread_local const HostThreads* host = nullptr;

#ifndef _WIN32
// A child has only the thread that forked, so that thread's team ends first.
void stop_team() {
  if (caller.team) caller.team->stop();
}
[[maybe_unused]] const int kForkHandler = pthread_atfork(stop_team, nullptr, nullptr);
#endif

int threads_for(double nanoseconds) {
  if (Team::Clock::now() - caller.last_job_end > Team::kAwake) caller.burst_nanoseconds = 0;
  caller.burst_nanoseconds += nanoseconds;
  const bool is_there = caller.team && caller.team->is_running();
  const double least = is_there ? kBurstToWakeNanoseconds : kBurstToStartNanoseconds;
  return caller.burst_nanoseconds < least ? 1 : get_num_threads();
}

Team& team_of(int helpers) {
  if (!caller.team || caller.team->helpers() != helpers) {
    caller.team = std::make_unique<Team>(helpers);
  }
  return *caller.team;
}

}  // namespace

HostThreads::HostThreads(int threads, Run runner)
    : count(threads), run(std::move(runner)), outer_(host) {
  check_in_range("count", count, 1, kMaxThreads);
  if (!run) fail("run is empty; expected a function.");
  host = this;
}

HostThreads::~HostThreads() { host = outer_; }

void run_in_chunks(Index count, double nanoseconds, RangeBody body, const void* context) {
  if (Job::current() != nullptr) return body(context, 0, count);
  if (host != nullptr) {
    Job job(count, nanoseconds, host->count, body, context);
    host->run(host->count, [&job](int thread) { job.work(thread); });
    return job.rethrow();
  }
  Job job(count, nanoseconds, threads_for(nanoseconds), body, context);
  if (job.threads() > 1) {
    team_of(job.threads() - 1).run(job);
  } else {
    job.work(0);
  }
  caller.last_job_end = Team::Clock::now();
  job.rethrow();
}

bool has_free_threads() {
  if (Job::current() != nullptr) return false;
  if (host != nullptr) return host->count > 1;
  const int threads = get_num_threads();
  return threads > 1 && team_of(threads - 1).has_ready_helper();
}

}  // namespace npuops
