// Each batch of texts meets one shared sample of classes, which makes the softmax three small
// matrix products. The sample favours common classes, and each score is corrected for its chance
// of being drawn (Jean et al., ACL 2015). Every vector has one Adagrad step size.
#include "evidence/word_vectors.hpp"

#include <cmath>
#include <cstring>

#include "core/lanes.hpp"
#include "core/large_vector.hpp"

namespace metatd {
namespace {

constexpr int kBatch = 128;
constexpr int kTile = 4;
constexpr float kFirstLength = 0.1f;    // Of the random vectors that it starts from.
constexpr float kFirstSquares = 0.01f;  // Damps each vector's first steps.

float* floats(Lanes* blocks) { return reinterpret_cast<float*>(blocks); }

// Rows of whole blocks.
class Dense {
 public:
  void reset(int64_t height, int blocks) { cells_.assign(height * (blocks_ = blocks), Lanes{}); }
  int blocks() const { return blocks_; }
  Lanes* operator[](int64_t row) { return &cells_[row * blocks_]; }
  const Lanes* operator[](int64_t row) const { return &cells_[row * blocks_]; }

 private:
  LargeVector<Lanes> cells_;
  int blocks_ = 0;
};

// out[i] = the sum over k of a[i * down + k * across] * b[k], for a multiple of kTile rows.
void multiply(const float* a, int64_t down, int64_t across, const Dense& b, int rows, int depth,
              Dense& out) {
  for (int block = 0; block < b.blocks(); ++block) {
    for (int i = 0; i < rows; i += kTile) {
      Lanes sums[kTile] = {};
      for (int k = 0; k < depth; ++k) {
        const Lanes& other = b[k][block];
        for (int t = 0; t < kTile; ++t) sums[t].add_scaled(other, a[(i + t) * down + k * across]);
      }
      for (int t = 0; t < kTile; ++t) out[i + t][block] = sums[t];
    }
  }
}

float inner(const Lanes* a, const Lanes* b, int blocks) {
  Lanes sums{};
  for (int block = 0; block < blocks; ++block) {
    for (int v = 0; v < kVectors; ++v) sums.part[v] += a[block].part[v] * b[block].part[v];
  }
  for (int v = 1; v < kVectors; ++v) sums.part[0] += sums.part[v];
  return total(sums.part[0]);
}

void add_scaled(Lanes* to, const Lanes* from, float factor, int blocks) {
  for (int block = 0; block < blocks; ++block) to[block].add_scaled(from[block], factor);
}

// Returns what it multiplied by.
float normalise(Lanes* vector, int blocks) {
  const float factor = 1 / std::sqrt(inner(vector, vector, blocks) + 1e-12f);
  for (int k = 0; k < blocks * kLanes; ++k) floats(vector)[k] *= factor;
  return factor;
}

// (1 + x / 256) ^ 256, which is near enough to exp(x) for a gradient.
Vector rough_exp(Vector x) {
  Vector power = larger(x, splat(-40)) * (1.0f / 256) + 1.0f;
  for (int squarings = 0; squarings < 8; ++squarings) power *= power;
  return power;
}

// Sums of the table's vectors, at unit length.
struct Bags {
  struct Use {
    int32_t slot;
    float value;
  };
  std::vector<Use> uses;
  std::vector<size_t> ends;
  std::vector<float> shrinkage;  // What each sum was multiplied by.
  Dense units, slopes;

  void clear() { uses.clear(), ends.assign(1, 0), shrinkage.clear(); }
  void end_bag() { ends.push_back(uses.size()); }
  int size() const { return static_cast<int>(ends.size()) - 1; }
};

class Learner {
 public:
  Learner(const Matrix& texts, const Pattern& labels, Span<int32_t> slots, const Matrix& classes,
          const VectorTraining& training)
      : texts_(texts),
        classes_(classes),
        labels_(labels),
        slots_(slots),
        training_(training),
        blocks_(training.dimensions / kLanes),
        random_(training.seed),
        squares_(classes.width(), kFirstSquares),
        places_(labels.width(), -1) {}

