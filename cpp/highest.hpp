// The best few of many scored items.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace metatd {

struct Scored {
  float value;
  int32_t index;
};

inline bool higher(const Scored& a, const Scored& b) {
  return a.value != b.value ? a.value > b.value : a.index < b.index;
}

inline bool earlier(const Scored& a, const Scored& b) { return a.index < b.index; }

// The k highest of a stream. Most are turned away by one comparison.
class Highest {
 public:
  explicit Highest(int64_t k) : k_(k) {}

  float floor() const { return floor_; }

  void offer(float value, int32_t index) {
    if (!(value >= floor_)) return;
    kept_.push_back({value, index});
    if (static_cast<int64_t>(kept_.size()) >= 2 * k_ + 16) trim();
  }

  std::vector<Scored>& result() {
    if (static_cast<int64_t>(kept_.size()) > k_) trim();
    return kept_;
  }

  void restart(float floor) {
    kept_.clear();
    floor_ = floor;
  }

 private:
  void trim() {
    std::nth_element(kept_.begin(), kept_.begin() + (k_ - 1), kept_.end(), higher);
    kept_.resize(k_);
    floor_ = kept_.back().value;
  }

  int64_t k_;
  float floor_ = 0;
  std::vector<Scored> kept_;
};

}  // namespace metatd
