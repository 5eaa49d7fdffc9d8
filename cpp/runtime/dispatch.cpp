// Which instruction sets this CPU runs, and which one is in use.
#include "runtime/dispatch.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <stdexcept>

#include "npuops/runtime.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace npuops {

namespace {

struct Target {
  const char* name;
  bool supported;
};

bool runs_generic() { return true; }
[[maybe_unused]] bool runs_neon() { return true; }

#ifdef __x86_64__
// Each asks for all that CMakeLists.txt compiles its target with. A hypervisor can hide any one.
bool runs_avx2() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;  // Clang 14 has no name for F16C
  const bool has_f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0;
  return has_f16c && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
         __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
}

bool runs_avx512() {
  return runs_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}
#endif

const auto& targets() {
#define NPUOPS_DESCRIBE(target, unused) Target{#target, runs_##target()},
  static const std::array all{NPUOPS_EACH_TARGET(NPUOPS_DESCRIBE, )};
#undef NPUOPS_DESCRIBE
  return all;
}

const Target& supported_target(std::string_view name, const std::string& source) {
  std::string choices;
  for (const Target& target : targets()) {
    if (!target.supported) continue;
    if (name == target.name) return target;
    choices += (choices.empty() ? "" : ", ") + std::string(target.name);
  }
  throw std::invalid_argument(source + " is '" + std::string(name) +
                              "'; expected a SIMD target that this CPU runs: " + choices + ".");
}

const Target& default_target() {
  const char* forced = std::getenv("NPUOPS_SIMD");
  if (forced != nullptr && *forced != '\0') return supported_target(forced, "NPUOPS_SIMD");
  return *std::find_if(targets().rbegin(), targets().rend(),
                       [](const Target& target) { return target.supported; });
}

std::atomic<const Target*> chosen{nullptr};

const Target& current() {
  if (chosen == nullptr) chosen = &default_target();
  return *chosen;
}

}  // namespace

std::vector<std::string> built_targets() {
  std::vector<std::string> names;
  for (const Target& target : targets()) names.emplace_back(target.name);
  return names;
}

std::vector<std::string> supported_targets() {
  std::vector<std::string> names;
  for (const Target& target : targets()) {
    if (target.supported) names.emplace_back(target.name);
  }
  return names;
}

std::string current_target() { return current().name; }

void use_target(std::string_view name) { chosen = &supported_target(name, "target"); }

bool target_is_supported(int number) { return targets()[number].supported; }

int current_target_number() { return static_cast<int>(&current() - targets().data()); }

}  // namespace npuops