  std::vector<float> run(Span<int32_t> rows, Span<float> start, const StopFlag& stop) {
    table_.reset(classes_.width(), blocks_);
    const float spread = kFirstLength * std::sqrt(12.0f / training_.dimensions);
    float* const cells = floats(table_[0]);
    const int64_t size = int64_t{classes_.width()} * training_.dimensions;
    if (start.empty()) {
      for (int64_t k = 0; k < size; ++k) cells[k] = (random_.uniform() - 0.5f) * spread;
    } else {
      require(start.size == size + classes_.width(), "the earlier vectors are of other terms");
      std::copy_n(start.data, size, cells);
      std::copy_n(start.data + size, squares_.size(), squares_.begin());
    }
    fill_urn(rows);
    std::vector<int32_t> order(rows.begin(), rows.end());
    for (int epoch = 0; epoch < training_.epochs; ++epoch) {
      random_.shuffle(order.data(), order.size());
      for (int64_t first = 0; first < rows.size; first += kBatch) {
        stop.check();
        const float done = (epoch + static_cast<float>(first) / rows.size) / training_.epochs;
        step({&order[first], std::min<int64_t>(kBatch, rows.size - first)},
             training_.rate * (1 - done));
      }
    }
    std::vector<float> state;
    state.reserve(size + squares_.size());
    state.insert(state.end(), cells, cells + size);
    state.insert(state.end(), squares_.begin(), squares_.end());
    return state;
  }

 private:
  void fill_urn(Span<int32_t> rows) {
    std::vector<float> sizes(labels_.width(), 0);
    for (int32_t row : rows) {
      for (int32_t label : labels_.columns(row)) ++sizes[label];
    }
    const auto lots = [&](int32_t label) { return std::ceil(2 * std::sqrt(sizes[label])); };
    for (int32_t label = 0; label < labels_.width(); ++label) {
      urn_.insert(urn_.end(), static_cast<size_t>(lots(label)), label);
    }
    for (int32_t label = 0; label < labels_.width(); ++label) {
      // How often it is expected among a batch's classes, as a draw or as a label.
      const float expected =
          lots(label) / urn_.size() * training_.rivals + sizes[label] / rows.size * kBatch + 1e-9f;
      chances_.push_back(-std::expm1(-expected));
      shifts_.push_back(training_.prior * std::log(sizes[label] + 1e-3f) -
                        std::log(chances_.back()));
    }
  }

  void choose_classes(Span<int32_t> rows) {
    for (int32_t label : chosen_) places_[label] = -1;
    chosen_.clear();
    rivals_.clear();
    const auto choose = [&](int32_t label) {
      if (places_[label] >= 0) return;
      places_[label] = static_cast<int32_t>(chosen_.size());
      chosen_.push_back(label);
      const Row row = classes_.row(label);
      for (int64_t k = 0; k < row.size; ++k)
        rivals_.uses.push_back({row.columns[k], row.values[k]});
      rivals_.end_bag();
    };
    for (int32_t row : rows) {
      for (int32_t label : labels_.columns(row)) choose(label);
    }
    for (int draw = 0; draw < training_.rivals; ++draw)
      choose(urn_[random_.below(static_cast<uint32_t>(urn_.size()))]);
  }

  void choose_terms(Span<int32_t> rows) {
    batch_.clear();
    for (int64_t i = 0; i < rows.size; ++i) {
      if (i + 2 < rows.size) metatd::prefetch(texts_.row(rows[i + 2]));
      const Row row = texts_.row(rows[i]);
      size_t end = batch_.uses.size();
      batch_.uses.resize(end + row.size);
      for (int64_t k = 0; k < row.size; ++k) {
        const int32_t slot = slots_[row.columns[k]];
        batch_.uses[end] = {slot, row.values[k]};
        end += (slot >= 0) & (random_.uniform() >= training_.dropout);
      }
      batch_.uses.resize(end);
      batch_.end_bag();
    }
  }

  void prefetch(const Bags& bags, size_t use) const {
    if (use >= bags.uses.size()) return;
    for (int block = 0; block < blocks_; ++block)
      __builtin_prefetch(table_[bags.uses[use].slot] + block);
    __builtin_prefetch(&squares_[bags.uses[use].slot]);
  }

  void add_up(Bags& bags, int height) const {
    bags.units.reset(height, blocks_);
    bags.slopes.reset(height, blocks_);
    for (int i = 0; i < bags.size(); ++i) {
      for (size_t u = bags.ends[i]; u < bags.ends[i + 1]; ++u) {
        prefetch(bags, u + 16);
        add_scaled(bags.units[i], table_[bags.uses[u].slot], bags.uses[u].value, blocks_);
      }
      bags.shrinkage.push_back(normalise(bags.units[i], blocks_));
    }
  }

