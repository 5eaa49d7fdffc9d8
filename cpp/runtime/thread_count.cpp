// How many threads a call may use.
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "npuops/runtime.hpp"
#include "runtime/cores.hpp"
#include "runtime/openmp.hpp"

namespace npuops {
namespace {

const int kSettingAtLoad = openmp_setting();
const int kDefaultAtLoad = openmp_default();
const bool kEnvironmentSetsThreads = []() noexcept {
  const char* value = std::getenv("OMP_NUM_THREADS");
  return value != nullptr && *value != '\0';
}();

// The choice is kept apart from OpenMP's setting, which other libraries share.
std::atomic<int> chosen_threads{0};
std::atomic<int> thread_limit{kMaxThreads};
constinit thread_local int setting_when_chosen = 0;
constinit thread_local bool stays_serial = false;

int default_threads(int setting) {
  if (kEnvironmentSetsThreads) return setting;
  const int cores = std::min(openmp_cores(), quota_cores());
  const bool is_a_limit = setting != kDefaultAtLoad;  // else OpenMP's count, which may be stale
  return is_a_limit ? std::min(setting, cores) : cores;
}

}  // namespace

int get_num_threads() {
  if (stays_serial) return 1;
  const int setting = std::min(openmp_setting(), kMaxThreads);
  const int chosen = std::min<int>(chosen_threads, thread_limit);
  if (chosen == 0) return default_threads(setting);
  const bool changed_since = setting != kSettingAtLoad && setting != setting_when_chosen;
  return changed_since ? std::min(setting, chosen) : chosen;
}

void set_num_threads(Index count) {
  if (count < 1 || count > kMaxThreads) {
    throw std::invalid_argument("n is " + std::to_string(count) + "; expected 1 to " +
                                std::to_string(kMaxThreads) + " threads.");
  }
  setting_when_chosen = openmp_setting();
  chosen_threads = static_cast<int>(count);
  thread_limit = kMaxThreads;
}

void limit_chosen_threads(int most) { thread_limit = std::max(most, 1); }

void keep_calls_serial(bool serial) { stays_serial = serial; }

}  // namespace npuops
