#include "network.hpp"

#include <cmath>
#include <cstring>

namespace metatd {
namespace {

// A smaller error than this is passed back only now and then, scaled up to keep its expectation.
constexpr float kSmallError = 0.02f;
// Most candidates are hopeless. One whose last error was below this is scored only every few
// epochs.
constexpr float kHopeless = 0.002f;
constexpr int kRest = 4;

struct Layer {
  Lanes block[kHiddenBlocks];

  float* floats() { return reinterpret_cast<float*>(block); }
  void add_scaled(const Layer& other, float factor) {
    for (int b = 0; b < kHiddenBlocks; ++b) block[b].add_scaled(other.block[b], factor);
  }
};

class Network {
 public:
  explicit Network(int64_t inputs) : inputs_(inputs), rows_(inputs + 2, Layer{}) {}

  int64_t size() const { return (inputs_ + 2) * kHiddenUnits; }
  float* floats() { return rows_[0].floats(); }

  float forward(const float* input, Layer& hidden) const {
    Layer even = rows_[inputs_], odd{};  // Two chains hide the latency of each multiply-add.
    int64_t i = 0;
    for (; i + 2 <= inputs_; i += 2) {
      even.add_scaled(rows_[i], input[i]);
      odd.add_scaled(rows_[i + 1], input[i + 1]);
    }
    if (i < inputs_) even.add_scaled(rows_[i], input[i]);
    Vector sum{};
    for (int b = 0; b < kHiddenBlocks; ++b) {
      for (int v = 0; v < kVectors; ++v) {
        Vector active = larger(even.block[b].part[v] + odd.block[b].part[v], Vector{});
        if (b == 0 && v == 0) active[0] = 1;
        hidden.block[b].part[v] = active;
        sum += active * rows_[inputs_ + 1].block[b].part[v];
      }
    }
    return total(sum);
  }

  void backward(const float* input, const Layer& hidden, float error, Network& gradient) const {
    Layer delta;
    for (int b = 0; b < kHiddenBlocks; ++b) {
      for (int v = 0; v < kVectors; ++v) {
        const Vector passed = rows_[inputs_ + 1].block[b].part[v] * error;
        delta.block[b].part[v] = hidden.block[b].part[v] > 0 ? passed : Vector{};
      }
    }
    delta.block[0].set(0, 0);
    for (int64_t i = 0; i < inputs_; ++i) gradient.rows_[i].add_scaled(delta, input[i]);
    gradient.rows_[inputs_].add_scaled(delta, 1);
    gradient.rows_[inputs_ + 1].add_scaled(hidden, error);
  }

 private:
  int64_t inputs_;
  std::vector<Layer> rows_;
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

int64_t sample_count(const Samples& samples) {
  require(samples.inputs > 0 && samples.features.size % samples.inputs == 0, "ragged samples");
  return samples.features.size / samples.inputs;
}

}  // namespace

std::vector<float> run_networks(Span<float> parameters, const Samples& samples) {
  std::vector<float> outputs(sample_count(samples), 0);
  Network network(samples.inputs);
  require(!parameters.empty() && parameters.size % network.size() == 0,
          "a network has other inputs");
  const float share = static_cast<float>(network.size()) / static_cast<float>(parameters.size);
  Layer hidden;
  for (int64_t start = 0; start < parameters.size; start += network.size()) {
    std::memcpy(network.floats(), &parameters[start], network.size() * sizeof(float));
    for (size_t s = 0; s < outputs.size(); ++s) {
      outputs[s] += share * network.forward(&samples.features[s * samples.inputs], hidden);
    }
  }
  return outputs;
}

std::vector<float> train_network(const Samples& samples, Span<int64_t> offsets, Span<uint8_t> truth,
                                 Span<float> guesses, Span<int32_t> documents,
                                 const NetworkTraining& training, const StopFlag& stop) {
  check_offsets(offsets, sample_count(samples));
  check_indices(documents, offsets.size - 1);
  require(truth.size == sample_count(samples) && guesses.size == truth.size && training.batch > 0,
          "each sample needs a truth and a guess");
  Random random(training.seed);
  Network network(samples.inputs), gradient(samples.inputs);
  const float spread = std::sqrt(3.0f / static_cast<float>(samples.inputs));
  for (int64_t p = 0; p < network.size(); ++p)
    network.floats()[p] = (random.uniform() - 0.5f) * spread;
  std::fill_n(network.floats() + network.size() - kHiddenUnits, kHiddenUnits, 0.0f);

  Adam adam(network.size());
  std::vector<int32_t> order(documents.begin(), documents.end());
  std::vector<Layer> hidden;
  std::vector<float> errors;
  std::vector<int64_t> scored;
  std::vector<uint8_t> hopeless(truth.size, 0), rights;
  const double total = double(training.epochs) * order.size();
  int64_t done = 0;
  for (int epoch = 0; epoch < training.epochs; ++epoch) {
    random.shuffle(order.data(), order.size());
    for (size_t at = 0; at < order.size(); ++at) {
      const int32_t document = order[at], next = order[(at + 1) % order.size()];
      for (int64_t s = offsets[next]; s < offsets[next + 1]; ++s) {
        if (hopeless[s] && (s + epoch) % kRest) continue;
        for (int64_t i = 0; i < samples.inputs; i += 16) {
          __builtin_prefetch(&samples.features[s * samples.inputs + i]);
        }
      }
      scored.clear(), rights.clear();
      for (int64_t s = offsets[document]; s < offsets[document + 1]; ++s) {
        if (hopeless[s] && (s + epoch) % kRest) continue;
        scored.push_back(s);
        rights.push_back(truth[s]);
      }
      const auto input = [&](size_t c) { return &samples.features[scored[c] * samples.inputs]; };
      if (hidden.size() < scored.size()) hidden.resize(scored.size());
      errors.resize(scored.size());
      for (size_t c = 0; c < scored.size(); ++c)
        errors[c] = guesses[scored[c]] + network.forward(input(c), hidden[c]);
      to_errors(errors, rights.data(), training.exclusive);
      for (size_t c = 0; c < scored.size(); ++c) {
        const bool rested = std::exchange(hopeless[scored[c]], !rights[c] && errors[c] < kHopeless);
        const float size = std::abs(errors[c]) * (rested && hopeless[scored[c]] ? kRest : 1);
        if (size < kSmallError * random.uniform()) continue;
        network.backward(input(c), hidden[c], std::copysign(std::max(size, kSmallError), errors[c]),
                         gradient);
      }
      if (++done % training.batch == 0) {
        stop.check();
        const auto rate = static_cast<float>(training.rate * (1 - done / total));
        adam.step(network.floats(), gradient.floats(), rate, training.decay);
      }
    }
  }
  return {network.floats(), network.floats() + network.size()};
}

}  // namespace metatd
