#pragma once

#include <atomic>
#include <exception>
#include <vector>

#include "runtime/parallel.hpp"

namespace npuops {

// A loop cut in chunks. Each thread starts on its own share, which its cache may still hold from
// the last call, and then helps with the others' shares. So any one thread can finish the job.
class Job {
 public:
  Job(Index count, double nanoseconds, int threads, RangeBody body, const void* context);

  // Runs chunks until none is left. The first exception stops every thread, and is kept.
  void work(int thread) noexcept;
  // For the thread that made the job, while it waits for the others.
  void notice_interrupt() noexcept;
  void rethrow() const;

  int threads() const { return static_cast<int>(shares_.size()); }
  double nanoseconds() const { return nanoseconds_; }
  bool failed() const { return failed_; }

  // The job whose chunk this thread is running, or null.
  static const Job* current();

 private:
  struct alignas(64) Share {
    std::atomic<Index> next;
  };

  Index start_of(int share) const { return count_ * share / threads(); }
  void run_chunks(int thread);
  void keep_exception();

  Index count_;
  Index chunk_;
  double nanoseconds_;
  RangeBody body_;
  const void* context_;
  std::vector<Share> shares_;
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
};

}  // namespace npuops
