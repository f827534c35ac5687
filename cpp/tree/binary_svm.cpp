// Dual coordinate descent (Hsieh et al., ICML 2008) for sixteen sibling SVMs at once.
//
// Each lane minimises |w|^2 / 2 + C sum_i max(0, 1 - y_i w.x_i)^p, with p = 1 or 2, through its
// dual: a'(Q + D)a / 2 - sum(a) over 0 <= a <= U, where (D, U) is (0, C) or (1 / 2C, infinity).
// A row's weight multiplies its C.
// It stops when no projected gradient exceeds the tolerance, or else after max_passes.
#include <cmath>
#include <numeric>

#include "tree/solver.hpp"

namespace metatd {
namespace {

struct Step {
  Lanes change;     // Of a_i y_i, which is how far the weights move along the document.
  float violation;  // The largest projected gradient.
  float slack;      // How far beyond the margin the document lies in every lane; 0 if any a_i > 0.
};

class Descent {
 public:
  Descent(const SolverSettings& settings, int lanes)
      : diagonal_(settings.squared_hinge ? 0.5f / settings.cost : 0.0f),
        ceiling_(settings.squared_hinge ? INFINITY : settings.cost) {
    for (int lane = 0; lane < kLanes; ++lane) {
      bits_[lane / kVectorWidth][lane % kVectorWidth] = 1 << lane;
      idle_.set(lane, lane < lanes ? 0.0f : 1e30f);
    }
  }

  Step step(const Lanes& scores, int positives, float squared_norm, float weight,
            Lanes& duals) const {
    const float diagonal = weight == 1.0f ? diagonal_ : diagonal_ / weight;
    const Vector ceiling = splat(ceiling_ * weight);
    const float curvature = squared_norm + diagonal;
    const float rate = 1.0f / std::max(curvature, 1e-12f);
    const Vector zero{};
    Vector violation{}, tightness = splat(-INFINITY);
    Step result;
    for (int v = 0; v < kVectors; ++v) {
      const Vector sign = (bits_[v] & positives) != 0 ? splat(1.0f) : splat(-1.0f);
      const Vector before = duals.part[v];
      const Vector gradient = sign * scores.part[v] - 1.0f + diagonal * before + idle_.part[v];
      const Vector after = smaller(larger(before - gradient * rate, zero), ceiling);
      violation = larger(violation, before > zero ? gradient : zero);
      violation = larger(violation, before < ceiling ? -gradient : zero);
      tightness = larger(tightness, before > zero ? zero : -gradient);
      result.change.part[v] = (after - before) * sign;
      duals.part[v] = after;
    }
    result.violation = largest(violation);
    result.slack = -largest(tightness);
    return result;
  }

 private:
  float diagonal_, ceiling_;
  decltype(Vector{} < Vector{}) bits_[kVectors] = {};
  Lanes idle_{};  // A huge gradient holds the duals of unused lanes at zero.
};

// The dot product of a row with every lane. Meanwhile it fetches the weights of the row `ahead`,
// for which the solver would otherwise spend most of its time waiting.
Lanes dot(const Row& row, const Row& ahead, const Lanes* weights) {
  Lanes sums[4] = {};  // Four chains hide the latency of each multiply-add.
  int64_t k = 0;
  for (; k + 4 <= row.size; k += 4) {
    for (int j = 0; j < 4; ++j) sums[j].add_scaled(weights[row.columns[k + j]], row.values[k + j]);
  }
  for (; k < row.size; ++k) sums[0].add_scaled(weights[row.columns[k]], row.values[k]);
  for (k = 0; k < ahead.size; ++k) __builtin_prefetch(&weights[ahead.columns[k]]);
  for (int v = 0; v < kVectors; ++v) {
    sums[0].part[v] = (sums[0].part[v] + sums[1].part[v]) + (sums[2].part[v] + sums[3].part[v]);
  }
  return sums[0];
}

}  // namespace

Solution Solver::fit_binary(const Pattern& members, Span<int32_t> children, int first_slot,
                            const SolverSettings& settings, const StopFlag& stop) {
  require(children.size <= kLanes && first_slot >= 0 && first_slot + children.size <= kPanelWidth,
          "too many children for one block");
  check_indices(children, members.height());
  const int lanes = static_cast<int>(children.size);
  const int32_t count = problem_.size();
  std::vector<uint16_t> positives(count, 0);
  for (int lane = 0; lane < lanes; ++lane) {
    problem_.locate(members.columns(children[lane]), [&](int32_t i) { positives[i] |= 1 << lane; });
  }
  weights_.assign(problem_.feature_count(), Lanes{});
  duals_.assign(count, Lanes{});
  Lanes* const weights = weights_.data();
  const bool outgrows_cache = weights_.size() * sizeof(Lanes) > 1 << 19;
  Lanes intercepts{};
  std::vector<int32_t> order(count);
  std::iota(order.begin(), order.end(), 0);

  const Descent descent(settings, lanes);
  Random random(settings.seed);
  Solution solution;
  int32_t active = count;
  float shrink_beyond = INFINITY;
  for (int pass = 0; pass < settings.max_passes && !solution.converged; ++pass) {
    random.shuffle(order.data(), active);
    const bool complete = active == count;
    float worst = 0;
    int32_t kept = 0;
    for (int32_t at = 0; at < active; ++at) {
      if (at % 4096 == 0) stop.check();
      if (at + 6 < active) {
        __builtin_prefetch(&problem_.row(order[at + 6]));
        __builtin_prefetch(&duals_[order[at + 3]]);
        prefetch(problem_.row(order[at + 3]));
      }
      const int32_t i = order[at];
      const Row row = problem_.row(i);
      Lanes scores = dot(
          row, outgrows_cache && at + 1 < active ? problem_.row(order[at + 1]) : Row{}, weights);
      scores.add_scaled(intercepts, settings.bias);
      const float squared_norm = problem_.squared_norm(i) + settings.bias * settings.bias;
      const Step step =
          descent.step(scores, positives[i], squared_norm, problem_.weight(i), duals_[i]);
      const bool rests = !positives[i] && settings.rest_below > 0 &&
                         !at_least(reinterpret_cast<const float*>(&duals_[i]), settings.rest_below);
      if (step.slack <= shrink_beyond && !rests) std::swap(order[kept++], order[at]);
      if (step.violation <= 0) continue;
      worst = std::max(worst, step.violation);
      const Lanes change = step.change;
      for (int64_t k = 0; k < row.size; ++k) {
        weights[row.columns[k]].add_scaled(change, row.values[k]);
      }
      intercepts.add_scaled(change, settings.bias);
    }
    // Documents set aside may have drifted back, so only a pass over all of them can end the solve.
    const bool settled = worst <= settings.tolerance;
    solution.converged = settled && complete;
    active = settled ? count : kept;
    shrink_beyond = settled ? INFINITY : worst;
  }

  for (int32_t f = 0; f < problem_.feature_count(); ++f) {
    keep_weights(weights[f], lanes, problem_.global_feature(f), first_slot, settings.prune,
                 solution.weights);
  }
  solution.panel_offsets.push_back(static_cast<int64_t>(solution.weights.size()));
  for (int lane = 0; lane < lanes; ++lane) {
    solution.intercepts.push_back(intercepts[lane] * settings.bias);
  }
  return solution;
}

}  // namespace metatd
