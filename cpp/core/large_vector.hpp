// A vector for tables that are read at random. On Linux a large one asks for 2 MB pages, without
// which most reads would miss the processor's cache of addresses too.
#pragma once

#include <cstddef>
#include <new>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace metatd {

template <class T>
struct LargePages {
  using value_type = T;
  static constexpr size_t kPage = size_t{1} << 21;

  LargePages() = default;
  template <class Other>
  LargePages(const LargePages<Other>&) {}

  static std::align_val_t alignment(size_t count) {
    return std::align_val_t{count * sizeof(T) >= kPage ? kPage : 64};
  }

  T* allocate(size_t count) {
    void* const start = ::operator new(count * sizeof(T), alignment(count));
#ifdef MADV_HUGEPAGE
    if (count * sizeof(T) >= kPage) madvise(start, count * sizeof(T), MADV_HUGEPAGE);
#endif
    return static_cast<T*>(start);
  }

  void deallocate(T* start, size_t count) { ::operator delete(start, alignment(count)); }

  bool operator==(const LargePages&) const { return true; }
  bool operator!=(const LargePages&) const { return false; }
};

template <class T>
using LargeVector = std::vector<T, LargePages<T>>;

}  // namespace metatd
