// A batch goes down the tree one level at a time, with the work sorted by node, so that each
// node's weights are fetched once for all the documents that reach it.
#include "tree/tree_search.hpp"

#include <cmath>
#include <numeric>
#include <tuple>

#include "core/lanes.hpp"

namespace metatd {
namespace {

constexpr int64_t kScoreBuffer = 1 << 20;  // Floats; bounds memory under very wide parents.
constexpr float kScoreLimit = 1e6f;        // Keeps path scores finite, and so sortable.
constexpr float kClosed = -2 * kScoreLimit;

struct Step {
  float path_score, score, gap;
  int32_t node, edge, rank;
  int32_t previous;  // The step before, in the trail; -1 at the root.
};

bool better(const Step& a, const Step& b) {
  return std::tie(a.path_score, a.score, b.edge) > std::tie(b.path_score, b.score, a.edge);
}

float log_sigmoid(float s) { return std::min(s, 0.0f) - std::log1p(std::exp(-std::abs(s))); }

// The best steps offered so far, one per node.
class Shortlist {
 public:
  float floor() const { return floor_; }
  const std::vector<Step>& steps() const { return steps_; }

  void offer(const Step& step, size_t capacity, bool may_repeat) {
    if (steps_.size() == capacity && !better(step, steps_.back())) return;
    if (steps_.empty()) steps_.reserve(std::min<size_t>(capacity, 32));
    const auto same = [&](const Step& other) { return other.node == step.node; };
    auto slot = may_repeat ? std::find_if(steps_.begin(), steps_.end(), same) : steps_.end();
    if (slot != steps_.end()) {
      if (!better(step, *slot)) return;
    } else {
      if (steps_.size() < capacity) steps_.push_back(step);
      slot = steps_.end() - 1;
    }
    for (; slot != steps_.begin() && better(step, slot[-1]); --slot) *slot = slot[-1];
    *slot = step;
    if (steps_.size() == capacity) floor_ = steps_.back().path_score;
  }

  void clear() {
    steps_.clear();
    floor_ = -INFINITY;
  }

 private:
  std::vector<Step> steps_;
  float floor_ = -INFINITY;
};

struct Walk {
  Shortlist inner, leaves;
  float best = -INFINITY;  // The path score of any leaf so far, or of a node on this level.
  std::vector<int32_t> wanted_edges;  // Ascending.
  std::vector<Step> wanted_inner, wanted_leaves;
};

struct Visit {
  int32_t node, walk, step;
};

// The scores of one parent's children for one document, to be taken best first.
class Siblings {
 public:
  // It limits the scores in place, and gives a child that is not `open` the lowest.
  void assign(float* scores, Span<int32_t> children, Span<uint8_t> open) {
    scores_ = scores;
    count_ = static_cast<int>(children.size);
    for (int c = 0; c < count_; ++c) {
      scores[c] = scores[c] > -kScoreLimit ? std::min(scores[c], kScoreLimit) : -kScoreLimit;
    }
    for (int c = 0; c < count_ && !open.empty(); ++c) {
      if (!open[children[c]]) scores[c] = kClosed;
    }
    const int blocks = blocks_for(count_);
    top_blocks_ = blocks_for(blocks);
    if (static_cast<int>(left_.size()) < blocks * kLanes) {
      left_.resize(blocks * kLanes);
      tops_.resize(top_blocks_ * kLanes);
    }
    std::fill_n(&left_[(blocks - 1) * kLanes], kLanes, kClosed);
    std::copy_n(scores, count_, left_.begin());
    std::fill_n(&tops_[(top_blocks_ - 1) * kLanes], kLanes, kClosed);
    for (int block = 0; block < blocks; ++block) tops_[block] = highest(&left_[block * kLanes], 1);
    first_ = take(best_ = highest(tops_.data(), top_blocks_));
    second_ = highest(tops_.data(), top_blocks_);
  }

  // The child of that rank, or -1 if no more are open. Ranks must be asked for in turn.
  int ranked(int rank) {
    const float score = rank == 0 ? best_ : highest(tops_.data(), top_blocks_);
    return score == kClosed ? -1 : rank == 0 ? first_ : take(score);
  }

  int rank(int child) const {
    int ahead = 0;
    for (int c = 0; c < child; ++c) ahead += scores_[c] >= scores_[child];
    for (int c = child + 1; c < count_; ++c) ahead += scores_[c] > scores_[child];
    return ahead;
  }

  float gap(int child) const {
    const float rival = child == first_ ? second_ : best_;
    return rival == kClosed ? 0.0f : scores_[child] - rival;
  }

 private:
  static float highest(const float* values, int blocks) {
    Vector top = load(values);
    for (int v = 1; v < blocks * kVectors; ++v) top = larger(top, load(values + v * kVectorWidth));
    return largest(top);
  }

  int take(float score) {
    int block = 0;
    while (!at_least(&tops_[block], score)) block += kLanes;
    block += __builtin_ctz(at_least(&tops_[block], score));
    const int child = block * kLanes + __builtin_ctz(at_least(&left_[block * kLanes], score));
    left_[child] = kClosed;
    tops_[block] = highest(&left_[block * kLanes], 1);
    return child;
  }

