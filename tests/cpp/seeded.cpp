// npuops_tests [CASES]: runs that many seeded cases of each check on every target of this CPU.
#include <cstdio>
#include <string>

#include "checks.hpp"
#include "npuops/runtime.hpp"

int main(int argc, char** argv) try {
  using namespace npuops::tests;
  const int cases = argc > 1 ? std::stoi(argv[1]) : 300;
  int passed = 0;
  int failed = 0;
  for (const std::string& target : npuops::supported_targets()) {
    npuops::use_target(target);
    std::printf("target %s\n", target.c_str());
    for (const auto& [name, check] : kChecks) {
      for (int seed = 0; seed < cases; ++seed) {
        try {
          Choices choices({}, seed);
          check(choices);
          ++passed;
        } catch (const std::exception& error) {
          std::printf("%s, seed %d: %s\n", name, seed, error.what());
          ++failed;
        }
      }
    }
  }
  std::printf("%d passed, %d failed\n", passed, failed);
  return failed == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::printf("%s\n", error.what());
  return 2;
}
