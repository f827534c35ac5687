#include "tree/classifiers.hpp"

#include <cmath>
#include <numeric>

#include "core/lanes.hpp"

namespace metatd {
namespace {

constexpr uint32_t kMarkEvery = 8, kFenceEvery = 16;
// A run with a weight for one sibling in so many is filled up with zeros, to be added as vectors.
constexpr int kFullFrom = 3;

uint32_t length_of(uint32_t key) { return key % kPanelWidth; }

void step_over(uint32_t key, int width, Cursor& cursor) {
  cursor.weight += length_of(key) + (length_of(key) == 0) * width;
  cursor.slot += length_of(key);
}

void check_finite(Span<uint16_t> weights) {
  uint16_t exponent = 0;
  for (uint16_t weight : weights) exponent = std::max<uint16_t>(exponent, weight & 0x7f80);
  require(exponent != 0x7f80, "a weight is not a finite number");
}

// Calls visit(position, slot) for each of the panel's weights.
template <class Visit>
void each_weight(const Panel& panel, Visit visit) {
  Cursor cursor{0, 0};
  for (uint32_t key : panel.keys) {
    const uint32_t length = length_of(key);
    for (uint32_t k = 0; k < length; ++k) visit(cursor.weight + k, panel.slots[cursor.slot + k]);
    for (int k = 0; k < panel.width && length == 0; ++k) visit(cursor.weight + k, k);
    step_over(key, panel.width, cursor);
  }
}

float as_float(uint16_t upper_half) {
  const uint32_t bits = uint32_t{upper_half} << 16;
  float value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

struct Single {
  uint32_t key;
  uint16_t weight;
};

// Stable, so that a feature's slots stay in order.
void sort_by_feature(std::vector<Single>& singles, std::vector<Single>& spare) {
  const auto earlier = [](const Single& a, const Single& b) { return a.key < b.key; };
  if (std::is_sorted(singles.begin(), singles.end(), earlier)) return;
  constexpr int kDigit = (32 - kSlotBits) / 2;
  spare.resize(singles.size());
  for (int shift = kSlotBits; shift < 32; shift += kDigit) {
    size_t places[1 << kDigit] = {};
    for (const Single& one : singles) ++places[(one.key >> shift) % (1 << kDigit)];
    std::exclusive_scan(std::begin(places), std::end(places), places, size_t{0});
    for (const Single& one : singles) spare[places[(one.key >> shift) % (1 << kDigit)]++] = one;
    singles.swap(spare);
  }
}

}  // namespace

Panels pack_panels(Span<int32_t> widths, Span<int64_t> offsets, Span<uint32_t> keys,
                   Span<uint16_t> weights, const StopFlag& stop) {
  require(weights.size == keys.size, "each weight needs one key");
  require(widths.size + 1 == offsets.size, "the panels do not fit the tree");
  check_offsets(offsets, keys.size);
  Panels panels;
  panels.weights.reserve(2 * keys.size);
  panels.slots.reserve(keys.size);
  std::vector<Single> singles, spare;
  for (int64_t p = 0; p < widths.size; ++p) {
    stop.check();
    require(widths[p] > 0 && widths[p] <= kPanelWidth, "a panel has a bad width");
    const auto width = static_cast<uint32_t>(widths[p]);
    singles.resize(offsets[p + 1] - offsets[p]);
    for (size_t k = 0; k < singles.size(); ++k) {
      singles[k] = {keys[offsets[p] + k], weights[offsets[p] + k]};
    }
    sort_by_feature(singles, spare);
    for (size_t first = 0, end = 1; first < singles.size(); first = end++) {
      const uint32_t base = singles[first].key - length_of(singles[first].key);
      for (; end < singles.size() && singles[end].key - base < kPanelWidth; ++end) {
        require(singles[end].key > singles[end - 1].key, "weights are out of order");
      }
      require(singles[end - 1].key - base < width, "a weight belongs to no child");
      if ((end - first) * kFullFrom >= width) {
        panels.keys.push_back(base);
        const auto row = panels.weights.insert(panels.weights.end(), width, 0);
        for (size_t k = first; k < end; ++k) row[singles[k].key - base] = singles[k].weight;
        continue;
      }
      panels.keys.push_back(base + static_cast<uint32_t>(end - first));
      for (size_t k = first; k < end; ++k) {
        panels.weights.push_back(singles[k].weight);
        panels.slots.push_back(static_cast<uint8_t>(singles[k].key));
      }
    }
    panels.offsets.push_back(static_cast<int64_t>(panels.keys.size()));
  }
  return panels;
}

Classifiers::Classifiers(const Pattern& tree, Span<int64_t> panel_offsets, Span<uint32_t> keys,
                         Span<uint16_t> weights, Span<int8_t> codes, Span<uint8_t> slots,
                         Span<float> scales, Span<float> intercepts, int64_t feature_count)
    : tree_(tree),
      weights_(weights),
      scales_(scales),
      intercepts_(intercepts),
      feature_count_(feature_count),
      first_panel_{0},
      home_edges_(tree.height(), -1),
      homes_(tree.height(), -1),
      leaf_children_(tree.height(), 0) {
  require(tree.height() > 0 && tree.height() == tree.width() && tree.size() < INT32_MAX,
          "the tree is malformed");
  require(feature_count >= 0 && feature_count <= kMaxFeatures, "too many features");
  require(scales.size == tree.size() && intercepts.size == tree.size(),
          "each edge needs one scale and one intercept");
  check_offsets(panel_offsets, keys.size);
  check_finite(weights);
  require(weights.empty() || codes.empty(), "the weights stand twice");
  const int64_t weight_count = weights.size + codes.size;
  for (int32_t node = 0; node < tree.height(); ++node) {
    const Span<int32_t> children = tree.columns(node);
    for (int64_t c = 0; c < children.size; ++c) {
      require(children[c] > node, "a child comes before its parent");
      leaf_children_[node] += tree.columns(children[c]).empty();
      shares_nodes_ |= homes_[children[c]] >= 0;
      if (homes_[children[c]] >= 0) continue;
      homes_[children[c]] = node;
      home_edges_[children[c]] = static_cast<int32_t>(tree.start(node) + c);
    }
    for (int64_t first = 0; first < children.size; first += kPanelWidth) {
      const auto width = static_cast<int>(std::min<int64_t>(kPanelWidth, children.size - first));
      panels_.push_back(
          {{}, nullptr, nullptr, nullptr, nullptr, nullptr, tree.start(node) + first, width});
    }
    first_panel_.push_back(static_cast<int32_t>(panels_.size()));
  }
  require(first_panel_.back() + 1 == panel_offsets.size, "the panels do not fit the tree");

  marks_.reserve(keys.size / kMarkEvery + panels_.size());  // The panels point into both.
  fences_.reserve(keys.size / kFenceEvery);
  int64_t weights_used = 0, slots_used = 0;
  for (size_t p = 0; p < panels_.size(); ++p) {
    Panel& panel = panels_[p];
    panel.keys = {keys.data + panel_offsets[p], panel_offsets[p + 1] - panel_offsets[p]};
    panel.weights = weights.empty() ? nullptr : weights.data + weights_used;
    panel.codes = codes.empty() ? nullptr : codes.data + weights_used;
    panel.slots = slots.data + slots_used;
    panel.marks = marks_.data() + marks_.size();
    panel.fences = fences_.data() + fences_.size();
    require(panel.keys.size < kMaxFeatures, "a panel is too large");
    Cursor cursor{0, 0};
    int64_t last_feature = -1;
    bool ascending = true;
    for (uint32_t run = 0; run < panel.keys.size; ++run) {
      if (run % kMarkEvery == 0) marks_.push_back(cursor);
      if ((run + 1) % kFenceEvery == 0) fences_.push_back(panel.keys[run]);
      step_over(panel.keys[run], panel.width, cursor);
      ascending &= last_feature < panel.keys[run] >> kSlotBits;
      last_feature = panel.keys[run] >> kSlotBits;
    }
    require(ascending, "weights are out of order");
    require(last_feature < feature_count, "a weight belongs to no feature");
    weights_used += cursor.weight;
    slots_used += cursor.slot;
    require(weights_used <= weight_count && slots_used <= slots.size, "weights are missing");
  }
  require(weights_used + kPanelPadding == weight_count && slots_used + kPanelPadding == slots.size,
          "the weights do not fit their keys");
}

std::pair<std::vector<int8_t>, std::vector<float>> Classifiers::quantised(float least_step) const {
  require(!weights_.empty() && least_step > 0, "the weights cannot be quantised");
  std::vector<int8_t> codes(weights_.size, 0);
  std::vector<float> steps(scales_.size);
  for (const Panel& panel : panels_) {
    float largest[kPanelWidth] = {}, per_step[kPanelWidth] = {};
    each_weight(panel, [&](uint32_t at, int slot) {
      largest[slot] = std::max(largest[slot], std::abs(as_float(panel.weights[at])));
    });
    for (int slot = 0; slot < panel.width; ++slot) {
      steps[panel.first_edge + slot] = std::max(least_step, largest[slot] / INT8_MAX);
      per_step[slot] = 1 / steps[panel.first_edge + slot];
    }
    int8_t* const own = &codes[panel.weights - weights_.data];
    each_weight(panel, [&](uint32_t at, int slot) {
      const float units = as_float(panel.weights[at]) * per_step[slot];
      own[at] = static_cast<int8_t>(units + std::copysign(0.5f, units));
    });
  }
  return {std::move(codes), std::move(steps)};
}

void PanelScorer::fill_table(const Panel& panel) {
  table_.resize(classifiers_.feature_count() / 32 + 1, Present{0, 0});
  if (static_cast<int64_t>(starts_.size()) < panel.keys.size) starts_.resize(panel.keys.size);
  Cursor cursor{0, 0};
  Present present{0, 0};
  uint32_t last_word = UINT32_MAX;
  for (uint32_t run = 0; run < panel.keys.size; ++run) {
    const uint32_t feature = panel.keys[run] >> kSlotBits;
    const uint32_t same = -static_cast<uint32_t>(feature / 32 == last_word);
    present = {(present.bits & same) | 1u << feature % 32,
               (present.first_run & same) | (run & ~same)};
    table_[last_word = feature / 32] = present;
    starts_[run] = cursor;
    step_over(panel.keys[run], panel.width, cursor);
  }
}

int64_t PanelScorer::find_in_table(const Row& row) {
  const Present* const table = table_.data();
  Hit* next = hits_.data();
  for (int64_t k = 0; k < row.size; ++k) {
    const auto feature = static_cast<uint32_t>(row.columns[k]);
    const Present present = table[feature / 32];
    const uint32_t up_to = present.bits << (31 - feature % 32);
    *next = {present.first_run + __builtin_popcount(up_to) - 1, row.values[k]};
    next += up_to >> 31;  // No branch: whether a feature has weights is unpredictable.
  }
  return next - hits_.data();
}

// Bisects for all of a row's features in step, so that their cache misses overlap. The fences
// come first, and leave each feature about one cache line of keys to read.
int64_t PanelScorer::find_by_bisection(const Panel& panel, const Row& row) {
  if (panel.keys.empty()) return 0;
  const auto key_of = [&](int64_t k) { return static_cast<uint32_t>(row.columns[k]) << kSlotBits; };
  Hit* __restrict const hits = hits_.data();
  const auto narrow = [&](const uint32_t* keys, uint32_t length) {
    for (; length > 1; length -= length / 2) {
      const uint32_t half = length / 2;
      for (int64_t k = 0; k < row.size; ++k) {
        hits[k].run += half * (keys[hits[k].run + half - 1] < key_of(k));
      }
    }
  };
  const auto runs = static_cast<uint32_t>(panel.keys.size), block = std::min(runs, kFenceEvery);
  for (uint32_t k = 0; k < runs / kFenceEvery && runs < 256 * row.size; k += 16) {
    __builtin_prefetch(panel.fences + k);
  }
  for (int64_t k = 0; k < row.size; ++k) hits[k].run = 0;
  narrow(panel.fences, (runs + kFenceEvery - 1) / kFenceEvery);
  for (int64_t k = 0; k < row.size; ++k) {
    hits[k].run = std::min(hits[k].run * kFenceEvery, runs - block);
    __builtin_prefetch(&panel.keys[hits[k].run]);
    __builtin_prefetch(&panel.keys[hits[k].run + block - 1]);
  }
  narrow(panel.keys.data, block);
  int64_t found = 0;
  for (int64_t k = 0; k < row.size; ++k) {
    const uint32_t run = hits[k].run;
    hits[found] = {run, row.values[k]};
    found += (panel.keys[run] ^ key_of(k)) < kPanelWidth;
  }
  return found;
}

// The full runs as vectors. The others are first laid end to end, since a loop over each would
// end at a point that the processor cannot foresee.
template <class Weight>
void PanelScorer::add_up(const Panel& panel, const Weight* all_weights, int64_t count,
                         float* dots) {
  Found *const full = full_.data(), *const partial = found_.data();
  int64_t full_count = 0, partial_count = 0;
  size_t entries = 0;
  for (int64_t h = 0; h < count; ++h) {
    const Found found = partial[h];
    __builtin_prefetch(all_weights + found.start.weight);
    __builtin_prefetch(panel.slots + found.start.slot);
    full[full_count] = partial[partial_count] = found;
    full_count += found.length == 0;
    partial_count += found.length != 0;
    entries += found.length;
  }

  const auto add_full = [&](int first, auto vectors) {
    Vector sums[vectors()] = {};
    for (int64_t h = 0; h < full_count; ++h) {
      const Weight* const weights = all_weights + full[h].start.weight + first;
      for (int v = 0; v < vectors(); ++v)
        sums[v] += widen(weights + v * kVectorWidth) * full[h].value;
    }
    for (int v = 0; v < vectors(); ++v) store(dots + first + v * kVectorWidth, sums[v]);
  };
  for (int first = 0; first < panel.width; first += kPanelPadding) {
    if (panel.width - first <= 8) {
      add_full(first, std::integral_constant<int, 8 / kVectorWidth>());
    } else {
      add_full(first, std::integral_constant<int, kPanelPadding / kVectorWidth>());
    }
  }

  if (products_.size() < entries + kLanes) {
    products_.resize(2 * entries + kLanes);
    slots_.resize(products_.size());
  }
  float* const products = products_.data();
  uint8_t* const slots = slots_.data();
  const uint8_t* const all_slots = panel.slots;
  size_t end = 0;
  for (int64_t h = 0; h < partial_count; ++h) {
    const Found found = partial[h];
    uint32_t done = 0;
    do {
      for (int v = 0; v < kLanes; v += kVectorWidth) {
        store(products + end + done + v,
              widen(all_weights + found.start.weight + done + v) * found.value);
      }
      std::memcpy(slots + end + done, all_slots + found.start.slot + done, kLanes);
    } while ((done += kLanes) < found.length);
    end += found.length;
  }
  for (size_t k = 0; k < entries; ++k) dots[slots[k]] += products[k];
}

void PanelScorer::score(const Panel& panel, const Matrix& matrix, Span<int32_t> documents,
                        float* scores, int64_t stride, bool finished) {
  int64_t lookups = 0, longest = 0;
  for (int32_t document : documents) {
    lookups += matrix.columns(document).size;
    longest = std::max(longest, matrix.columns(document).size);
  }
  if (static_cast<int64_t>(hits_.size()) < longest) {
    hits_.resize(longest);
    found_.resize(longest);
    full_.resize(longest);
  }
  constexpr int64_t kBisectionCost = 8;  // In runs that could be entered into the table instead.
  const int64_t setup = table_.empty() ? classifiers_.feature_count() / 64 : 0;
  const bool use_table = lookups * kBisectionCost > panel.keys.size + setup;
  if (use_table) fill_table(panel);

  alignas(64) float dots[kPanelWidth] = {};
  for (int64_t i = 0; i < documents.size; ++i) {
    const Row row = matrix.row(documents[i]);
    if (i + 1 < documents.size) prefetch(matrix.row(documents[i + 1]));
    const int64_t count = use_table ? find_in_table(row) : find_by_bisection(panel, row);
    for (int64_t h = 0; h < count && !use_table; ++h) {
      __builtin_prefetch(&panel.marks[hits_[h].run / kMarkEvery]);
    }
    for (int64_t h = 0; h < count; ++h) {
      const uint32_t run = hits_[h].run;
      Cursor start = use_table ? starts_[run] : panel.marks[run / kMarkEvery];
      for (uint32_t k = 0; !use_table && k < kMarkEvery; ++k) {
        // As many steps each time, since the end of a loop would be hard to foresee.
        const uint32_t before = run - run % kMarkEvery + k;
        const uint32_t length = length_of(panel.keys[std::min(before, run)]);
        start.weight += (before < run) * (length + (length == 0) * panel.width);
        start.slot += (before < run) * length;
      }
      found_[h] = {start, length_of(panel.keys[run]), hits_[h].value};
    }
    panel.codes ? add_up(panel, panel.codes, count, dots)
                : add_up(panel, panel.weights, count, dots);
    float* __restrict const out = scores + i * stride;
    for (int slot = 0; slot < panel.width; ++slot) {
      out[slot] = finished ? classifiers_.finish(panel.first_edge + slot, dots[slot]) : dots[slot];
    }
  }

  if (!use_table) return;
  if (panel.keys.size * 4 > static_cast<int64_t>(table_.size())) {
    std::fill(table_.begin(), table_.end(), Present{0, 0});
  } else {
    for (uint32_t key : panel.keys) table_[(key >> kSlotBits) / 32].bits = 0;
  }
}

}  // namespace metatd
