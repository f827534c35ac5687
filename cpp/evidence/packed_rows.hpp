// Sparse rows at four bytes an entry, for the tables that a model stores.
#pragma once

#include <cmath>

#include "core/sparse.hpp"

namespace metatd {

// An entry's low bits hold its column, as many as the width needs, and the rest its value, in
// units of `step`. With a step of 0 an entry is only the column, and `exact` has the values.
class PackedRows {
 public:
  PackedRows(Span<uint32_t> offsets, Span<int32_t> entries, int64_t width, float step,
             Span<float> exact)
      : offsets_(offsets), entries_(entries), exact_(exact), step_(step) {
    require(width >= 0 && width <= INT32_MAX && offsets.size <= INT32_MAX, "a matrix is too large");
    require(exact.size == (step == 0 ? entries.size : 0), "a matrix lacks its values");
    check_offsets(offsets, entries.size);
    width_ = static_cast<int32_t>(width);
    mask_ = step == 0 ? -1 : mask_for(width);
    uint32_t highest = 0;
    for (int32_t entry : entries) highest = std::max(highest, static_cast<uint32_t>(entry & mask_));
    require(entries.empty() || highest < width, "an index is out of range");
  }

  static int32_t mask_for(int64_t width) {
    int32_t mask = 0;
    while (mask < width - 1) mask = 2 * mask + 1;
    return mask;
  }

  int32_t height() const { return static_cast<int32_t>(offsets_.size - 1); }
  int32_t width() const { return width_; }
  int32_t mask() const { return mask_; }
  Span<int32_t> entries(int32_t row) const {
    return {entries_.data + offsets_[row], offsets_[row + 1] - offsets_[row]};
  }

  // Calls work(value_of) once, so that its loop need not ask how the values are stored.
  template <class Work>
  void with_values(Work work) const {
    if (step_ == 0) {
      work([first = entries_.data, exact = exact_.data](const int32_t* entry) {
        return exact[entry - first];
      });
    } else {
      work([above = ~mask_, step = step_](const int32_t* entry) {
        return static_cast<float>(*entry & above) * step;
      });
    }
  }

 private:
  Span<uint32_t> offsets_;
  Span<int32_t> entries_;
  Span<float> exact_;
  float step_;
  int32_t width_, mask_;
};

}  // namespace metatd
