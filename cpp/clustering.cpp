// Spherical k-means with a limit on each cluster's size.
#include <cmath>
#include <numeric>

#include "solver.hpp"

namespace metatd {
namespace {

constexpr int kRare = 12;  // Up to this many uses of a term are cheaper to take pair by pair.

// Rows choose in order of how much they gain by their first choice; a full cluster turns them away.
void assign(const float* similarities, int clusters, int32_t capacity,
            std::vector<int32_t>& choices) {
  const auto count = static_cast<int32_t>(choices.size());
  std::vector<std::pair<float, int32_t>> order(count);
  for (int32_t i = 0; i < count; ++i) {
    const float* own = similarities + int64_t{i} * clusters;
    const float mean = std::accumulate(own, own + clusters, 0.0f) / static_cast<float>(clusters);
    order[i] = {mean - *std::max_element(own, own + clusters), i};
  }
  std::sort(order.begin(), order.end());
  std::vector<int32_t> sizes(clusters, 0);
  for (const auto& [gain, i] : order) {
    const float* own = similarities + int64_t{i} * clusters;
    int best = -1;
    for (int c = 0; c < clusters; ++c) {
      if (sizes[c] == capacity) continue;
      if (best < 0 || own[c] > own[best] || (own[c] == own[best] && sizes[c] < sizes[best]))
        best = c;
    }
    ++sizes[choices[i] = best];
  }
}

struct Use {
  int32_t row;
  float value;
};

// The rows that use each term. Going term by term needs no table of terms by clusters.
struct Uses {
  std::vector<int64_t> offsets;
  std::vector<Use> uses;

  explicit Uses(const LocalProblem& problem) : offsets(problem.feature_count() + 1, 0) {
    for (int32_t i = 0; i < problem.size(); ++i) {
      for (int64_t k = 0; k < problem.row(i).size; ++k) ++offsets[problem.row(i).columns[k]];
    }
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    uses.resize(offsets.back());
    for (int32_t i = problem.size() - 1; i >= 0; --i) {
      const Row& row = problem.row(i);
      for (int64_t k = 0; k < row.size; ++k) uses[--offsets[row.columns[k]]] = {i, row.values[k]};
    }
  }
};

// Adds one term's part to each row's product with each cluster's sum, and to the sums' squares.
// `sums` is all zeros before and after.
void add_term(const Use* first, const Use* last, const std::vector<int32_t>& choices,
              std::vector<float>& sums, std::vector<float>& squares, float* products) {
  const size_t clusters = sums.size();
  for (const Use* use = first; use < last; ++use) {
    float& sum = sums[choices[use->row]];
    squares[choices[use->row]] += use->value * (2 * sum + use->value);
    sum += use->value;
  }
  for (const Use* use = first; use < last; ++use) {
    float* const own = products + use->row * clusters;
    const float value = use->value;
    if (last - first > kRare) {
      for (size_t c = 0; c < clusters; ++c) own[c] += value * sums[c];
    } else {
      for (const Use* other = first; other < last; ++other)
        own[choices[other->row]] += value * other->value;
    }
  }
  for (const Use* use = first; use < last; ++use) sums[choices[use->row]] = 0;
}

}  // namespace

std::vector<int32_t> Solver::cluster(int clusters, int32_t capacity, int rounds, uint64_t seed,
                                     const StopFlag& stop) {
  const int32_t count = problem_.size();
  require(clusters > 0 && int64_t{clusters} * capacity >= count, "the clusters are too small");
  std::vector<int32_t> choices(count);
  for (int32_t i = 0; i < count; ++i) choices[i] = i % clusters;
  Random(seed).shuffle(choices.data(), choices.size());
  const Uses terms(problem_);
  std::vector<float> sums(clusters, 0), squares, similarities;
  for (int round = 0; round < rounds; ++round) {
    squares.assign(clusters, 0);
    similarities.assign(int64_t{count} * clusters, 0);
    for (int32_t term = 0; term < problem_.feature_count(); ++term) {
      if (term % 1024 == 0) stop.check();
      add_term(terms.uses.data() + terms.offsets[term], terms.uses.data() + terms.offsets[term + 1],
               choices, sums, squares, similarities.data());
    }
    for (int32_t i = 0; i < count; ++i) {
      // A row is left out of its own centre. Sparse rows would otherwise never leave it.
      const float own_square = problem_.squared_norm(i);
      for (int c = 0; c < clusters; ++c) {
        float& similarity = similarities[int64_t{i} * clusters + c];
        const float left_out = c == choices[i] ? 1.0f : 0.0f;
        const float square = squares[c] - left_out * (2 * similarity - own_square);
        similarity = (similarity - left_out * own_square) / std::sqrt(std::max(square, 1e-3f));
      }
    }
    assign(similarities.data(), clusters, capacity, choices);
  }
  return choices;
}

}  // namespace metatd
