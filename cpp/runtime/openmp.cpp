#include "runtime/openmp.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <string_view>
#include <thread>
#include <vector>

#include "npuops/runtime.hpp"
#include "runtime/cores.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace npuops {

#ifdef _OPENMP
namespace {

bool binds_threads() { return omp_get_proc_bind() != omp_proc_bind_false; }

// The stack that the environment asks for, as in "512", which is in kilobytes, or "1G". Else 0.
std::size_t chosen_stack_bytes() noexcept {
  for (const char* name : {"OMP_STACKSIZE", "GOMP_STACKSIZE", "KMP_STACKSIZE"}) {
    const char* text = std::getenv(name);
    if (text == nullptr) continue;
    char* unit = nullptr;
    const std::size_t count = std::strtoull(text, &unit, 10);
    while (*unit == ' ') ++unit;
    const std::size_t power = std::string_view("bkmg").find(static_cast<char>(std::tolower(*unit)));
    return count << (10 * (power == std::string_view::npos ? 1 : power));
  }
  return 0;
}

// OpenMP reads it once, when it is loaded.
const std::size_t kChosenStackBytes = chosen_stack_bytes();

// OpenMP ends the process when it cannot start a thread, so that is tried first with plain ones.
int threads_that_start(int wanted) {
  std::vector<std::thread> trial;
  std::vector<std::unique_ptr<char[]>> stacks;  // never touched, so they take only address space
  std::mutex gate;  // holds them until all are there, as a limit on processes counts them
  try {
    const std::scoped_lock closed(gate);
    while (std::ssize(trial) < wanted) {
      stacks.emplace_back(std::unique_ptr<char[]>(new char[kChosenStackBytes]));
      trial.emplace_back([&gate] { const std::scoped_lock passing(gate); });
    }
  } catch (const std::exception&) {
    wanted = static_cast<int>(trial.size()) / 2;  // the host needs room for threads too
  }
  for (std::thread& thread : trial) thread.join();
  return wanted;
}

}  // namespace

bool has_openmp() { return true; }

int openmp_setting() noexcept { return omp_get_max_threads(); }

int openmp_default() noexcept { return omp_get_num_procs(); }

// Binding narrows the first thread's affinity to one place.
int openmp_cores() noexcept { return binds_threads() ? omp_get_num_procs() : affinity_cores(); }

void run_openmp_team(int count, const std::function<void(int)>& member) {
#ifdef KMP_VERSION_MAJOR
  kmp_set_blocktime(0);  // for this team alone: LLVM's threads would spin for 200 ms after it
#endif
  const int first = binds_threads() ? -1 : 0;
#pragma omp parallel num_threads(1 + threads_that_start(count - first - 1))
  member(first + omp_get_thread_num());
}
#else
// Plain threads take OpenMP's place, and its variable for their count.
namespace {

int count_in_environment() noexcept {
  const char* text = std::getenv("OMP_NUM_THREADS");
  const long count = text == nullptr ? 0 : std::strtol(text, nullptr, 10);
  return static_cast<int>(std::clamp<long>(count, 0, kMaxThreads));
}

}  // namespace

bool has_openmp() { return false; }

int openmp_setting() noexcept {
  static const int setting = count_in_environment() > 0 ? count_in_environment() : affinity_cores();
  return setting;
}

int openmp_default() noexcept { return affinity_cores(); }

int openmp_cores() noexcept { return affinity_cores(); }

void run_openmp_team(int count, const std::function<void(int)>& member) {
  std::vector<std::thread> others;
  try {
    for (int number = 1; number < count; ++number) others.emplace_back(std::cref(member), number);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a smaller team does the work
  }
  member(0);
  for (std::thread& thread : others) thread.join();
}
#endif

}  // namespace npuops
