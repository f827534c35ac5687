// Numbers 64-bit term hashes in the order in which they first appear.
#pragma once

#include "core/large_vector.hpp"
#include "core/sparse.hpp"

namespace metatd {

class TermTable {
 public:
  explicit TermTable(size_t expected = 0) { grow(expected); }

  const std::vector<uint64_t>& hashes() const { return hashes_; }

  void prefetch(uint64_t hash) const { __builtin_prefetch(&slots_[home(hash)]); }

  // A second step, once that has arrived. Returns a number that may be the term's.
  int32_t prefetch_entry(uint64_t hash) const {
    const int32_t number = std::max(slots_[home(hash)], 0);
    __builtin_prefetch(hashes_.data() + number);
    return number;
  }

  // The term's number, or -1.
  int32_t find(uint64_t hash) const { return slots_[probe(hash)]; }

  int32_t add(uint64_t hash) {
    int32_t& slot = slots_[probe(hash)];
    if (slot >= 0) return slot;
    require(hashes_.size() < INT32_MAX, "too many distinct terms");
    const int32_t number = slot = static_cast<int32_t>(hashes_.size());
    hashes_.push_back(hash);
    if (hashes_.size() * 2 > slots_.size()) grow(hashes_.size());
    return number;
  }

 private:
  size_t home(uint64_t hash) const { return (hash * 0x9e3779b97f4a7c15ULL) >> shift_; }

  size_t probe(uint64_t hash) const {
    size_t at = home(hash);
    while (slots_[at] >= 0 && hashes_[slots_[at]] != hash) at = (at + 1) & (slots_.size() - 1);
    return at;
  }

  void grow(size_t terms) {
    int bits = 6;
    while ((size_t{1} << bits) <= terms * 2) ++bits;
    slots_.assign(size_t{1} << bits, -1);
    shift_ = 64 - bits;
    for (size_t number = 0; number < hashes_.size(); ++number) {
      slots_[probe(hashes_[number])] = static_cast<int32_t>(number);
    }
  }

  LargeVector<int32_t> slots_;
  std::vector<uint64_t> hashes_;
  int shift_ = 0;
};

}  // namespace metatd
