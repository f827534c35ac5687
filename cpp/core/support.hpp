// Argument checks, seeded randomness and cancellation, shared by every kernel.
#pragma once

#include <atomic>
#include <cstdint>
#include <stdexcept>
#include <utility>
#include <vector>

namespace metatd {

inline void require(bool condition, const char* problem) {
  if (!condition) throw std::invalid_argument(problem);
}

// The finaliser of SplitMix64: every input bit reaches every output bit.
inline uint64_t mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
  return x ^ (x >> 31);
}

// std::shuffle differs between standard libraries, and one seed must give one model.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(mix(seed)) {}

  uint32_t below(uint32_t bound) {
    state_ += 0x9e3779b97f4a7c15ULL;
    return static_cast<uint32_t>(((mix(state_) >> 32) * bound) >> 32);
  }

  float uniform() { return static_cast<float>(below(1 << 24)) / (1 << 24); }

  template <class T>
  void shuffle(T* items, size_t count) {
    for (size_t i = count; i > 1; --i) {
      std::swap(items[i - 1], items[below(static_cast<uint32_t>(i))]);
    }
  }

 private:
  uint64_t state_;
};

// Set from Python on Ctrl-C; long loops poll it because they run without the GIL.
class StopFlag {
 public:
  void set() { stopped_.store(true, std::memory_order_relaxed); }
  void check() const {
    if (stopped_.load(std::memory_order_relaxed)) throw std::runtime_error("stopped");
  }

 private:
  std::atomic<bool> stopped_{false};
};

}  // namespace metatd
