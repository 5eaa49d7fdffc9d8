#include "runtime/cores.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string_view>

#include "npuops/runtime.hpp"

#ifdef __linux__
#include <pthread.h>
#include <sched.h>
#endif
#ifdef _WIN32
#include <windows.h>
#endif

namespace npuops {
namespace {

// The start of a small file; empty if there is none.
std::string contents_of(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "r");
  if (file == nullptr) return {};
  std::string text(8192, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file));
  std::fclose(file);
  return text;
}

// From "QUOTA PERIOD", where no quota is written as "max" or -1. A part of a core is left out,
// since a thread that runs into the quota stops all the others until the next period.
int cores_granted(const std::string& text) {
  char* rest = nullptr;
  const long long quota = std::strtoll(text.c_str(), &rest, 10);
  const long long period = std::strtoll(rest, nullptr, 10);
  if (quota <= 0 || period <= 0) return kMaxThreads;
  return static_cast<int>(std::clamp<long long>(quota / period, 1, kMaxThreads));
}

std::string quota_v1(const std::string& group) {
  return contents_of(group + "/cpu.cfs_quota_us") + " " + contents_of(group + "/cpu.cfs_period_us");
}

std::string quota_v2(const std::string& group) { return contents_of(group + "/cpu.max"); }

// Every ancestor binds too. A container may see its own group at the mount, under the host's path.
int least_on_the_way_up(const std::string& mount, std::string path,
                        std::string (*quota)(const std::string&)) {
  int cores = cores_granted(quota(mount + path));
  for (std::size_t slash = 0; (slash = path.rfind('/')) != std::string::npos;) {
    path.resize(slash);
    cores = std::min(cores, cores_granted(quota(mount + path)));
  }
  return cores;
}

// Takes the text before the next `separator` off the front.
std::string take_field(std::string_view& text, char separator) {
  const std::string field(text.substr(0, text.find(separator)));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

}  // namespace

int affinity_cores() {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
#ifdef _WIN32
  // A mask covers one group of up to 64 cores. A process that has not narrowed it has all groups.
  DWORD_PTR own = 0;
  DWORD_PTR group = 0;
  if (GetProcessAffinityMask(GetCurrentProcess(), &own, &group) != 0 && own != group)
    return std::max(std::popcount(own), 1);
  if (const DWORD all = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)) return static_cast<int>(all);
#endif
  return std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
}

void move_off_this_core([[maybe_unused]] std::thread& thread) {
#ifdef __linux__
  cpu_set_t all;
  if (sched_getaffinity(0, sizeof all, &all) != 0) return;
  cpu_set_t others = all;
  CPU_CLR(sched_getcpu(), &others);
  if (pthread_setaffinity_np(thread.native_handle(), sizeof others, &others) != 0) return;
  pthread_setaffinity_np(thread.native_handle(), sizeof all, &all);
#endif
}

#ifdef _WIN32
// Windows' own thread times, and its sleeps, go in steps of 16 ms.
CoreTime core_time() {
  const auto now = static_cast<double>(__builtin_ia32_rdtsc());
  ULONG64 cycles = 0;
  const bool is_known = QueryThreadCycleTime(GetCurrentThread(), &cycles) != 0 && cycles != 0;
  return {is_known ? static_cast<double>(cycles) : now, now};
}

void nap(std::chrono::microseconds /*time*/) { SwitchToThread(); }
#else
CoreTime core_time() {
  const auto nanoseconds = [](clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return 1e9 * static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec);
  };
  return {nanoseconds(CLOCK_THREAD_CPUTIME_ID), nanoseconds(CLOCK_MONOTONIC)};
}

void nap(std::chrono::microseconds time) { std::this_thread::sleep_for(time); }
#endif

int quota_cores(const std::string& root) {
  const std::string groups =
      contents_of(root + "/proc/self/cgroup");  // lines of id:controllers:path
  const std::string mount = root + "/sys/fs/cgroup/";
  int cores = kMaxThreads;
  for (std::string_view rest = groups; !rest.empty();) {
    take_field(rest, ':');
    const std::string controllers = take_field(rest, ':');
    const std::string path = take_field(rest, '\n');
    if (controllers.empty()) {
      cores = std::min(cores, least_on_the_way_up(mount, path, quota_v2));
    } else if (("," + controllers + ",").find(",cpu,") != std::string::npos) {
      cores = std::min(cores, least_on_the_way_up(mount + "cpu", path, quota_v1));
    }
  }
  return cores;
}

int quota_cores() {
  using Clock = std::chrono::steady_clock;
  static std::atomic<int> cores{kMaxThreads};
  static std::atomic<Clock::time_point> stale_from{};
  if (const auto now = Clock::now(); now >= stale_from.load()) {
    cores = quota_cores("");
    stale_from = now + std::chrono::seconds(1);
  }
  return cores;
}

}  // namespace npuops