  const float* scores_ = nullptr;
  int count_ = 0, top_blocks_ = 0, first_ = 0;
  float best_ = 0, second_ = 0;
  std::vector<float> left_, tops_;  // Those not yet taken, and the highest of each block of them.
};

class Search {
 public:
  Search(const Classifiers& classifiers, const Matrix& matrix, Span<int32_t> documents,
         const SearchSettings& settings)
      : classifiers_(classifiers),
        tree_(classifiers.tree()),
        matrix_(matrix),
        documents_(documents),
        settings_(settings),
        scorer_(classifiers),
        walks_(documents.size),
        trail_{Step{0, INFINITY, 0, 0, -1, 0, -1}} {
    trail_.reserve(kOneText), visits_.reserve(kOneText);
  }

  SearchResult run(const StopFlag& stop) {
    for (int32_t w = 0; w < documents_.size; ++w) {
      if (settings_.wanted) mark_wanted(walks_[w], settings_.wanted->columns(w));
      if (!is_leaf(0)) visits_.push_back({0, w, 0});
    }
    while (!visits_.empty()) {
      for (size_t first = 0; first < visits_.size();) {
        stop.check();
        first = expand_node(first);
      }
      plan_next_level();
    }
    return collect();
  }

 private:
  bool is_leaf(int32_t node) const { return tree_.columns(node).empty(); }

  void mark_wanted(Walk& walk, Span<int32_t> leaves) const {
    std::vector<int32_t>& edges = walk.wanted_edges;
    edges.reserve(4 * leaves.size);
    walk.wanted_leaves.reserve(leaves.size);
    for (int32_t node : leaves) {
      for (; classifiers_.home(node) >= 0; node = classifiers_.home(node)) {
        edges.push_back(classifiers_.home_edge(node));
      }
    }
    std::sort(edges.begin(), edges.end());
    edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  }

  // Scores a run of visits to one node, and returns where the run ends.
  size_t expand_node(size_t first) {
    const int32_t node = visits_[first].node;
    if (first + 2 < visits_.size())
      classifiers_.prefetch(visits_[first + 1].node, visits_[first + 2].node);
    const int64_t children = tree_.columns(node).size;
    const size_t most = std::min<size_t>(visits_.size(), first + 1 + kScoreBuffer / children);
    visitors_.clear();
    for (size_t v = first; v < most && visits_[v].node == node; ++v) {
      visitors_.push_back(documents_[visits_[v].walk]);
    }
    const auto count = static_cast<int64_t>(visitors_.size());
    if (static_cast<int64_t>(scores_.size()) < count * children) scores_.resize(count * children);
    for (int p = 0; p < classifiers_.panel_count(node); ++p) {
      scorer_.score(classifiers_.panel(node, p), matrix_, {visitors_.data(), count},
                    &scores_[int64_t{p} * kPanelWidth], children);
    }
    for (int64_t v = 0; v < count; ++v) choose(visits_[first + v], &scores_[v * children]);
    return first + count;
  }

  float extend(float path_score, float score) const {
    if (settings_.path_score == PathScore::product) return path_score + log_sigmoid(score);
    if (settings_.path_score == PathScore::minimum) return std::min(path_score, log_sigmoid(score));
    const float shortfall = std::max(0.0f, 1.0f - score);
    return path_score - shortfall * shortfall * shortfall;
  }

  bool passes(const Step& from, int32_t edge, float score) const {
    if (settings_.thresholds.empty()) return true;
    if (settings_.chained) score = log_sigmoid(score) + log_sigmoid(from.score);
    return score >= settings_.thresholds[edge];
  }

  // Path scores only fall, so a node below the last leaf kept cannot lead to a better one.
  float floor_for_inner(const Walk& walk) const {
    return std::max({walk.inner.floor(), walk.leaves.floor(), walk.best - settings_.margin});
  }

  void choose(const Visit& visit, float* scores) {
    const Span<int32_t> children = tree_.columns(visit.node);
    const int count = static_cast<int>(children.size);
    const auto first_edge = static_cast<int32_t>(tree_.start(visit.node));
    siblings_.assign(scores, children, settings_.open);
    Walk& walk = walks_[visit.walk];
    const Step& from = trail_[visit.step];
    const auto step_to = [&](int c, float path_score, int rank) {
      return Step{path_score,     scores[c], siblings_.gap(c), children[c],
                  first_edge + c, rank,      visit.step};
    };

    int leaves_left = classifiers_.leaves_among_children(visit.node);
    for (int rank = 0; rank < std::min(count, settings_.per_parent); ++rank) {
      const int c = siblings_.ranked(rank);
      if (c < 0) break;
      const float path_score = extend(from.path_score, scores[c]);
      if (path_score < (leaves_left ? walk.leaves.floor() : floor_for_inner(walk))) break;
      const bool leaf = leaves_left && is_leaf(children[c]);
      leaves_left -= leaf;
      if (!passes(from, first_edge + c, scores[c])) continue;
      walk.best = std::max(walk.best, path_score);
      (leaf ? walk.leaves : walk.inner)
          .offer(step_to(c, path_score, rank), leaf ? settings_.keep : settings_.width,
                 classifiers_.shares_nodes());
    }

    const std::vector<int32_t>& wanted = walk.wanted_edges;
    for (auto edge = std::lower_bound(wanted.begin(), wanted.end(), first_edge);
         edge != wanted.end() && *edge < first_edge + count; ++edge) {
      const int c = *edge - first_edge;
      if (scores[c] == kClosed) continue;
      (is_leaf(children[c]) ? walk.wanted_leaves : walk.wanted_inner)
          .push_back(step_to(c, extend(from.path_score, scores[c]), siblings_.rank(c)));
    }
  }

