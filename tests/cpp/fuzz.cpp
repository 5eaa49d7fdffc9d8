// The libFuzzer target. A broken promise is an uncaught exception.
#include "checks.hpp"
#include "npuops/runtime.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace npuops::tests;
  static const auto targets = npuops::supported_targets();
  Choices choices({data, size}, size);
  npuops::set_num_threads(1);
  npuops::use_target(targets[choices.below(std::ssize(targets))]);
  kChecks[choices.below(std::ssize(kChecks))].run(choices);
  return 0;
}
