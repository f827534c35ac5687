// Small reductions over rows. In NumPy each would take several calls, which one text cannot afford.
#pragma once

#include "sparse.hpp"

namespace metatd {

enum class Reduction { sum, maximum, minimum, first };

// `values` holds one or more layers, each with a value per entry. An empty row gives 0.
std::vector<float> reduce_rows(Span<int64_t> offsets, Span<float> values, int64_t layers,
                               Reduction how);

// Each value divided by the largest of its row.
std::vector<float> against_best(Span<int64_t> offsets, Span<float> values);

// By row of `text`, which `offsets` divides: whether it is `open` and has `wanted` in it.
std::vector<uint8_t> rows_with(Span<int64_t> offsets, Span<uint8_t> text, Span<uint8_t> wanted,
                               Span<uint8_t> open);

struct Ballot {
  const Matrix& near;     // By document: its neighbours with their similarities, best first.
  const Pattern& labels;  // By neighbour.
  int power;              // A vote weighs (similarity / the best similarity) ^ power.
};

// By document, the votes for each class that has any.
NewRows tally_votes(const Ballot& ballot);

// Five layers with a value per candidate: its votes, the shares of all votes that go to it, to
// its siblings and to its children, and the similarity of its nearest voter.
std::vector<float> read_votes(const Ballot& ballot, Span<int32_t> families,
                              const Pattern& candidates);

}  // namespace metatd