  static void keep_best_per_node(std::vector<Step>& steps) {
    std::sort(steps.begin(), steps.end(), [](const Step& a, const Step& b) {
      return a.node != b.node ? a.node < b.node : better(a, b);
    });
    const auto same_node = [](const Step& a, const Step& b) { return a.node == b.node; };
    steps.erase(std::unique(steps.begin(), steps.end(), same_node), steps.end());
  }

  void plan_next_level() {
    visits_.clear();
    for (int32_t w = 0; w < documents_.size; ++w) {
      Walk& walk = walks_[w];
      std::vector<Step>& next = walk.wanted_inner;
      const bool may_repeat = !next.empty();
      for (const Step& step : walk.inner.steps()) {
        if (step.path_score >= floor_for_inner(walk)) next.push_back(step);
      }
      if (may_repeat) keep_best_per_node(next);
      for (const Step& step : next) {
        visits_.push_back({step.node, w, static_cast<int32_t>(trail_.size())});
        trail_.push_back(step);
      }
      next.clear();
      walk.inner.clear();
      walk.best = walk.leaves.steps().empty() ? -INFINITY : walk.leaves.steps()[0].path_score;
    }
    require(trail_.size() < INT32_MAX, "the search is too wide for one batch");
    sort_visits();
  }

  void sort_visits() {
    if (static_cast<int64_t>(visits_.size()) * 16 < tree_.height()) {
      std::sort(visits_.begin(), visits_.end(), [](const Visit& a, const Visit& b) {
        return std::tie(a.node, a.walk) < std::tie(b.node, b.walk);
      });
      return;
    }
    std::vector<int32_t> places(tree_.height(), 0);
    for (const Visit& visit : visits_) ++places[visit.node];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0);
    for (const Visit& visit : std::vector(visits_)) visits_[places[visit.node]++] = visit;
  }

  void write_path(const Step& last, SearchResult& result) {
    path_.clear();
    for (const Step* step = &last; step->previous >= 0; step = &trail_[step->previous]) {
      path_.push_back(step);
    }
    for (auto step = path_.rbegin(); step != path_.rend(); ++step) {
      result.paths.add((*step)->edge, (*step)->score);
      result.ranks.push_back((*step)->rank);
      result.gaps.push_back((*step)->gap);
    }
    result.paths.end_row();
  }

  SearchResult collect() {
    SearchResult result;
    result.ranks.reserve(kOneText), result.gaps.reserve(kOneText);
    std::vector<Step> found;
    for (const Walk& walk : walks_) {
      found = walk.leaves.steps();
      if (!walk.wanted_leaves.empty()) {
        found.insert(found.end(), walk.wanted_leaves.begin(), walk.wanted_leaves.end());
        keep_best_per_node(found);
        std::sort(found.begin(), found.end(), better);
      }
      for (const Step& step : found) {
        result.leaves.add(step.node, step.path_score);
        if (settings_.with_paths) write_path(step, result);
      }
      result.leaves.end_row();
    }
    return result;
  }

  const Classifiers& classifiers_;
  const Pattern& tree_;
  const Matrix& matrix_;
  Span<int32_t> documents_;
  const SearchSettings& settings_;
  PanelScorer scorer_;
  std::vector<Walk> walks_;
  std::vector<Step> trail_;  // Every inner step that was expanded.
  std::vector<Visit> visits_;
  std::vector<int32_t> visitors_;
  Siblings siblings_;
  std::vector<float> scores_;
  std::vector<const Step*> path_;
};

}  // namespace

SearchResult search(const Classifiers& classifiers, const Matrix& matrix, Span<int32_t> documents,
                    const SearchSettings& settings, const StopFlag& stop) {
  const Pattern& tree = classifiers.tree();
  require(matrix.width() == classifiers.feature_count(), "the matrix has other features");
  check_indices(documents, matrix.height());
  require(
      settings.per_parent > 0 && settings.width > 0 && settings.keep > 0 && settings.margin >= 0,
      "a search must keep something");
  require(settings.thresholds.empty() || settings.thresholds.size == tree.size(),
          "each edge needs one threshold");
  require(settings.open.empty() || settings.open.size == tree.height(), "each node needs one flag");
  require(!settings.wanted || (settings.wanted->height() == documents.size &&
                               settings.wanted->width() == tree.height()),
          "the wanted leaves do not fit the batch");
  return Search(classifiers, matrix, documents, settings).run(stop);
}

}  // namespace metatd
