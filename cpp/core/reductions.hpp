// Small reductions over rows. In NumPy each would take several calls, which one text cannot afford.
#pragma once

#include "core/sparse.hpp"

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

// The entries' positions with each row's largest value first. Ties keep their order.
std::vector<int64_t> descending_order(Span<int64_t> offsets, Span<float> values);

// From log-odds. If `exclusive`, a row's entries compete with each other and with "none of them".
std::vector<double> probabilities(Span<int64_t> offsets, Span<float> outputs, bool exclusive);

}  // namespace metatd
