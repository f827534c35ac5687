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

// Leaves the k highest, best first. None may be NaN. A few are put in order by counting, since
// the branches of a sort would be unpredictable.
inline void keep_highest(std::vector<Scored>& items, size_t k) {
  constexpr int kFew = 64;
  k = std::min(k, items.size());
  if (items.size() > kFew) {
    std::nth_element(items.begin(), items.begin() + (k - 1), items.end(), higher);
    items.resize(k);
  }
  if (items.size() > kFew) return std::sort(items.begin(), items.end(), higher);
  const int count = static_cast<int>(items.size()), padded = (count + 7) / 8 * 8;
  float values[kFew] = {};
  int32_t indices[kFew] = {}, ranks[kFew] = {};
  for (int i = 0; i < count; ++i) values[i] = items[i].value, indices[i] = items[i].index;
  for (const auto [value, index] : items) {
    for (int i = 0; i < padded; ++i) {
      ranks[i] += (value > values[i]) | ((value == values[i]) & (index < indices[i]));
    }
  }
  for (int i = 0; i < count; ++i) items[ranks[i]] = {values[i], indices[i]};
  items.resize(k);
}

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