  void descend(Bags& bags, float rate) {
    for (int i = 0; i < bags.size(); ++i) {
      Lanes* const slope = bags.slopes[i];
      // A unit vector moves only across itself.
      add_scaled(slope, bags.units[i], -inner(slope, bags.units[i], blocks_), blocks_);
      const float square = inner(slope, slope, blocks_);
      for (size_t u = bags.ends[i]; u < bags.ends[i + 1]; ++u) {
        prefetch(bags, u + 16);
        const float factor = bags.uses[u].value * bags.shrinkage[i];
        const float squares = squares_[bags.uses[u].slot] += square * factor * factor;
        add_scaled(table_[bags.uses[u].slot], slope, -rate * factor / std::sqrt(squares), blocks_);
      }
    }
  }

  // Turns one text's cosines into the derivatives of its loss.
  void to_errors(Lanes* cosines, Span<int32_t> own) {
    Vector sums{};
    for (int block = 0; block < errors_.blocks(); ++block) {
      for (int v = 0; v < kVectors; ++v) {
        Vector& value = cosines[block].part[v];
        sums += value = rough_exp((value - 0.5f) * training_.scale + offsets_[0][block].part[v]);
      }
    }
    float sum = total(sums);
    for (int32_t label : own) {  // These are there for certain, and so need no correction.
      float& value = floats(cosines)[places_[label]];
      sum -= value;
      sum += value *= chances_[label];
    }
    const float weight = std::sqrt(static_cast<float>(own.size));
    const float factor = weight / std::max(sum, 1e-30f);
    for (int k = 0; k < errors_.blocks() * kLanes; ++k) floats(cosines)[k] *= factor;
    for (int32_t label : own) floats(cosines)[places_[label]] -= 1 / weight;
  }

  void step(Span<int32_t> rows, float rate) {
    choose_classes(rows);
    choose_terms(rows);
    const int count = rivals_.size(), wide = blocks_for(count), padded = wide * kLanes;
    const int dimensions = training_.dimensions;
    add_up(rivals_, padded);
    add_up(batch_, kBatch);
    offsets_.reset(1, wide);
    for (int c = 0; c < padded; ++c)
      floats(offsets_[0])[c] = c < count ? shifts_[chosen_[c]] : -1e3f;
    turned_.reset(dimensions, wide);
    for (int block = 0; block < wide; ++block) {
      for (int k = 0; k < dimensions; ++k) {
        for (int lane = 0; lane < kLanes; ++lane)
          floats(turned_[k] + block)[lane] = floats(rivals_.units[block * kLanes + lane])[k];
      }
    }
    errors_.reset(kBatch, wide);
    multiply(floats(batch_.units[0]), dimensions, 1, turned_, kBatch, dimensions, errors_);
    for (int i = 0; i < rows.size; ++i) to_errors(errors_[i], labels_.columns(rows[i]));
    multiply(floats(errors_[0]), padded, 1, rivals_.units, kBatch, count, batch_.slopes);
    multiply(floats(errors_[0]), 1, padded, batch_.units, padded, kBatch, rivals_.slopes);
    descend(rivals_, rate);
    descend(batch_, rate);
  }

  const Matrix &texts_, &classes_;
  const Pattern& labels_;
  Span<int32_t> slots_;
  const VectorTraining& training_;
  int blocks_;
  Random random_;
  Dense table_;
  std::vector<float> squares_;           // By slot.
  std::vector<float> chances_, shifts_;  // By class.
  std::vector<int32_t> urn_;

  // Of one step.
  std::vector<int32_t> places_, chosen_;
  Bags batch_, rivals_;
  Dense turned_, offsets_, errors_;
};

}  // namespace

std::vector<float> learn_vectors(const Matrix& texts, const Pattern& labels, Span<int32_t> rows,
                                 Span<int32_t> slots, const Matrix& classes,
                                 const VectorTraining& training, Span<float> start,
                                 const StopFlag& stop) {
  require(labels.height() == texts.height() && labels.width() == classes.height() &&
              slots.size == texts.width(),
          "the labels, the classes or the slots do not fit the texts");
  require(classes.width() > 0 && training.dimensions > 0 && training.dimensions % kLanes == 0 &&
              training.rivals >= 0,
          "a bad size of vectors");
  check_indices(rows, texts.height());
  for (int32_t slot : slots)
    require(slot >= -1 && slot < classes.width(), "a slot is out of range");
  for (int32_t row : rows) require(!labels.columns(row).empty(), "a row has no label");
  return Learner(texts, labels, slots, classes, training).run(rows, start, stop);
}

}  // namespace metatd
