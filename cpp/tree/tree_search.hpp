// Top-down search. R-cut, S-cut and beam search are settings of the one walk.
#pragma once

#include "tree/classifiers.hpp"

namespace metatd {

// How the scores s along a path combine. None of them can rise as the path goes on.
enum class PathScore {
  hinge,    // The sum of -max(0, 1 - s)^3.
  product,  // The sum of log sigmoid(s).
  minimum,  // The least log sigmoid(s).
};

struct SearchSettings {
  PathScore path_score;
  int per_parent;  // The r of R-cut.
  int width;       // Inner nodes kept per level.
  int keep;        // Leaves kept in all.
  // An inner node is dropped if its path score lies further than this below the best so far. So a
  // clear case is settled by one or two nodes, and only a doubtful one needs the whole width.
  float margin;
  // Optional, by edge: the least score that passes. When `chained`, the least log of the product
  // of the edge's probability and that of the edge before it.
  Span<float> thresholds;
  bool chained;
  Span<uint8_t> open;     // Optional, by node: whether the search may enter it.
  const Pattern* wanted;  // Optional, by document: leaves to reach whatever their scores.
  bool with_paths;
};

struct SearchResult {
  NewRows leaves;              // By document, best first, with path scores.
  NewRows paths;               // By leaf found: its edges from the root, with their scores.
  std::vector<int32_t> ranks;  // By step of a path: how many siblings scored higher.
  std::vector<float> gaps;     // By step of a path: its lead over the best other sibling.
};

SearchResult search(const Classifiers& classifiers, const Matrix& matrix, Span<int32_t> documents,
                    const SearchSettings& settings, const StopFlag& stop);

}  // namespace metatd
