// The helpers of one call at a time: an OpenMP team that is a good neighbour.
//
// OpenMP's barriers spin, and wait for every member, even one that the system has parked. So the
// caller is no member. A thread of ours opens one region for a whole burst of calls, and its
// members join each job if they come in time. A member that has to share its core leaves it for a
// while. No OpenMP state is left on the caller's thread, which also makes a fork safe.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/job.hpp"

namespace npuops {

class Team {
 public:
  using Clock = std::chrono::steady_clock;

  // Helpers stay awake for this long after a job. It spans the serial steps of one large call.
  static constexpr std::chrono::microseconds kAwake{500};

  explicit Team(int helpers) : rests_(helpers) {}
  ~Team() { stop(); }
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  int helpers() const { return static_cast<int>(rests_.size()); }
  bool is_running() const { return !dismissed_; }
  bool has_ready_helper() const;
  // Works on the job as its thread 0, and returns when no helper is still in it.
  void run(Job& job);
  // Ends the threads. The next job starts them again.
  void stop();

 private:
  // How long a helper keeps off its core, having had to share it.
  struct Rest {
    std::atomic<Clock::time_point> until{};
    Clock::time_point last_end{};
    int factor = 0;  // times the time that it lost
  };

  void start();
  void offer(Job& job);
  void wait_for_helpers(Job& job);
  void serve(int helper);
  void begin_rest(Rest& rest, Clock::duration lost);
  void sit_out(const Rest& rest);
  void sleep_until_job(std::uint64_t seen);
  void dismiss();

  alignas(64) std::atomic<Job*> job_{nullptr};
  std::atomic<std::uint64_t> jobs_offered_{0};
  std::atomic<bool> dismissed_{true};
  std::atomic<int> sleeping_{0};
  alignas(64) std::atomic<int> in_job_{0};
  alignas(64) std::vector<Rest> rests_;
  std::mutex mutex_;
  std::condition_variable job_offered_;
  std::condition_variable rest_over_;
  std::thread leader_;
};

}  // namespace npuops
