// Process-wide settings: the instruction set, the threads, and how to stop a long call.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "npuops/array.hpp"

namespace npuops {

inline constexpr int kMaxThreads = 1024;

// Instruction sets, narrowest first: those compiled in, and those of them that this CPU runs.
NPUOPS_API std::vector<std::string> built_targets();
NPUOPS_API std::vector<std::string> supported_targets();

// The target named by NPUOPS_SIMD, else the widest supported, until `use_target` changes it.
// Both throw std::invalid_argument for a target that is unknown or that the CPU lacks.
NPUOPS_API std::string current_target();
NPUOPS_API void use_target(std::string_view name);

NPUOPS_API bool has_openmp();
NPUOPS_API int get_num_threads();
NPUOPS_API void set_num_threads(Index count);
// Caps the count that `set_num_threads` chose, until that is called again.
NPUOPS_API void limit_chosen_threads(int most);
// Makes the calls of this thread use no others.
NPUOPS_API void keep_calls_serial(bool serial);

// While one lives, the calls of the thread that made it use the host's threads instead of OpenMP's.
class NPUOPS_API HostThreads {
 public:
  // Must call work(0) to work(count - 1), in any order and on any threads, and return when all
  // have. `work` throws nothing, and none of its calls waits for another.
  using Run = std::function<void(int count, const std::function<void(int)>& work)>;

  HostThreads(int threads, Run runner);
  ~HostThreads();
  HostThreads(const HostThreads&) = delete;
  HostThreads& operator=(const HostThreads&) = delete;

  const int count;
  const Run run;

 private:
  const HostThreads* outer_;
};

// `check` runs a few times a second on each thread of a long call. If it throws, the call stops
// and passes the exception on.
NPUOPS_API void set_interrupt_check(void (*check)());

}  // namespace npuops
