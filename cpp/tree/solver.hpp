// Linear SVMs for the children of one parent. One Solver serves one thread and reuses its memory.
#pragma once

#include "core/lanes.hpp"
#include "core/large_vector.hpp"
#include "tree/local_problem.hpp"

namespace metatd {

struct SolverSettings {
  float cost;
  bool squared_hinge;
  float bias;       // The value of a constant feature; 0 for no intercept.
  float tolerance;  // On the largest violation of the optimality conditions.
  int max_passes;
  float prune;  // Smaller weights are dropped from the result.
  uint64_t seed;
  // For a rough fit: a document under none of a block's children is left alone from the next pass
  // on, if all its duals are below this. Most are, among many siblings.
  float rest_below;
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

 private:
  LocalProblem problem_;
  LargeVector<Lanes> weights_, duals_;
};

// Appends the first `lanes` weights of a block that survive pruning.
inline void keep_weights(const Lanes& block, int lanes, int32_t feature, int first_slot,
                         float prune, std::vector<uint64_t>& kept) {
  Lanes sizes;
  for (int v = 0; v < kVectors; ++v) sizes.part[v] = -magnitude(block.part[v]);
  uint32_t survivors = ~at_least(reinterpret_cast<const float*>(&sizes), -prune);
  for (survivors &= (1u << lanes) - 1; survivors; survivors &= survivors - 1) {
    const int lane = __builtin_ctz(survivors);
    kept.push_back(pack_weight(feature, first_slot + lane, block[lane]));
  }
}

}  // namespace metatd
