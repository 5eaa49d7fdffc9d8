// The instruction sets that kernels are compiled for, narrowest first, as in CMakeLists.txt.
#pragma once

#if defined(__x86_64__)
#define NPUOPS_EACH_TARGET(DO, ARGUMENT) \
  DO(generic, ARGUMENT) DO(avx2, ARGUMENT) DO(avx512, ARGUMENT)
#elif defined(__aarch64__)
#define NPUOPS_EACH_TARGET(DO, ARGUMENT) DO(generic, ARGUMENT) DO(neon, ARGUMENT)
#else
#define NPUOPS_EACH_TARGET(DO, ARGUMENT) DO(generic, ARGUMENT)
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define NPUOPS_DECLARE_FILL(target, Table) \
  namespace target {                       \
  struct Tag;                              \
  void fill_table(const Tag*, Table&);     \
  }
// NOLINTEND(bugprone-macro-parentheses)

// A subject reaches its kernels through a table of functions, which each target fills.
// Headers that kernels share with other code hold plain data only: a function there would be
// compiled under every target's flags, and the linker would keep any one of the copies.
#define NPUOPS_KERNEL_TABLE(Table) NPUOPS_EACH_TARGET(NPUOPS_DECLARE_FILL, Table)
