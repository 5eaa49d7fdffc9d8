// A C library hands freed memory back to the system, and the next call then spends as long faulting
// it in again as working on it. So a few blocks of each middling size are kept, under 32 MB in all.
#include "runtime/buffer.hpp"

#include <atomic>
#include <bit>
#include <cstdlib>
#include <new>
#include <span>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace npuops {
namespace {

// Blocks of 2^14 to 2^22 bytes are kept.
constexpr int kLeastBits = 14;
constexpr int kMostBits = 22;
constexpr int kSparesASize = 4;

std::atomic<void*> spare_blocks[kMostBits - kLeastBits + 1][kSparesASize];

// The places for spare blocks of this size, rounded up to a power of two. None if it is not kept.
std::span<std::atomic<void*>> spares_for([[maybe_unused]] std::size_t bytes) {
#ifndef NPUOPS_EXACT_BLOCKS  // a sanitizer must know where each block ends
  const auto bits = static_cast<int>(std::bit_width(bytes - 1));
  if (bits >= kLeastBits && bits <= kMostBits) return spare_blocks[bits - kLeastBits];
#endif
  return {};
}

}  // namespace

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

Scratch allocate_scratch(std::size_t bytes) {
  const auto spares = spares_for(bytes);
  for (std::atomic<void*>& spare : spares) {
    if (void* block = spare.exchange(nullptr)) return {block, {bytes}};
  }
  return {allocate(spares.empty() ? bytes : std::bit_ceil(bytes)), {bytes}};
}

void ReleaseScratch::operator()(void* block) const {
  for (std::atomic<void*>& spare : spares_for(bytes)) {
    void* vacant = nullptr;
    if (spare.compare_exchange_strong(vacant, block)) return;
  }
  std::free(block);
}

}  // namespace npuops
