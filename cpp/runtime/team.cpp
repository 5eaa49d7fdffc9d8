#include "runtime/team.hpp"

#include <algorithm>

#include "runtime/cores.hpp"
#include "runtime/openmp.hpp"

namespace npuops {
namespace {

using Clock = Team::Clock;
using namespace std::chrono_literals;

// The team ends after this long without a job, so that a video's frames still find it there.
constexpr auto kLinger = 50ms;

// The caller spins for about a chunk's time, and then frees its core for a helper that needs one.
constexpr auto kCallerSpin = 300us;
constexpr auto kCallerNap = 50us;

// A helper shares its core if it lost a quarter of its time, and as much as a short time slice.
// The system's own housekeeping takes less.
constexpr auto kLeastLoss = 500us;
constexpr int kLossShare = 4;

// Finding a core still taken can stall one job for the time lost. Rests grow to a multiple of that
// time which makes the cost negligible, but start short, as a loss may be a passing one.
constexpr int kFirstRestFactor = 2;
constexpr int kLastRestFactor = 64;
constexpr Clock::duration kLongestRest = 1s;

// A job of many time slices gains even from a shared core.
constexpr double kLongJobNanoseconds = 2e8;

// Tells when a thread that never sleeps has been kept off its core.
class LossMeter {
 public:
  // The time lost since the last reading, or 0 if that is too little to matter.
  Clock::duration read(Clock::time_point now) {
    const Clock::duration passed = now - start_;
    if (passed < kLeastLoss) return {};
    const CoreTime before = time_;
    *this = {};
    const double share =
        1 - (time_.used - before.used) / std::max(time_.passed - before.passed, 1.0);
    const auto lost = std::chrono::duration_cast<Clock::duration>(share * passed);
    return lost >= kLeastLoss && lost * kLossShare >= passed ? lost : Clock::duration{};
  }

 private:
  CoreTime time_ = core_time();
  Clock::time_point start_ = Clock::now();
};

}  // namespace

bool Team::has_ready_helper() const {
  const auto now = Clock::now();
  return std::any_of(rests_.begin(), rests_.end(),
                     [now](const Rest& rest) { return rest.until.load() <= now; });
}

void Team::run(Job& job) {
  if (job.nanoseconds() > kLongJobNanoseconds) {
    const std::scoped_lock lock(mutex_);
    for (Rest& rest : rests_) rest.until = Clock::time_point{};
    rest_over_.notify_all();
  }
  if (has_ready_helper()) offer(job);
  job.work(0);
  job_ = nullptr;
  wait_for_helpers(job);
}

void Team::offer(Job& job) {
  job_ = &job;
  ++jobs_offered_;
  if (sleeping_ > 0) {
    {
      const std::scoped_lock asleep_by_now(mutex_);
    }
    job_offered_.notify_all();
  }
  if (dismissed_) start();
}

void Team::wait_for_helpers(Job& job) {
  if (in_job_ == 0) return;
  const auto spin_until = Clock::now() + kCallerSpin;
  while (in_job_ > 0) {
    if (Clock::now() < spin_until) continue;
    nap(kCallerNap);
    job.notice_interrupt();
  }
}

void Team::start() {
  if (leader_.joinable()) leader_.join();
  dismissed_ = false;
  try {
    const std::scoped_lock until_placed(mutex_);
    leader_ = std::thread([this] {
      {
        const std::scoped_lock placed(mutex_);
      }  // the members inherit its affinity
      run_openmp_team(helpers(), [this](int helper) { serve(helper); });
    });
    move_off_this_core(leader_);
  } catch (const std::exception&) {  // no memory or no process left: the caller works alone
    dismissed_ = true;
    for (Rest& rest : rests_) rest.until = Clock::now() + kLongestRest;
  }
}

void Team::stop() {
  if (!leader_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    dismiss();
  }
  leader_.join();
}

// Needs the lock.
void Team::dismiss() {
  dismissed_ = true;
  job_offered_.notify_all();
  rest_over_.notify_all();
}

void Team::serve(int helper) {
  if (helper < 0) {
    std::unique_lock lock(mutex_);
    while (!rest_over_.wait_for(lock, kLinger, [this] { return dismissed_.load(); })) continue;
    return;
  }
  Rest& rest = rests_[helper];
  for (std::uint64_t seen = 0; !dismissed_;) {
    sit_out(rest);
    sleep_until_job(seen);
    LossMeter meter;
    for (auto last_job = Clock::now(); !dismissed_;) {
      if (const std::uint64_t offered = jobs_offered_; offered != seen) {
        seen = offered;
        ++in_job_;
        if (Job* job = job_) job->work(1 + helper);
        --in_job_;
        last_job = Clock::now();
      } else {
        std::this_thread::yield();  // to whoever else wants the core, while this holds no chunk
      }
      const auto now = Clock::now();
      const Clock::duration lost = meter.read(now);
      if (lost > 0s) begin_rest(rest, lost);
      if (lost > 0s || now - last_job > kAwake) break;
    }
  }
}

// The factor grows while losses follow each other more closely than the longest rest would last.
void Team::begin_rest(Rest& rest, Clock::duration lost) {
  const auto now = Clock::now();
  const bool again = now - rest.last_end < kLastRestFactor * lost;
  rest.factor =
      again ? std::clamp(2 * rest.factor, kFirstRestFactor, kLastRestFactor) : kFirstRestFactor;
  rest.last_end = now + std::min(rest.factor * lost, kLongestRest);
  rest.until = rest.last_end;
}

void Team::sit_out(const Rest& rest) {
  std::unique_lock lock(mutex_);
  while (!dismissed_ && Clock::now() < rest.until.load()) {
    rest_over_.wait_until(lock, rest.until.load());
  }
}

void Team::sleep_until_job(std::uint64_t seen) {
  std::unique_lock lock(mutex_);
  ++sleeping_;
  const auto is_wanted = [&] { return dismissed_ || jobs_offered_ != seen; };
  if (!job_offered_.wait_for(lock, kLinger, is_wanted)) dismiss();
  --sleeping_;
}

}  // namespace npuops
