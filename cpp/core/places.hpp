// Where each number stands in a short list. It fits the first-level cache, as a table of every
// number would not.
#pragma once

#include "core/sparse.hpp"

namespace metatd {

class Places {
 public:
  // For up to so many numbers. It is mostly empty, so that a stranger is turned away at once.
  void restart(int64_t most) {
    for (uint32_t at : used_) slots_[at] = -1;
    used_.clear();
    numbers_.clear();
    used_.reserve(most), numbers_.reserve(most);
    size_t size = std::max<size_t>(slots_.size(), 1024);
    while (size < std::min<size_t>(16 * most, 2 * most + 8192)) size *= 2;
    slots_.resize(size, -1);
    last_ = static_cast<uint32_t>(size - 1);
  }

  void assign(Span<int32_t> numbers) {
    restart(numbers.size);
    for (int32_t number : numbers) append(probe(number), number);
  }

  // Its place, at the end if it is new.
  int32_t add(int32_t number) {
    const uint32_t at = probe(number);
    if (slots_[at] < 0) append(at, number);
    return slots_[at];
  }

  int32_t find(int32_t number) const { return slots_[probe(number)]; }  // Or -1.

 private:
  uint32_t home(int32_t number) const {
    return static_cast<uint32_t>(static_cast<uint64_t>(number) * 0x9e3779b97f4a7c15ULL >> 32) &
           last_;
  }

  uint32_t probe(int32_t number) const {
    uint32_t at = home(number);
    while (slots_[at] >= 0 && numbers_[slots_[at]] != number) at = (at + 1) & last_;
    return at;
  }

  void append(uint32_t at, int32_t number) {
    slots_[at] = static_cast<int32_t>(numbers_.size());
    numbers_.push_back(number);
    used_.push_back(at);
  }

  std::vector<int32_t> slots_, numbers_;
  std::vector<uint32_t> used_;
  uint32_t last_ = 0;
};

}  // namespace metatd
