// Borrowed arrays and compressed sparse rows.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/support.hpp"

namespace metatd {

template <class T>
struct Span {
  const T* data = nullptr;
  int64_t size = 0;

  const T& operator[](int64_t i) const { return data[i]; }
  const T* begin() const { return data; }
  const T* end() const { return data + size; }
  bool empty() const { return size == 0; }
};

template <class Offset>
void check_offsets(Span<Offset> offsets, int64_t total) {
  require(!offsets.empty() && offsets[0] == 0 && offsets[offsets.size - 1] == total &&
              std::is_sorted(offsets.begin(), offsets.end()),
          "offsets do not divide their array");
}

inline void check_indices(Span<int32_t> indices, int64_t bound) {
  uint32_t highest = 0;  // Unsigned, so that a negative index counts as a huge one.
  for (int32_t index : indices) highest = std::max(highest, static_cast<uint32_t>(index));
  require(indices.empty() || (highest <= INT32_MAX && highest < bound), "an index is out of range");
}

struct Row {
  const int32_t* columns;
  const float* values;
  int64_t size;
};

inline void prefetch(const Row& row) {
  for (int64_t k = 0; k < std::min<int64_t>(row.size, 128); k += 16) {
    __builtin_prefetch(row.columns + k);
    __builtin_prefetch(row.values + k);
  }
}

// Lists of indices, checked once so that kernels can trust them.
class Pattern {
 public:
  Pattern(Span<int64_t> offsets, Span<int32_t> columns, int64_t width)
      : offsets_(offsets), columns_(columns), width_(width) {
    require(width >= 0 && width <= INT32_MAX && offsets.size <= INT32_MAX, "a matrix is too large");
    check_offsets(offsets, columns.size);
    check_indices(columns, width);
  }

  int32_t height() const { return static_cast<int32_t>(offsets_.size - 1); }
  int32_t width() const { return static_cast<int32_t>(width_); }
  int64_t size() const { return columns_.size; }
  int64_t start(int32_t row) const { return offsets_[row]; }
  int32_t column_at(int64_t position) const { return columns_[position]; }
  Span<int32_t> columns(int32_t row) const {
    return {columns_.data + offsets_[row], offsets_[row + 1] - offsets_[row]};
  }

 private:
  Span<int64_t> offsets_;
  Span<int32_t> columns_;
  int64_t width_;
};

class Matrix : public Pattern {
 public:
  Matrix(const Pattern& pattern, Span<float> values) : Pattern(pattern), values_(values) {
    require(values.size == size(), "a matrix has more or fewer values than indices");
  }

  Row row(int32_t index) const {
    const Span<int32_t> used = columns(index);
    return {used.data, values_.data + start(index), used.size};
  }

 private:
  Span<float> values_;
};

// Room for so many items spares a call on one text most of its allocations.
inline constexpr size_t kOneText = 240;

// Rows under construction, handed to NumPy without a copy.
struct NewRows {
  std::vector<int64_t> offsets{0};
  std::vector<int32_t> columns;
  std::vector<float> values;

  NewRows() { columns.reserve(kOneText), values.reserve(kOneText); }

  void add(int32_t column, float value) {
    columns.push_back(column);
    values.push_back(value);
  }
  void end_row() { offsets.push_back(static_cast<int64_t>(columns.size())); }

  Row row(int32_t index) const {
    const int64_t start = offsets[index];
    return {columns.data() + start, values.data() + start, offsets[index + 1] - start};
  }
};

}  // namespace metatd
