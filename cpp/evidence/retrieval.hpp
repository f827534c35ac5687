// Sparse look-ups: the best items for a query, and how a query overlaps given items.
#pragma once

#include "core/places.hpp"
#include "evidence/packed_rows.hpp"

namespace metatd {

struct Lookup {
  const PackedRows& postings;  // Row f lists the items that have feature f.
  int count;
  // A product below this share of the query's largest is mostly left out. Unless it is 0, each row
  // of the postings must start with its heaviest items.
  float slight;
  Span<uint8_t> open;  // Only the items flagged here count, unless it is empty.
};

// For each query, the items of highest dot product, best first.
NewRows top_k(const Matrix& queries, const Lookup& lookup, const StopFlag& stop);

// By feature, the places in `rows` of the `longest` rows that weigh it most, roughly in order.
// A row leaves out its entries below the `slight` share of its largest.
NewRows postings(const Matrix& matrix, Span<int32_t> rows, int64_t longest, float slight,
                 const StopFlag& stop);

// The entries of PackedRows, and their step. A value takes `bits` bits, where there is room.
std::pair<std::vector<int32_t>, float> pack_rows(const Matrix& matrix, int bits);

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
  float largest;     // That product.
};

// Compares one query with one item after another.
class Overlaps {
 public:
  Overlaps(const PackedRows& items, Span<uint8_t> feature_groups, int groups);

  void start(const Row& query);
  void prefetch(int32_t item) const;
  // One for each group, and then their sum.
  // Unless `kInFull`, they have only `dot` and `query_mass`.
  template <bool kInFull>
  const std::vector<Overlap>& with(int32_t item);
  int64_t terms_in(int group) const;

 private:
  const PackedRows& items_;
  Span<uint8_t> feature_groups_;
  // The query's entries by the low bits of their features. One that is 0 stands for none.
  struct Term {
    int32_t feature, next;  // The next with the same low bits.
    float value;
    int32_t group;
  };
  std::vector<int32_t> table_;
  std::vector<Term> terms_{Term{}};
  std::vector<int32_t> likely_;
  std::vector<Overlap> sums_;
};

}  // namespace metatd
