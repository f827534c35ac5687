// Spherical k-means with the clusters in SIMD lanes, and a limit on each cluster's size.
#include <cmath>
#include <numeric>

#include "solver.hpp"

namespace metatd {
namespace {

// Rows choose in order of how much they gain by their first choice; a full cluster turns them away.
void assign(const float* similarities, int64_t stride, int clusters, int32_t capacity,
            std::vector<int32_t>& choices) {
  const auto count = static_cast<int32_t>(choices.size());
  std::vector<std::pair<float, int32_t>> order(count);
  for (int32_t i = 0; i < count; ++i) {
    const float* own = similarities + i * stride;
    const float mean = std::accumulate(own, own + clusters, 0.0f) / static_cast<float>(clusters);
    order[i] = {mean - *std::max_element(own, own + clusters), i};
  }
  std::sort(order.begin(), order.end());
  std::vector<int32_t> sizes(clusters, 0);
  for (const auto& [gain, i] : order) {
    const float* own = similarities + i * stride;
    int best = -1;
    for (int c = 0; c < clusters; ++c) {
      if (sizes[c] == capacity) continue;
      if (best < 0 || own[c] > own[best] || (own[c] == own[best] && sizes[c] < sizes[best]))
        best = c;
    }
    ++sizes[choices[i] = best];
  }
}

}  // namespace

std::vector<int32_t> Solver::cluster(int clusters, int32_t capacity, int rounds, uint64_t seed,
                                     const StopFlag& stop) {
  const int32_t count = problem_.size();
  require(clusters > 0 && int64_t{clusters} * capacity >= count, "the clusters are too small");
  const int64_t blocks = blocks_for(clusters), stride = blocks * kLanes;
  std::vector<int32_t> choices(count);
  for (int32_t i = 0; i < count; ++i) choices[i] = i % clusters;
  Random(seed).shuffle(choices.data(), choices.size());
  duals_.resize(count * blocks);
  std::vector<float> squares(stride);
  for (int round = 0; round < rounds; ++round) {
    weights_.assign(problem_.feature_count() * blocks, Lanes{});
    float* const sums = reinterpret_cast<float*>(weights_.data());
    std::fill(squares.begin(), squares.end(), 0.0f);
    for (int32_t i = 0; i < count; ++i) {
      const Row row = problem_.row(i);
      float growth = 0;
      for (int64_t k = 0; k < row.size; ++k) {
        float& sum = sums[row.columns[k] * stride + choices[i]];
        growth += row.values[k] * (2 * sum + row.values[k]);
        sum += row.values[k];
      }
      squares[choices[i]] += growth;
    }
    float* const similarities = reinterpret_cast<float*>(duals_.data());
    for (int32_t i = 0; i < count; ++i) {
      if (i % 1024 == 0) stop.check();
      for (int64_t b = 0; b < blocks; ++b) {
        duals_[i * blocks + b] = dot(problem_.row(i), weights_.data() + b, blocks);
      }
      // A row is left out of its own centre. Sparse rows would otherwise never leave it.
      const float own_square = problem_.squared_norm(i);
      for (int c = 0; c < clusters; ++c) {
        float& similarity = similarities[i * stride + c];
        const float left_out = c == choices[i] ? 1.0f : 0.0f;
        const float square = squares[c] - left_out * (2 * similarity - own_square);
        similarity = (similarity - left_out * own_square) / std::sqrt(std::max(square, 1e-3f));
      }
    }
    assign(similarities, stride, clusters, capacity, choices);
  }
  return choices;
}

}  // namespace metatd
