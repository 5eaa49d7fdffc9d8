// Process-wide settings: the instruction set, the threads, and how to stop a long call.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace npuops {

inline constexpr int kMaxThreads = 1024;

// Instruction sets, narrowest first: those compiled in, and those of them that this CPU runs.
std::vector<std::string> built_targets();
std::vector<std::string> supported_targets();

// The target named by NPUOPS_SIMD, else the widest supported, until `use_target` changes it.
// Both throw std::invalid_argument for a target that is unknown or that the CPU lacks.
std::string current_target();
void use_target(std::string_view name);

bool has_openmp();
int get_num_threads();
void set_num_threads(int count);
// Caps the count that `set_num_threads` chose, until that is called again.
void limit_chosen_threads(int most);
// Makes the calls of this thread use no others, for callers that have their own pool.
void keep_calls_serial(bool serial);

// `check` runs a few times a second on each thread of a long call. If it throws, the call stops
// and passes the exception on.
void set_interrupt_check(void (*check)());

}  // namespace npuops
