// The multiclass SVM of Crammer and Singer, by the sequential dual method (Keerthi et al., KDD
// 2008).
//
// It minimises sum_m |w_m|^2 / 2 + C sum_i max_m([m != y_i] + w_m.x_i - w_y.x_i), with no bias.
// In the dual, w_m = sum_i a_im x_i, each a_i sums to 0, a_im <= 0 for m != y_i, and a_iy <= C.
// It stops when no document's gradients spread by more than the tolerance, or after max_passes.
#include <cmath>
#include <utility>

#include "tree/solver.hpp"

namespace metatd {
namespace {

float& lane_of(Lanes* blocks, int index) { return reinterpret_cast<float*>(blocks)[index]; }

// The level at which the parts of `heights` above it add up to `volume`. Overwrites `heights`.
// Michelot's method: each round raises the level and drops what lies below, so nothing is sorted.
float water_level(std::vector<float>& heights, float volume) {
  float level = *std::max_element(heights.begin(), heights.end()) - volume;
  for (size_t count = heights.size();;) {
    size_t kept = 0;
    double sum = -volume;
    for (size_t m = 0; m < count; ++m) {
      const float height = heights[m];
      const bool above = height >= level;
      heights[kept] = height;
      kept += above;
      sum += above ? height : 0.0f;
    }
    const float next = kept ? static_cast<float>(sum / static_cast<double>(kept)) : level;
    if (!(next > level)) return level;
    level = next;
    count = kept;
  }
}

class DocumentStep {
 public:
  explicit DocumentStep(int classes)
      : classes_(classes), blocks_(blocks_for(classes)), gradients_(blocks_) {}

  // Solves for one document's duals exactly, and returns how far from optimal they were.
  float run(const Row& row, float squared_norm, int truth, float cost, Lanes* weights,
            Lanes* duals) {
    const auto bound = [&](int m) { return m == truth ? cost : 0.0f; };
    // Term by term: a term's weights lie side by side, and all of them far outgrow the cache.
    std::fill(gradients_.begin(), gradients_.end(), Lanes{});
    for (int64_t k = 0; k < row.size; ++k) {
      const Lanes* term = weights + int64_t{row.columns[k]} * blocks_;
      for (int b = 0; b < blocks_; ++b) gradients_[b].add_scaled(term[b], row.values[k]);
    }
    lane_of(gradients_.data(), truth) -= 1.0f;  // The same as adding 1 to every other class.
    float highest = -INFINITY, lowest_free = INFINITY;
    heights_.resize(classes_);
    for (int m = 0; m < classes_; ++m) {
      const float gradient = gradient_of(m), room = bound(m) - lane_of(duals, m);
      highest = std::max(highest, gradient);
      if (room > 0) lowest_free = std::min(lowest_free, gradient);
      heights_[m] = gradient + squared_norm * room;
    }
    if (!(highest - lowest_free > 1e-7f)) return 0;

    const float level = water_level(heights_, squared_norm * cost);
    changes_.clear();
    for (int m = 0; m < classes_; ++m) {
      float& dual = lane_of(duals, m);
      const float next = std::min(bound(m), dual + (level - gradient_of(m)) / squared_norm);
      if (next != dual) changes_.emplace_back(m, next - dual);
      dual = next;
    }
    for (int64_t k = 0; k < row.size; ++k) {
      Lanes* term = weights + int64_t{row.columns[k]} * blocks_;
      const float value = row.values[k];
      for (const auto& [m, change] : changes_) lane_of(term, m) += change * value;
    }
    return highest - lowest_free;
  }

 private:
  float gradient_of(int m) { return lane_of(gradients_.data(), m); }

  int classes_, blocks_;
  std::vector<Lanes> gradients_;
  std::vector<float> heights_;
  std::vector<std::pair<int, float>> changes_;  // By class, in this step's duals.
};

}  // namespace

Solution Solver::fit_multiclass(const Pattern& members, Span<int32_t> children,
                                const SolverSettings& settings, const StopFlag& stop) {
  check_indices(children, members.height());
  const int classes = static_cast<int>(children.size);
  const int64_t blocks = blocks_for(classes);
  std::vector<int32_t> truths(problem_.size(), -1), order;
  for (int m = classes - 1; m >= 0; --m) {
    problem_.locate(members.columns(children[m]), [&](int32_t i) { truths[i] = m; });
  }
  for (int32_t i = 0; i < problem_.size(); ++i) {
    if (truths[i] >= 0 && problem_.squared_norm(i) > 0) order.push_back(i);
  }
  weights_.assign(problem_.feature_count() * blocks, Lanes{});
  duals_.assign(problem_.size() * blocks, Lanes{});

  DocumentStep step(classes);
  Random random(settings.seed);
  Solution solution;
  for (int pass = 0; pass < settings.max_passes && !solution.converged; ++pass) {
    random.shuffle(order.data(), order.size());
    float worst = 0;
    for (int32_t i : order) {
      stop.check();
      worst = std::max(worst, step.run(problem_.row(i), problem_.squared_norm(i), truths[i],
                                       settings.cost * problem_.weight(i), weights_.data(),
                                       &duals_[i * blocks]));
    }
    solution.converged = worst <= settings.tolerance;
  }

  for (int panel = 0; panel < classes; panel += kPanelWidth) {
    const int end = std::min(classes, panel + kPanelWidth);
    for (int32_t f = 0; f < problem_.feature_count(); ++f) {
      for (int first = panel; first < end; first += kLanes) {
        keep_weights(weights_[f * blocks + first / kLanes], std::min(kLanes, end - first),
                     problem_.global_feature(f), first - panel, settings.prune, solution.weights);
      }
    }
    solution.panel_offsets.push_back(static_cast<int64_t>(solution.weights.size()));
  }
  solution.intercepts.assign(classes, 0.0f);
  return solution;
}

}  // namespace metatd
