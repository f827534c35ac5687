// Linear SVMs for the children of one parent. One Solver serves one thread and reuses its memory.
#pragma once

#include "lanes.hpp"
#include "local_problem.hpp"

namespace metatd {

struct SolverSettings {
  float cost;
  bool squared_hinge;
  float bias;       // The value of a constant feature; 0 for no intercept.
  float tolerance;  // On the largest violation of the optimality conditions.
  int max_passes;
  float prune;  // Smaller weights are dropped from the result.
  uint64_t seed;
};

struct Solution {
  std::vector<uint64_t> weights;  // See pack_weight. Ordered by panel.
  std::vector<int64_t> panel_offsets{0};
  std::vector<float> intercepts;
  bool converged = false;
};

class Solver {
 public:
  void select(const Matrix& matrix, Span<int32_t> rows, Span<int32_t> documents) {
    problem_.select(matrix, rows, documents);
  }

  void weigh(Span<float> weights) { problem_.weigh(weights); }

  // One binary SVM for each of up to kLanes children, whose slots start at `first_slot`.
  // Row c of `members` lists the documents under node c.
  Solution fit_binary(const Pattern& members, Span<int32_t> children, int first_slot,
                      const SolverSettings& settings, const StopFlag& stop);

  // One Crammer-Singer SVM over all the children. A document under several counts for the first.
  Solution fit_multiclass(const Pattern& members, Span<int32_t> children,
                          const SolverSettings& settings, const StopFlag& stop);

  // Puts each row into one of `clusters` groups of at most `capacity` similar rows.
  std::vector<int32_t> cluster(int clusters, int32_t capacity, int rounds, uint64_t seed,
                               const StopFlag& stop);

 private:
  LocalProblem problem_;
  std::vector<Lanes> weights_, duals_;
};

// The dot product of a row with every lane of weights that lie `stride` blocks apart.
inline Lanes dot(const Row& row, const Lanes* weights, int64_t stride = 1) {
  Lanes sums[4] = {};  // Four chains hide the latency of each multiply-add.
  int64_t k = 0;
  for (; k + 4 <= row.size; k += 4) {
    for (int j = 0; j < 4; ++j) {
      sums[j].add_scaled(weights[row.columns[k + j] * stride], row.values[k + j]);
    }
  }
  for (; k < row.size; ++k) sums[0].add_scaled(weights[row.columns[k] * stride], row.values[k]);
  for (int v = 0; v < kVectors; ++v) {
    sums[0].part[v] = (sums[0].part[v] + sums[1].part[v]) + (sums[2].part[v] + sums[3].part[v]);
  }
  return sums[0];
}

// Appends the first `lanes` weights of a block that survive pruning.
inline void keep_weights(const Lanes& block, int lanes, int32_t feature, int first_slot,
                         float prune, std::vector<uint64_t>& kept) {
  Vector top = magnitude(block.part[0]);
  for (int v = 1; v < kVectors; ++v) top = larger(top, magnitude(block.part[v]));
  if (!(largest(top) > prune)) return;
  uint32_t survivors = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    survivors |= static_cast<uint32_t>(std::max(block[lane], -block[lane]) > prune) << lane;
  }
  for (survivors &= (1u << lanes) - 1; survivors; survivors &= survivors - 1) {
    const int lane = __builtin_ctz(survivors);
    kept.push_back(pack_weight(feature, first_slot + lane, block[lane]));
  }
}

}  // namespace metatd
