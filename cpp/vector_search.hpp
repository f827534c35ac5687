// Vectors of 8-bit numbers, each with a scale: adding them up, and comparing queries with them.
#pragma once

#include "sparse.hpp"

namespace metatd {

class VectorTable {
 public:
  // `codes` holds one vector after another.
  VectorTable(Span<int8_t> codes, Span<float> scales, int dimensions);

  // For each row, the weighted sum of the vectors that `slots` gives its features, at unit length.
  // A feature whose slot is outside the table adds nothing.
  std::vector<float> embed(const Matrix& rows, Span<int32_t> slots) const;

  // Each query's dot product with each vector that its row of `pairs` lists.
  std::vector<float> dots(Span<float> queries, const Pattern& pairs) const;

  // Each query's k vectors of highest dot product plus bonus, best first, with that sum. The
  // queries are rounded to 7 bits first. A bonus of minus infinity shuts a vector out.
  NewRows nearest(Span<float> queries, int k, Span<float> bonuses, const StopFlag& stop) const;

 private:
  const int8_t* vector(int64_t number) const { return codes_.data + number * dimensions_; }

  Span<int8_t> codes_;
  Span<float> scales_;
  int dimensions_;
};

}  // namespace metatd
