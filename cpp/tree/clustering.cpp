#include "tree/clustering.hpp"

#include <cmath>
#include <numeric>

namespace metatd {

Clustering::Clustering(const Matrix& matrix, Span<int32_t> rows, int clusters, int32_t capacity,
                       uint64_t seed)
    : clusters_(clusters), capacity_(capacity), choices_(rows.size), wishes_(rows.size, Wish{}) {
  require(clusters > 0 && int64_t{clusters} * capacity >= rows.size, "the clusters are too small");
  problem_.select(matrix, rows, rows);
  for (int32_t i = 0; i < rows.size; ++i) choices_[i] = i % clusters;
  Random(seed).shuffle(choices_.data(), choices_.size());
  offsets_.assign(problem_.feature_count() + 1, 0);
  terms_.resize(problem_.feature_count());
  for (int32_t i = 0; i < rows.size; ++i) {
    for (int64_t k = 0; k < problem_.row(i).size; ++k) ++offsets_[problem_.row(i).columns[k]];
  }
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
  uses_.resize(offsets_.back());
  for (int32_t i = problem_.size() - 1; i >= 0; --i) {
    const Row& row = problem_.row(i);
    for (int64_t k = 0; k < row.size; ++k) uses_[--offsets_[row.columns[k]]] = {i, row.values[k]};
  }
  add_up();
}

void Clustering::add_up() {
  constexpr int kFullFrom = 3;  // A term of one cluster in so many has a sum for each.
  squares_.assign(clusters_, 0);
  few_.clear(), full_.clear();
  std::vector<float> sums(clusters_, 0);
  for (size_t term = 0; term < terms_.size(); ++term) {
    const size_t start = few_.size();
    for (int64_t u = offsets_[term]; u < offsets_[term + 1]; ++u) {
      const int32_t cluster = choices_[uses_[u].place];
      if (sums[cluster] == 0) few_.push_back({cluster, 0});
      sums[cluster] += uses_[u].value;
    }
    const auto count = static_cast<int32_t>(few_.size() - start);
    const bool is_full = count * kFullFrom > clusters_;
    terms_[term] = is_full ? Term{full_.size(), -1} : Term{start, count};
    if (is_full) full_.insert(full_.end(), sums.begin(), sums.end());
    for (size_t k = start; k < few_.size(); ++k) {
      few_[k].value = std::exchange(sums[few_[k].place], 0.0f);
      squares_[few_[k].place] += few_[k].value * few_[k].value;
    }
    if (is_full) few_.resize(start);
  }
}

// A row is left out of its own centre. Sparse rows would otherwise never leave it.
void Clustering::cosines_of(int32_t i, float* __restrict cosines) const {
  const Row& row = problem_.row(i);
  const int clusters = clusters_, own = choices_[i];
  std::fill_n(cosines, clusters, 0.0f);
  for (int64_t k = 0; k < row.size; ++k) {
    const Term& term = terms_[row.columns[k]];
    if (term.count > 0) __builtin_prefetch(&few_[term.start]);
  }
  for (int64_t k = 0; k < row.size; ++k) {
    const Term term = terms_[row.columns[k]];
    const float value = row.values[k];
    if (term.count < 0) {
      for (int c = 0; c < clusters; ++c) cosines[c] += value * full_[term.start + c];
    }
    for (int32_t u = 0; u < term.count; ++u) {
      cosines[few_[term.start + u].place] += value * few_[term.start + u].value;
    }
  }
  const auto length = [](float square) { return std::sqrt(std::max(square, 1e-3f)); };
  const float square = problem_.squared_norm(i), product = cosines[own];
  for (int c = 0; c < clusters; ++c) cosines[c] /= length(squares_[c]);
  cosines[own] = (product - square) / length(squares_[own] - 2 * product + square);
}

void Clustering::compare(int32_t first, int32_t end, const StopFlag& stop) {
  require(first >= 0 && end <= problem_.size(), "no such rows");
  std::vector<float> cosines(clusters_);
  for (int32_t i = first; i < end; ++i) {
    stop.check();
    cosines_of(i, cosines.data());
    const float mean = std::accumulate(cosines.begin(), cosines.end(), 0.0f) / clusters_;
    for (int rank = 0; rank < kFavourites; ++rank) {
      const auto best = std::max_element(cosines.begin(), cosines.end());
      if (rank == 0) wishes_[i].gain = *best > mean ? *best - mean : 0.0f;
      wishes_[i].favourites[rank] = *best > 0 ? static_cast<int32_t>(best - cosines.begin()) : -1;
      *best = -INFINITY;
    }
  }
}

// Rows choose in order of how much they gain. A full cluster turns them away.
void Clustering::reassign(const StopFlag& stop) {
  std::vector<std::pair<float, int32_t>> order;
  for (int32_t i = 0; i < problem_.size(); ++i) order.emplace_back(-wishes_[i].gain, i);
  std::sort(order.begin(), order.end());
  std::vector<int32_t> sizes(clusters_, 0);
  std::vector<float> cosines(clusters_);
  for (const auto& [loss, i] : order) {
    int best = -1;
    for (int32_t c : wishes_[i].favourites)
      best = best < 0 && c >= 0 && sizes[c] < capacity_ ? c : best;
    if (best < 0) {
      stop.check();
      cosines_of(i, cosines.data());
      for (int c = 0; c < clusters_; ++c) {
        if (sizes[c] == capacity_) continue;
        if (best < 0 || cosines[c] > cosines[best] ||
            (cosines[c] == cosines[best] && sizes[c] < sizes[best]))
          best = c;
      }
    }
    ++sizes[choices_[i] = best];
  }
  add_up();
}

}  // namespace metatd
