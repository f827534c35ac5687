#include "ranking/network.hpp"

#include <cmath>
#include <cstring>

namespace metatd {
namespace {

// A smaller error than this is passed back only now and then, scaled up to keep its expectation.
constexpr float kSmallError = 0.02f;
// Most candidates are hopeless. One whose last error was below this is scored only every few
// epochs.
constexpr float kHopeless = 0.002f;
constexpr int kRest = 6;

void add_scaled(Layer& to, const Layer& from, float factor) {
  for (int b = 0; b < kHiddenBlocks; ++b) to.block[b].add_scaled(from.block[b], factor);
}

// So many samples share each load of a weight, and their sums just fit the registers.
constexpr int kTogether = kVectorWidth == 8 ? 3 : 1;

// Adds one network's outputs for `count` samples. `hidden` and `outputs` need room for kTogether
// more.
template <class Input>
void forward(const Layer* rows, int64_t inputs, Input input, int64_t count, Layer* hidden,
             float* outputs) {
  constexpr int kParts = kHiddenUnits / kVectorWidth;
  const auto part = [](auto& layer, int v) -> auto& {
    return layer.block[v / kVectors].part[v % kVectors];
  };
  for (int64_t first = 0; first < count; first += kTogether) {
    const float* own[kTogether];
    Vector sums[kTogether][kParts];
    for (int t = 0; t < kTogether; ++t) {
      own[t] = input(std::min(first + t, count - 1));
      for (int v = 0; v < kParts; ++v) sums[t][v] = part(rows[inputs], v);
    }
    for (int64_t i = 0; i < inputs; ++i) {
      for (int v = 0; v < kParts; ++v) {
        for (int t = 0; t < kTogether; ++t) sums[t][v] += part(rows[i], v) * own[t][i];
      }
    }
    for (int t = 0; t < kTogether; ++t) {
      Vector sum{};
      for (int v = 0; v < kParts; ++v) {
        Vector active = larger(sums[t][v], Vector{});
        if (v == 0) active[0] = 1;
        part(hidden[first + t], v) = active;
        sum += active * part(rows[inputs + 1], v);
      }
      outputs[first + t] += total(sum);
    }
  }
}

std::vector<Layer> layers_of(Span<float> parameters, int64_t inputs) {
  require(!parameters.empty() && parameters.size % ((inputs + 2) * kHiddenUnits) == 0,
          "a network has other inputs");
  std::vector<Layer> rows(parameters.size / kHiddenUnits);
  std::memcpy(rows.data(), parameters.data, parameters.size * sizeof(float));
  return rows;
}

// What one step's samples have passed back. Adding them up input by input writes each once.
class Gradient {
 public:
  explicit Gradient(int64_t inputs) : inputs_(inputs), rows_(inputs + 2, Layer{}) {}

  void add(const Layer& outgoing, const float* input, const Layer& hidden, float error) {
    Layer& delta = deltas_.emplace_back();
    for (int b = 0; b < kHiddenBlocks; ++b) {
      for (int v = 0; v < kVectors; ++v) {
        const Vector passed = outgoing.block[b].part[v] * error;
        delta.block[b].part[v] = hidden.block[b].part[v] > 0 ? passed : Vector{};
      }
    }
    delta.block[0].set(0, 0);
    samples_.push_back(input);
    add_scaled(rows_[inputs_], delta, 1);
    add_scaled(rows_[inputs_ + 1], hidden, error);
  }

  float* finish() {
    for (int64_t first = 0; first < inputs_; first += kTogether) {
      int64_t own[kTogether];
      for (int t = 0; t < kTogether; ++t) own[t] = std::min(first + t, inputs_ - 1);
      Layer sums[kTogether] = {};
      for (size_t s = 0; s < samples_.size(); ++s) {
        for (int t = 0; t < kTogether; ++t) add_scaled(sums[t], deltas_[s], samples_[s][own[t]]);
      }
      for (int t = 0; t < kTogether; ++t) rows_[own[t]] = sums[t];
    }
    samples_.clear(), deltas_.clear();
    return reinterpret_cast<float*>(rows_.data());
  }

 private:
  int64_t inputs_;
  std::vector<Layer> rows_, deltas_;
  std::vector<const float*> samples_;
};

class Adam {
 public:
  explicit Adam(int64_t size) : means_(size, 0), squares_(size, 0) {}

  // Takes one step, and clears the gradient.
  void step(float* parameters, float* gradient, float rate, float decay) {
    const float mean_scale = rate / (1 - (mean_bias_ *= 0.9f));
    const float square_scale = 1 / (1 - (square_bias_ *= 0.99f));
    mean_bias_ = std::max(mean_bias_, 1e-9f);  // Here and below, keeps clear of slow denormals.
    square_bias_ = std::max(square_bias_, 1e-9f);
    for (size_t p = 0; p < means_.size(); ++p) {
      means_[p] = 0.9f * means_[p] + 0.1f * gradient[p] + 1e-20f;
      squares_[p] = 0.99f * squares_[p] + 0.01f * gradient[p] * gradient[p] + 1e-14f;
      parameters[p] -= mean_scale * means_[p] / std::sqrt(squares_[p] * square_scale) +
                       rate * decay * parameters[p];
      gradient[p] = 0;
    }
  }

