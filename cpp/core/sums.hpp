// Adding up scores for many items, and picking the best few.
#pragma once

#include <cstdlib>
#include <memory>
#include <new>

#include "core/highest.hpp"
#include "core/lanes.hpp"
#include "core/sparse.hpp"

namespace metatd {

inline constexpr float kLeastPositive = 1e-30f;

class Sums {
 public:
  explicit Sums(int32_t width)
      : width_(padded(width)),
        sums_(static_cast<float*>(std::calloc(width_ + 1, sizeof(float))), std::free) {
    if (!sums_) throw std::bad_alloc();
    picked_.reserve(kOneText);
  }

  // `fill` gets a function of an item and a value, to call at most `entries` times. Afterwards
  // `items` and `values` hold the sums, in the order in which they were first added to. An item
  // may stand again, with 0.
  template <class Fill>
  int64_t collect(int64_t entries, Fill fill) {
    if (static_cast<int64_t>(items_.size()) <= entries) items_.resize(2 * entries + 1);
    float* const sums = sums_.get();
    int32_t* next = items_.data();
    fill([&](int32_t item, float value) {
      const float before = sums[*next = item];
      sums[item] = before + value;
      next += before == 0;
    });
    const int64_t count = next - items_.data();
    if (static_cast<int64_t>(values_.size()) < padded(count)) values_.resize(2 * padded(count));
    for (int64_t k = 0; k < count; ++k) values_[k] = std::exchange(sums[items_[k]], 0.0f);
    std::fill(values_.begin() + count, values_.begin() + padded(count), 0.0f);
    return count;
  }
  const int32_t* items() const { return items_.data(); }
  const float* values() const { return values_.data(); }

  // Adds a row to `found`: the k highest positive sums, best first. Only items flagged in `open`
  // count, unless it is empty.
  template <class Fill>
  void best(int64_t entries, Fill fill, int k, Span<uint8_t> open, NewRows& found) {
    constexpr int64_t kScannedPerEntry = 16;  // A look at every item can cost less than a list.
    if (open.empty() && entries * kScannedPerEntry > width_) {
      fill([sums = sums_.get()](int32_t item, float value) { sums[item] += value; });
      pick(sums_.get(), width_, k);
      std::fill_n(sums_.get(), width_, 0.0f);
    } else {
      const int64_t count = collect(entries, fill);
      for (int64_t at = 0; at < count && !open.empty(); ++at) values_[at] *= open[items_[at]] != 0;
      pick(values_.data(), padded(count), k);
      for (Scored& one : picked_) one.index = items_[one.index];
    }
    keep_highest(picked_, k);
    for (const Scored& one : picked_) found.add(one.index, one.value);
    found.end_row();
  }

 private:
  static constexpr int kColumns = 4 * kLanes;

  static int64_t padded(int64_t count) { return (count + kColumns - 1) / kColumns * kColumns; }

  // The k highest and a few more. With the values in columns, the k-th highest of the columns'
  // own highest is a floor under them.
  void pick(const float* values, int64_t count, int k) {
    float floor = kLeastPositive;
    if (k <= kColumns) {
      Vector tops[kColumns / kVectorWidth] = {};
      for (int64_t first = 0; first < count; first += kColumns) {
        for (int v = 0; v < kColumns / kVectorWidth; ++v) {
          tops[v] = larger(load(values + first + v * kVectorWidth), tops[v]);
        }
      }
      float each[kColumns];
      int32_t reached[kColumns] = {};
      std::memcpy(each, tops, sizeof each);
      for (float other : each) {
        for (int c = 0; c < kColumns; ++c) reached[c] += other >= each[c];
      }
      for (int c = 0; c < kColumns; ++c) floor = std::max(floor, reached[c] >= k ? each[c] : 0.0f);
    }
    picked_.clear();
    for (int64_t first = 0; first < count; first += 2 * kLanes) {
      uint32_t bits = at_least(values + first, floor);
      for (bits |= at_least(values + first + kLanes, floor) << kLanes; bits; bits &= bits - 1) {
        const auto at = static_cast<int32_t>(first + __builtin_ctz(bits));
        picked_.push_back({values[at], at});
      }
    }
  }

  int64_t width_;
  std::unique_ptr<float, void (*)(void*)> sums_;
  std::vector<int32_t> items_;
  std::vector<float> values_;
  std::vector<Scored> picked_;
};

}  // namespace metatd
