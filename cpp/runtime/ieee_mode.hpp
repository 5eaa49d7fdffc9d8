#pragma once

#include <cstdint>

namespace npuops {

// While one lives, this thread rounds to nearest, keeps subnormals and traps nothing, whatever
// another library has set.
class IeeeMode {
 public:
  IeeeMode() : saved_(read()) {
    if (differs()) write(kStandard);
  }
  ~IeeeMode() {
    if (differs()) write(saved_);
  }
  IeeeMode(const IeeeMode&) = delete;
  IeeeMode& operator=(const IeeeMode&) = delete;

 private:
#if defined(__x86_64__)
  static constexpr std::uint64_t kStandard = 0x1F80;
  static constexpr std::uint64_t kStatusFlags = 0x3F;
  static std::uint64_t read() { return __builtin_ia32_stmxcsr(); }
  static void write(std::uint64_t mode) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t kStandard = 0;
  static constexpr std::uint64_t kStatusFlags = 0;
  static std::uint64_t read() {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
  static constexpr std::uint64_t kStandard = 0;
  static constexpr std::uint64_t kStatusFlags = 0;
  static std::uint64_t read() { return kStandard; }
  static void write(std::uint64_t /*mode*/) {}
#endif

  bool differs() const { return (saved_ & ~kStatusFlags) != kStandard; }

  std::uint64_t saved_;
};

}  // namespace npuops
