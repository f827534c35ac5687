// Sparse look-ups: the best items for a query, and how a query overlaps given items.
#pragma once

#include "sparse.hpp"

namespace metatd {

// For each query, its k items of highest dot product, best first. Row f of `postings` lists the
// items that have feature f. Only items flagged in `open` count, unless it is empty.
NewRows top_k(const Matrix& queries, const Matrix& postings, int k, Span<uint8_t> open,
              const StopFlag& stop);

// By feature, the places in `rows` of the `longest` rows that weigh it most, ascending.
NewRows postings(const Matrix& matrix, Span<int32_t> rows, int64_t longest, const StopFlag& stop);

// Each row's k largest entries, in their old order.
NewRows largest_entries(const Matrix& matrix, int64_t k);

// Row r is the sum of the matrix's rows that row r of `groups` lists, at unit length, cut to its
// `keep` largest entries.
NewRows centroids(const Matrix& matrix, const Pattern& groups, int64_t keep, const StopFlag& stop);

// Of the features in one group that a query and an item share.
struct Overlap {
  float dot;
  float item_mass;   // The sum of the item's squared values.
  float query_mass;  // The sum of the query's.
  float place;       // Where the one with the largest product stands in the query's row, from 1.
};

// An Overlap per group for each query and each item that its row of `pairs` lists.
std::vector<float> overlaps(const Matrix& queries, const Pattern& pairs, const Matrix& items,
                            Span<uint8_t> feature_groups, int groups, const StopFlag& stop);

}  // namespace metatd