 private:
  std::vector<float> means_, squares_;
  float mean_bias_ = 1, square_bias_ = 1;
};

// Turns a document's outputs into the derivatives of its loss.
void to_errors(std::vector<float>& outputs, const uint8_t* truth, bool exclusive) {
  float highest = 0, total = 0, rights = 0;
  if (exclusive) {
    for (float output : outputs) highest = std::max(highest, output);
    total = std::exp(-highest);
    for (size_t c = 0; c < outputs.size(); ++c) {
      total += outputs[c] = std::exp(std::max(outputs[c] - highest, -40.0f));
      rights += truth[c];
    }
  }
  for (size_t c = 0; c < outputs.size(); ++c) {
    outputs[c] = exclusive ? outputs[c] / total - truth[c] / std::max(rights, 1.0f)
                           : 1 / (1 + std::exp(-std::max(outputs[c], -40.0f))) - truth[c];
  }
}

}  // namespace

Samples::Samples(const std::vector<Span<float>>& tables, int64_t inputs, Span<int64_t> offsets)
    : inputs(inputs), offsets(offsets) {
  require(inputs > 0 && !offsets.empty() && offsets.size <= INT32_MAX, "there are no samples");
  int64_t rows = 0;
  for (const Span<float>& table : tables) rows += table.size / inputs;
  check_offsets(offsets, rows);
  Span<float> left;
  auto next = tables.begin();
  for (int64_t document = 0; document + 1 < offsets.size; ++document) {
    const int64_t size = (offsets[document + 1] - offsets[document]) * inputs;
    while (left.empty() && next != tables.end()) left = *next++;
    require(size <= left.size, "a document's samples lie in two tables");
    starts_.push_back(left.data);
    left = {left.data + size, left.size - size};
  }
}

Networks::Networks(Span<float> parameters, Span<float> means, Span<float> scales, float farthest)
    : rows_(layers_of(parameters, means.size)),
      means_(means.begin(), means.end()),
      scales_(scales.begin(), scales.end()),
      farthest_(farthest) {
  require(!means.empty() && scales.size == means.size && farthest > 0, "a signal has no scale");
}

void Networks::standardise(float* rows, int64_t size) const {
  const auto inputs = static_cast<int64_t>(means_.size());
  require(size % inputs == 0, "ragged samples");
  const float farthest = farthest_;
  for (float* __restrict row = rows; row < rows + size; row += inputs) {
    for (int64_t i = 0; i < inputs; ++i) {
      row[i] = std::min(farthest, std::max(-farthest, (row[i] - means_[i]) * scales_[i]));
    }
  }
}

std::vector<float> Networks::outputs(const std::vector<Findings*>& findings,
                                     const Pattern& candidates, Span<int32_t> columns,
                                     const StopFlag& stop) const {
  const SignalReader reader(findings, candidates);
  const auto inputs = static_cast<int64_t>(means_.size());
  require(reader.signals() == inputs && columns.size == inputs, "a network has other inputs");
  check_indices(columns, inputs);
  bool in_order = true;
  for (int64_t i = 0; i < inputs; ++i) in_order &= columns[i] == i;
  const float share = static_cast<float>(inputs + 2) / static_cast<float>(rows_.size());
  std::vector<float> result(candidates.size()), rows, row(inputs), sums;
  std::vector<Layer> hidden;
  for (int32_t document = 0; document < candidates.height(); ++document) {
    stop.check();
    const int64_t count = candidates.columns(document).size;
    if (static_cast<int64_t>(hidden.size()) < count + kTogether) {
      hidden.resize(count + kTogether);
      rows.resize(hidden.size() * inputs);
    }
    reader.read(document, rows.data());
    for (int64_t c = 0; c < count && !in_order; ++c) {
      for (int64_t i = 0; i < inputs; ++i) row[i] = rows[c * inputs + columns[i]];
      std::copy(row.begin(), row.end(), &rows[c * inputs]);
    }
    standardise(rows.data(), count * inputs);
    sums.assign(count + kTogether, 0.0f);
    const auto input = [&](int64_t c) { return &rows[c * inputs]; };
    for (size_t first = 0; first < rows_.size(); first += inputs + 2) {
      forward(&rows_[first], inputs, input, count, hidden.data(), sums.data());
    }
    for (int64_t c = 0; c < count; ++c) result[candidates.start(document) + c] = share * sums[c];
  }
  return result;
}

std::vector<double> moments(Span<float> rows, int64_t inputs) {
  require(inputs > 0 && rows.size % inputs == 0, "ragged samples");
  std::vector<double> sums(2 * inputs, 0);
  for (const float* row = rows.begin(); row < rows.end(); row += inputs) {
    for (int64_t i = 0; i < inputs; ++i) {
      sums[i] += row[i];
      sums[inputs + i] += double{row[i]} * row[i];
    }
  }
  return sums;
}

std::vector<float> run_network(Span<float> parameters, const Samples& samples,
                               Span<int32_t> documents) {
  const Span<int64_t> offsets = samples.offsets;
  check_indices(documents, samples.documents());
  const std::vector<Layer> rows = layers_of(parameters, samples.inputs);
  std::vector<float> outputs;
  std::vector<Layer> hidden;
  for (int32_t document : documents) {
    const int64_t first = offsets[document], count = offsets[document + 1] - first;
    const size_t done = outputs.size();
    hidden.resize(std::max<size_t>(hidden.size(), count + kTogether));
    outputs.resize(done + count + kTogether);
    const auto input = [&](int64_t c) { return samples.row(document, first + c); };
    forward(rows.data(), samples.inputs, input, count, hidden.data(), &outputs[done]);
    outputs.resize(done + count);
  }
  return outputs;
}

std::vector<float> train_network(const Samples& samples, Span<uint8_t> truth, Span<float> guesses,
                                 Span<int32_t> documents, const NetworkTraining& training,
                                 const StopFlag& stop) {
  const Span<int64_t> offsets = samples.offsets;
  check_indices(documents, samples.documents());
  require(truth.size == samples.size() && guesses.size == truth.size && training.batch > 0,
          "each sample needs a truth and a guess");
  Random random(training.seed);
  std::vector<Layer> rows(samples.inputs + 2, Layer{});
  float* const parameters = reinterpret_cast<float*>(rows.data());
  const int64_t size = (samples.inputs + 2) * kHiddenUnits;
  const float spread = std::sqrt(3.0f / static_cast<float>(samples.inputs));
  for (int64_t p = 0; p < size - kHiddenUnits; ++p)
    parameters[p] = (random.uniform() - 0.5f) * spread;

  Gradient gradient(samples.inputs);
  Adam adam(size);
  std::vector<int32_t> order(documents.begin(), documents.end());
  std::vector<Layer> hidden;
  std::vector<float> errors;
  std::vector<int64_t> scored, waiting;
  std::vector<uint8_t> hopeless(truth.size, 0), rights;
  const double total = double(training.epochs) * order.size();
  int64_t done = 0;
  for (int epoch = 0; epoch < training.epochs && !order.empty(); ++epoch) {
    random.shuffle(order.data(), order.size());
    const auto ahead = [&](size_t at) { return order[std::min(at, order.size() - 1)]; };
    // The samples lie all over memory, so each step fetches what the next few will read.
    const auto prepare = [&](size_t at) {
      samples.prefetch(ahead(at + 4));
      const int64_t later = offsets[ahead(at + 2)], last = offsets[ahead(at + 2) + 1];
      for (int64_t s = later; s < last; s += 16) __builtin_prefetch(&guesses[s]);
      for (int64_t s : {later, last}) {
        __builtin_prefetch(truth.data + s);
        __builtin_prefetch(hopeless.data() + s);
      }
      const int32_t next = ahead(at);
      waiting.resize(offsets[next + 1] - offsets[next]);
      size_t count = 0;
      int turn = static_cast<int>((offsets[next] + epoch) % kRest);
      for (int64_t s = offsets[next]; s < offsets[next + 1]; ++s) {
        waiting[count] = s;
        count += !hopeless[s] | (turn == 0);
        turn = turn + 1 == kRest ? 0 : turn + 1;
      }
      waiting.resize(count);
      for (int64_t s : waiting) {
        const float* const row = samples.row(next, s);
        for (int64_t i = 0; i < samples.inputs; i += 16) __builtin_prefetch(row + i);
        __builtin_prefetch(row + samples.inputs - 1);
      }
    };
    prepare(0);
    for (size_t at = 0; at < order.size(); ++at) {
      const int32_t document = order[at];
      scored.swap(waiting);
      prepare(at + 1);
      rights.resize(scored.size());
      for (size_t c = 0; c < scored.size(); ++c) rights[c] = truth[scored[c]];
      const auto input = [&](size_t c) { return samples.row(document, scored[c]); };
      if (hidden.size() < scored.size() + kTogether) hidden.resize(scored.size() + kTogether);
      errors.resize(scored.size() + kTogether);
      for (size_t c = 0; c < scored.size(); ++c) errors[c] = guesses[scored[c]];
      forward(rows.data(), samples.inputs, input, scored.size(), hidden.data(), errors.data());
      errors.resize(scored.size());
      to_errors(errors, rights.data(), training.exclusive);
      for (size_t c = 0; c < scored.size(); ++c) {
        const bool rested = std::exchange(hopeless[scored[c]], !rights[c] && errors[c] < kHopeless);
        const float error = std::abs(errors[c]) * (rested && hopeless[scored[c]] ? kRest : 1);
        if (error < kSmallError * random.uniform()) continue;
        gradient.add(rows.back(), input(c), hidden[c],
                     std::copysign(std::max(error, kSmallError), errors[c]));
      }
      if (++done % training.batch == 0) {
        stop.check();
        const auto rate = static_cast<float>(training.rate * (1 - done / total));
        adam.step(parameters, gradient.finish(), rate, training.decay);
      }
    }
  }
  return {parameters, parameters + size};
}

}  // namespace metatd
