// One linear classifier per edge of a tree, and the scoring of documents against them.
#pragma once

#include "tree/local_problem.hpp"

namespace metatd {

// The weights of up to kPanelWidth siblings lie in one run for each feature, so that one look-up
// serves them all. A run's key holds its feature above its length. A length of 0 means that it has
// a weight for every sibling; any other run has a slot for each weight, to say whose it is.
struct Panels {
  std::vector<int64_t> offsets{0};  // By panel, in `keys`.
  std::vector<uint32_t> keys;
  std::vector<uint16_t> weights;  // The upper half of each float.
  std::vector<uint8_t> slots;
};

// Zeros after the last weight and the last slot, so that both can be read a block at a time.
inline constexpr int kPanelPadding = 32;

// From single weights, whose keys hold a feature above a slot. `offsets` divides them into panels.
// Within one feature the slots must ascend.
Panels pack_panels(Span<int32_t> widths, Span<int64_t> offsets, Span<uint32_t> keys,
                   Span<uint16_t> weights, const StopFlag& stop);

// Where a run starts within its panel.
struct Cursor {
  uint32_t weight, slot;
};

struct Panel {
  Span<uint32_t> keys;
  const uint16_t* weights;  // It has either these or `codes`.
  const int8_t* codes;
  const uint8_t* slots;
  const Cursor* marks;     // Of every eighth run.
  const uint32_t* fences;  // The last key of every sixteen.
  int64_t first_edge;
  int width;
};

class Classifiers {
 public:
  // Row p of `tree` lists the children of node p, whose numbers all exceed p. `codes` are weights
  // of 8 bits, in the same layout. Either they or `weights` are empty.
  Classifiers(const Pattern& tree, Span<int64_t> panel_offsets, Span<uint32_t> keys,
              Span<uint16_t> weights, Span<int8_t> codes, Span<uint8_t> slots, Span<float> scales,
              Span<float> intercepts, int64_t feature_count);

  const Pattern& tree() const { return tree_; }
  int32_t feature_count() const { return static_cast<int32_t>(feature_count_); }
  int panel_count(int32_t node) const { return first_panel_[node + 1] - first_panel_[node]; }
  const Panel& panel(int32_t node, int index) const { return panels_[first_panel_[node] + index]; }
  // What the `next` parent will read first, and where to find that for the one `after`.
  void prefetch(int32_t next, int32_t after) const {
    const Panel& first = panel(next, 0);
    __builtin_prefetch(first.fences);
    __builtin_prefetch(&scales_[first.first_edge]);
    __builtin_prefetch(&intercepts_[first.first_edge]);
    __builtin_prefetch(tree_.columns(next).data);
    __builtin_prefetch(&panel(after, 0));
  }
  float finish(int64_t edge, float dot) const { return dot * scales_[edge] + intercepts_[edge]; }

  // The first edge into a node, and the node that it comes from; -1 for the root.
  int32_t home_edge(int32_t node) const { return home_edges_[node]; }
  int32_t home(int32_t node) const { return homes_[node]; }
  bool shares_nodes() const { return shares_nodes_; }  // Whether any has several parents.
  int32_t leaves_among_children(int32_t node) const { return leaf_children_[node]; }

  // The weights as `codes`, and for each edge what a unit of its codes stands for. That is
  // `least_step`, unless its largest weight needs more.
  std::pair<std::vector<int8_t>, std::vector<float>> quantised(float least_step) const;

 private:
  Pattern tree_;
  Span<uint16_t> weights_;
  Span<float> scales_, intercepts_;
  int64_t feature_count_;
  std::vector<Panel> panels_;
  std::vector<Cursor> marks_;
  std::vector<uint32_t> fences_;
  std::vector<int32_t> first_panel_, home_edges_, homes_, leaf_children_;
  bool shares_nodes_ = false;
};

// One thread's scratch space. Scores do not depend on which other documents are in the call.
class PanelScorer {
 public:
  explicit PanelScorer(const Classifiers& classifiers) : classifiers_(classifiers) {}

  const Classifiers& classifiers() const { return classifiers_; }

  // Writes the panel's scores for the i-th document at scores + i * stride. Unless `finished`,
  // they are the bare dot products.
  void score(const Panel& panel, const Matrix& matrix, Span<int32_t> documents, float* scores,
             int64_t stride, bool finished = true);

 private:
  struct Hit {
    uint32_t run;
    float value;
  };
  struct Found {
    Cursor start;
    uint32_t length;
    float value;
  };
  // For 32 features: which have a run, and the first of those runs. All of these fit the cache.
  struct Present {
    uint32_t bits, first_run;
  };

  void fill_table(const Panel& panel);
  int64_t find_in_table(const Row& row);
  int64_t find_by_bisection(const Panel& panel, const Row& row);
  template <class Weight>
  void add_up(const Panel& panel, const Weight* all_weights, int64_t count, float* dots);

  const Classifiers& classifiers_;
  std::vector<Present> table_;
  std::vector<Cursor> starts_;  // By run of the panel in the table.
  std::vector<Hit> hits_;
  std::vector<Found> found_, full_;
  std::vector<float> products_;
  std::vector<uint8_t> slots_;
};

}  // namespace metatd
