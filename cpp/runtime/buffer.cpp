#include "runtime/buffer.hpp"

#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace npuops {

void* allocate(std::size_t bytes) {
  void* block = std::malloc(bytes);
  if (block == nullptr) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  // Faulting in fresh memory 4 KB at a time can take longer than the work done on it.
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  void* start = block;
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr) {
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
  return block;
}

}  // namespace npuops
