#include "core/reductions.hpp"

#include <cmath>
#include <numeric>

#include "core/highest.hpp"

namespace metatd {
namespace {

float reduce_one(const float* first, const float* last, Reduction how) {
  if (first == last) return 0;
  if (how == Reduction::sum) return std::accumulate(first, last, 0.0f);
  if (how == Reduction::first) return *first;
  return *(how == Reduction::maximum ? std::max_element(first, last)
                                     : std::min_element(first, last));
}

}  // namespace

std::vector<float> reduce_rows(Span<int64_t> offsets, Span<float> values, int64_t layers,
                               Reduction how) {
  require(layers > 0 && values.size % layers == 0, "ragged layers");
  check_offsets(offsets, values.size / layers);
  std::vector<float> result;
  result.reserve(layers * (offsets.size - 1));
  for (int64_t layer = 0; layer < layers; ++layer) {
    const float* own = values.data + layer * (values.size / layers);
    for (int64_t r = 0; r + 1 < offsets.size; ++r) {
      result.push_back(reduce_one(own + offsets[r], own + offsets[r + 1], how));
    }
  }
  return result;
}

std::vector<float> against_best(Span<int64_t> offsets, Span<float> values) {
  const std::vector<float> best = reduce_rows(offsets, values, 1, Reduction::maximum);
  std::vector<float> shares(values.size);
  for (size_t r = 0; r < best.size(); ++r) {
    const float divisor = std::max(best[r], 1e-6f);
    for (int64_t k = offsets[r]; k < offsets[r + 1]; ++k) shares[k] = values[k] / divisor;
  }
  return shares;
}

std::vector<int64_t> descending_order(Span<int64_t> offsets, Span<float> values) {
  check_offsets(offsets, values.size);
  std::vector<int64_t> order;
  order.reserve(values.size);
  std::vector<Scored> row;
  for (int64_t r = 0; r + 1 < offsets.size; ++r) {
    require(offsets[r + 1] - offsets[r] <= INT32_MAX, "a row is too long");
    row.clear();
    for (int64_t k = offsets[r]; k < offsets[r + 1]; ++k) {
      row.push_back({std::isnan(values[k]) ? -INFINITY : values[k], int32_t(k - offsets[r])});
    }
    keep_highest(row, row.size());
    for (const Scored& entry : row) order.push_back(offsets[r] + entry.index);
  }
  return order;
}

std::vector<double> probabilities(Span<int64_t> offsets, Span<float> outputs, bool exclusive) {
  check_offsets(offsets, outputs.size);
  std::vector<double> odds(outputs.size);
  for (int64_t r = 0; r + 1 < offsets.size; ++r) {
    double all = 0;
    for (int64_t k = offsets[r]; k < offsets[r + 1]; ++k) {
      all += odds[k] = std::exp(double{outputs[k] > -80 ? std::min(outputs[k], 80.0f) : -80});
    }
    for (int64_t k = offsets[r]; k < offsets[r + 1]; ++k)
      odds[k] /= 1 + (exclusive ? all : odds[k]);
  }
  return odds;
}

std::vector<uint8_t> rows_with(Span<int64_t> offsets, Span<uint8_t> text, Span<uint8_t> wanted,
                               Span<uint8_t> open) {
  check_offsets(offsets, text.size);
  require(open.size + 1 == offsets.size && !wanted.empty(), "each row must be open or shut");
  std::vector<uint8_t> found(open.size, 0);
  const uint8_t first = wanted[0], last = wanted[wanted.size - 1];
  for (int64_t row = 0; row < open.size; ++row) {
    if (!open[row]) continue;
    const uint8_t* start = text.data + offsets[row];
    const int64_t places = offsets[row + 1] - offsets[row] - wanted.size + 1;
    uint8_t possible = 0;  // Most rows fail this test, which has no branch and so runs on vectors.
    for (int64_t at = 0; at < places; ++at) {
      possible |= (start[at] == first) & (start[at + wanted.size - 1] == last);
    }
    const uint8_t* end = text.data + offsets[row + 1];
    found[row] = possible && std::search(start, end, wanted.begin(), wanted.end()) != end;
  }
  return found;
}

}  // namespace metatd
