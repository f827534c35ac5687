// One linear classifier per edge of a tree, and the scoring of documents against them.
#pragma once

#include "local_problem.hpp"

namespace metatd {

// The weights of up to kPanelWidth siblings, ordered by feature so that one look-up serves all.
struct Panel {
  Span<uint32_t> keys;
  const uint16_t* weights;  // The upper half of each float.
  int64_t first_edge;
  int width;
};

class Classifiers {
 public:
  // Row p of `tree` lists the children of node p, whose numbers all exceed p.
  Classifiers(const Pattern& tree, Span<int64_t> panel_offsets, Span<uint32_t> keys,
              Span<uint16_t> weights, Span<float> scales, Span<float> intercepts,
              int64_t feature_count);

  const Pattern& tree() const { return tree_; }
  int32_t feature_count() const { return static_cast<int32_t>(feature_count_); }
  int panel_count(int32_t node) const { return first_panel_[node + 1] - first_panel_[node]; }
  Panel panel(int32_t node, int index) const;
  float finish(int64_t edge, float dot) const { return dot * scales_[edge] + intercepts_[edge]; }

  // The first edge into a node, and the node that it comes from; -1 for the root.
  int32_t home_edge(int32_t node) const { return home_edges_[node]; }
  int32_t home(int32_t node) const { return homes_[node]; }

 private:
  Pattern tree_;
  Span<int64_t> panel_offsets_;
  Span<uint32_t> keys_;
  Span<uint16_t> weights_;
  Span<float> scales_, intercepts_;
  int64_t feature_count_;
  std::vector<int32_t> first_panel_, home_edges_, homes_;
};

// One thread's scratch space. Scores do not depend on which other documents are in the call.
class PanelScorer {
 public:
  explicit PanelScorer(const Classifiers& classifiers) : classifiers_(classifiers) {}

  const Classifiers& classifiers() const { return classifiers_; }

  // Writes the panel's scores for the i-th document at scores + i * stride.
  void score(const Panel& panel, const Matrix& matrix, Span<int32_t> documents, float* scores,
             int64_t stride);

 private:
  struct Hit {
    uint32_t position;
    float value;
  };

  int64_t find_in_table(const Row& row);
  int64_t find_by_bisection(const Panel& panel, const Row& row);

  const Classifiers& classifiers_;
  std::vector<uint32_t> positions_;  // By feature: 1 + where its weights start in the panel, or 0.
  std::vector<Hit> hits_;
};

}  // namespace metatd
