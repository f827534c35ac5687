// Vectors of 8-bit numbers, each with a scale: adding them up, and comparing queries with them.
#pragma once

#include "core/sparse.hpp"

namespace metatd {

class VectorTable {
 public:
  // `codes` holds one vector after another.
  VectorTable(Span<int8_t> codes, Span<float> scales, int dimensions);

  int32_t size() const { return static_cast<int32_t>(scales_.size); }
  int dimensions() const { return dimensions_; }
  float dot(const float* query, int32_t number) const;

  // Each query's dot product with each vector that its row of `pairs` lists.
  std::vector<float> dots(Span<float> queries, const Pattern& pairs) const;

  // Each query's k vectors of highest dot product plus bonus, best first, with that sum. The
  // queries are rounded to 7 bits first. A bonus of minus infinity shuts a vector out.
  NewRows nearest(Span<float> queries, int k, Span<float> bonuses, const StopFlag& stop) const;

  // As `nearest`, among only the vectors in the `members` of each query's `groups`.
  NewRows nearest_in(Span<float> queries, const NewRows& groups, const Pattern& members, int k,
                     Span<float> bonuses) const;

 private:
  const int8_t* vector(int64_t number) const { return codes_.data + number * dimensions_; }

  Span<int8_t> codes_;
  Span<float> scales_;
  int dimensions_;
};

// Vectors of 4-bit numbers. Their rounding errors cancel in a sum. A byte has a dimension of the
// vector's first half in its low bits, and one of its second half in its high bits.
class TermVectors {
 public:
  TermVectors(Span<int8_t> codes, Span<float> scales, int dimensions, Span<int32_t> slots);

  int dimensions() const { return dimensions_; }

  // For each row, the weighted sum of the vectors that `slots` gives its features, at unit length.
  // A feature whose slot is outside the table adds nothing.
  std::vector<float> embed(const Matrix& rows) const;

 private:
  Span<int8_t> codes_;
  Span<float> scales_;
  int dimensions_;
  Span<int32_t> slots_;
};

}  // namespace metatd
