#include "tree/local_problem.hpp"

#include <numeric>

namespace metatd {
namespace {

// With this many entries per feature nearly every feature is in use, and a copy only costs memory.
constexpr int64_t kDenseUse = 8;

float sum_of_squares(const Row& row) {
  float sums[4] = {};
  int64_t k = 0;
  for (; k + 4 <= row.size; k += 4) {
    for (int j = 0; j < 4; ++j) sums[j] += row.values[k + j] * row.values[k + j];
  }
  for (; k < row.size; ++k) sums[0] += row.values[k] * row.values[k];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

}  // namespace

void LocalProblem::select(const Matrix& matrix, Span<int32_t> rows, Span<int32_t> documents) {
  require(matrix.width() <= kMaxFeatures, "too many features");
  check_indices(rows, matrix.height());
  require(rows.size == documents.size, "each row needs one document");
  require(std::is_sorted(documents.begin(), documents.end()), "documents must ascend");
  documents_.assign(documents.begin(), documents.end());
  rows_.clear();
  weights_.clear();
  squared_norms_.clear();
  int64_t entries = 0;
  for (int32_t row : rows) {
    rows_.push_back(matrix.row(row));
    squared_norms_.push_back(sum_of_squares(rows_.back()));
    entries += rows_.back().size;
  }
  if (entries < kDenseUse * matrix.width()) return renumber_features(matrix.width(), entries);
  features_.resize(matrix.width());
  std::iota(features_.begin(), features_.end(), 0);
}

void LocalProblem::weigh(Span<float> weights) {
  require(weights.size == size(), "each row needs one weight");
  const auto usable = [](float weight) { return weight > 0 && weight < 1e20f; };
  require(std::all_of(weights.begin(), weights.end(), usable), "a weight is out of range");
  weights_.assign(weights.begin(), weights.end());
}

// A feature's local number is its rank in a bitmap, which fits the cache where a table would not.
void LocalProblem::renumber_features(int32_t width, int64_t entries) {
  used_.assign(width / 64 + 1, 0);
  used_before_.resize(used_.size());
  for (const Row& row : rows_) {
    for (int64_t k = 0; k < row.size; ++k) {
      used_[row.columns[k] >> 6] |= uint64_t{1} << (row.columns[k] & 63);
    }
  }
  features_.clear();
  for (size_t word = 0; word < used_.size(); ++word) {
    used_before_[word] = feature_count();
    for (uint64_t bits = used_[word]; bits; bits &= bits - 1) {
      features_.push_back(static_cast<int32_t>(word * 64) + __builtin_ctzll(bits));
    }
  }
  columns_.resize(entries);
  int32_t* local = columns_.data();
  for (Row& row : rows_) {
    for (int64_t k = 0; k < row.size; ++k) {
      const int32_t word = row.columns[k] >> 6;
      const uint64_t lower_bits = (uint64_t{1} << (row.columns[k] & 63)) - 1;
      local[k] = used_before_[word] + __builtin_popcountll(used_[word] & lower_bits);
    }
    row.columns = local;
    local += row.size;
  }
}

}  // namespace metatd
