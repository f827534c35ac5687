#include "classifiers.hpp"

namespace metatd {
namespace {

// One bisection costs about as much as entering this many weights into the table and out again.
constexpr int64_t kBisectionCost = 24;

float widen(uint16_t upper_half) {
  const uint32_t bits = static_cast<uint32_t>(upper_half) << 16;
  float value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

void check_panel(const Panel& panel, int64_t feature_count) {
  require(panel.keys.size < UINT32_MAX, "a panel is too large");
  if (panel.keys.empty()) return;
  uint32_t highest_slot = panel.keys[0] % kPanelWidth, disorder = 0;
  for (int64_t k = 1; k < panel.keys.size; ++k) {
    highest_slot = std::max(highest_slot, panel.keys[k] % kPanelWidth);
    disorder |= panel.keys[k] <= panel.keys[k - 1];
  }
  require(!disorder, "weights are out of order");
  require(highest_slot < static_cast<uint32_t>(panel.width), "a weight belongs to no child");
  require(panel.keys[panel.keys.size - 1] >> kSlotBits < feature_count,
          "a weight belongs to no feature");
}

void check_finite(Span<uint16_t> weights) {
  uint16_t exponent = 0;
  for (uint16_t weight : weights) exponent = std::max<uint16_t>(exponent, weight & 0x7f80);
  require(exponent != 0x7f80, "a weight is not a finite number");
}

}  // namespace

Classifiers::Classifiers(const Pattern& tree, Span<int64_t> panel_offsets, Span<uint32_t> keys,
                         Span<uint16_t> weights, Span<float> scales, Span<float> intercepts,
                         int64_t feature_count)
    : tree_(tree),
      panel_offsets_(panel_offsets),
      keys_(keys),
      weights_(weights),
      scales_(scales),
      intercepts_(intercepts),
      feature_count_(feature_count),
      first_panel_{0},
      home_edges_(tree.height(), -1),
      homes_(tree.height(), -1) {
  require(tree.height() > 0 && tree.height() == tree.width() && tree.size() < INT32_MAX,
          "the tree is malformed");
  require(feature_count >= 0 && feature_count <= kMaxFeatures, "too many features");
  require(scales.size == tree.size() && intercepts.size == tree.size(),
          "each edge needs one scale and one intercept");
  require(weights.size == keys.size, "each weight needs one key");
  check_offsets(panel_offsets, keys.size);
  check_finite(weights);
  for (int32_t node = 0; node < tree.height(); ++node) {
    const Span<int32_t> children = tree.columns(node);
    for (int64_t c = 0; c < children.size; ++c) {
      require(children[c] > node, "a child comes before its parent");
      if (homes_[children[c]] >= 0) continue;
      homes_[children[c]] = node;
      home_edges_[children[c]] = static_cast<int32_t>(tree.start(node) + c);
    }
    const auto panels = static_cast<int32_t>((children.size + kPanelWidth - 1) / kPanelWidth);
    first_panel_.push_back(first_panel_.back() + panels);
  }
  require(first_panel_.back() + 1 == panel_offsets.size, "the panels do not fit the tree");
  for (int32_t node = 0; node < tree.height(); ++node) {
    for (int p = 0; p < panel_count(node); ++p) check_panel(panel(node, p), feature_count);
  }
}

Panel Classifiers::panel(int32_t node, int index) const {
  const int64_t* offset = &panel_offsets_[first_panel_[node] + index];
  const int64_t first = int64_t{index} * kPanelWidth;
  const int64_t width = std::min<int64_t>(kPanelWidth, tree_.columns(node).size - first);
  return {{keys_.data + offset[0], offset[1] - offset[0]},
          weights_.data + offset[0],
          tree_.start(node) + first,
          static_cast<int>(width)};
}

int64_t PanelScorer::find_in_table(const Row& row) {
  int64_t found = 0;
  for (int64_t k = 0; k < row.size; ++k) {
    const uint32_t position = positions_[row.columns[k]];
    hits_[found] = {position - 1, row.values[k]};
    found += position != 0;  // No branch: whether a feature has weights is unpredictable.
  }
  return found;
}

// Bisects for all of a row's features in step, so that their cache misses overlap.
int64_t PanelScorer::find_by_bisection(const Panel& panel, const Row& row) {
  if (panel.keys.empty()) return 0;
  const auto key_of = [&](int64_t k) { return static_cast<uint32_t>(row.columns[k]) << kSlotBits; };
  for (int64_t k = 0; k < row.size; ++k) hits_[k].position = 0;
  for (auto length = static_cast<uint32_t>(panel.keys.size); length > 1; length -= length / 2) {
    const uint32_t half = length / 2;
    for (int64_t k = 0; k < row.size; ++k) {
      hits_[k].position += half * (panel.keys[hits_[k].position + half - 1] < key_of(k));
    }
  }
  int64_t found = 0;
  for (int64_t k = 0; k < row.size; ++k) {
    const uint32_t position = hits_[k].position;
    hits_[found] = {position, row.values[k]};
    found += (panel.keys[position] ^ key_of(k)) < kPanelWidth;
  }
  return found;
}

void PanelScorer::score(const Panel& panel, const Matrix& matrix, Span<int32_t> documents,
                        float* scores, int64_t stride) {
  int64_t lookups = 0, longest = 0;
  for (int32_t document : documents) {
    lookups += matrix.columns(document).size;
    longest = std::max(longest, matrix.columns(document).size);
  }
  if (static_cast<int64_t>(hits_.size()) < longest) hits_.resize(longest);
  const int64_t setup = positions_.empty() ? classifiers_.feature_count() : 0;
  const bool use_table = lookups * kBisectionCost > panel.keys.size + setup;
  if (use_table) {
    positions_.resize(classifiers_.feature_count());
    for (int64_t k = panel.keys.size; k > 0; --k) {
      positions_[panel.keys[k - 1] >> kSlotBits] = static_cast<uint32_t>(k);
    }
  }

  float dots[kPanelWidth];
  for (int64_t i = 0; i < documents.size; ++i) {
    const Row row = matrix.row(documents[i]);
    const int64_t found = use_table ? find_in_table(row) : find_by_bisection(panel, row);
    std::fill_n(dots, panel.width, 0.0f);
    for (int64_t h = 0; h < found; ++h) {
      int64_t k = hits_[h].position;
      const uint32_t last_key = panel.keys[k] | (kPanelWidth - 1);
      const float value = hits_[h].value;
      do {
        dots[panel.keys[k] % kPanelWidth] += widen(panel.weights[k]) * value;
      } while (++k < panel.keys.size && panel.keys[k] <= last_key);
    }
    for (int slot = 0; slot < panel.width; ++slot) {
      scores[i * stride + slot] = classifiers_.finish(panel.first_edge + slot, dots[slot]);
    }
  }

  if (use_table) {
    for (uint32_t key : panel.keys) positions_[key >> kSlotBits] = 0;
  }
}

}  // namespace metatd
