#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

#include "npuops/array.hpp"

namespace npuops {

// Release with std::free. Throws std::bad_alloc.
void* allocate(std::size_t bytes);

struct ReleaseScratch {
  std::size_t bytes = 0;

  void operator()(void* block) const;
};
using Scratch = std::unique_ptr<void, ReleaseScratch>;

// The same for memory that a call soon gives back, and the next may get again.
Scratch allocate_scratch(std::size_t bytes);

// Uninitialised scratch memory on a cache line. Pages that are never touched cost nothing.
template <class T>
class Buffer {
  static_assert(std::is_trivial_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(Index count) { reserve(count); }

  // Makes room for `count` elements. Growing loses the contents.
  void reserve(Index count) {
    if (count <= capacity_) return;
    release();
    std::size_t space = count * sizeof(T) + kAlignment;
    block_ = allocate_scratch(space);
    void* start = block_.get();
    data_ = static_cast<T*>(std::align(kAlignment, count * sizeof(T), start, space));
    capacity_ = count;
  }

  void release() {
    block_.reset();
    data_ = nullptr;
    capacity_ = 0;
  }

  T* data() const { return data_; }
  T& operator[](Index k) const { return data_[k]; }

 private:
  static constexpr std::size_t kAlignment = 64;

  Scratch block_;
  T* data_ = nullptr;
  Index capacity_ = 0;
};

}  // namespace npuops
