// The cores that this process may really use.
#pragma once

#include <chrono>
#include <string>
#include <thread>

namespace npuops {

// Those of the calling thread's affinity, as it is now.
int affinity_cores();

// Linux often queues a new thread behind the one that made it, though another core is idle. This
// moves it to another, and leaves its affinity as it was.
void move_off_this_core(std::thread& thread);

// The whole cores that Linux's control groups grant this process, at least 1, or kMaxThreads if
// they set no quota. `root` is the folder that holds proc and sys.
int quota_cores(const std::string& root);

// The real quota, read again once a second.
int quota_cores();

// How long this thread has run, and a clock in the same unit.
struct CoreTime {
  double used, passed;
};
CoreTime core_time();

// Frees this core for about that long.
void nap(std::chrono::microseconds time);

}  // namespace npuops
