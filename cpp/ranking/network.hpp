// A network with one hidden layer of rectified units, which scores one candidate at a time.
//
// Its parameters are a matrix of `inputs + 2` rows by hidden units: each input's weights, the
// hidden biases, and the output weights. Unit 0 is held at 1, to serve as the output's bias.
#pragma once

#include "core/lanes.hpp"
#include "evidence/findings.hpp"

namespace metatd {

inline constexpr int kHiddenBlocks = 2;
inline constexpr int kHiddenUnits = kHiddenBlocks * kLanes;

// Rows of inputs, which `offsets` divides into documents. They lie in several tables, each with
// whole documents.
class Samples {
 public:
  Samples(const std::vector<Span<float>>& tables, int64_t inputs, Span<int64_t> offsets);

  const float* row(int32_t document, int64_t sample) const {
    return starts_[document] + (sample - offsets[document]) * inputs;
  }
  void prefetch(int32_t document) const {
    __builtin_prefetch(&starts_[document]);
    __builtin_prefetch(&offsets[document]);
  }
  int32_t documents() const { return static_cast<int32_t>(starts_.size()); }
  int64_t size() const { return offsets[offsets.size - 1]; }

  const int64_t inputs;
  const Span<int64_t> offsets;

 private:
  std::vector<const float*> starts_;
};

struct Layer {
  Lanes block[kHiddenBlocks];
};

// Several networks, whose parameters lie one after another. An input is its signal less the mean,
// times the scale, and at most `farthest` from 0.
class Networks {
 public:
  Networks(Span<float> parameters, Span<float> means, Span<float> scales, float farthest);

  // For each candidate, the networks' mean output. Input i is the findings' signal columns[i].
  std::vector<float> outputs(const std::vector<Findings*>& findings, const Pattern& candidates,
                             Span<int32_t> columns, const StopFlag& stop) const;

  // Turns rows of signals into inputs.
  void standardise(float* rows, int64_t size) const;

 private:
  std::vector<Layer> rows_;
  std::vector<float> means_, scales_;
  float farthest_;
};

// Each input's sum, and then each one's sum of squares.
std::vector<double> moments(Span<float> rows, int64_t inputs);

// One network's output for the samples of the listed documents.
std::vector<float> run_network(Span<float> parameters, const Samples& samples,
                               Span<int32_t> documents);

struct NetworkTraining {
  // True: a document's candidates and "none of them" compete in one softmax.
  // False: each candidate has a logistic loss of its own.
  bool exclusive;
  int epochs;
  int batch;  // Documents per step.
  float rate, decay;
  uint64_t seed;
};

// Minimises the log loss by AdamW, with a rate that falls linearly to 0. Only the listed
// documents are used. Each sample's `guess` is added
// to its output, so that the network learns only a correction.
std::vector<float> train_network(const Samples& samples, Span<uint8_t> truth, Span<float> guesses,
                                 Span<int32_t> documents, const NetworkTraining& training,
                                 const StopFlag& stop);

}  // namespace metatd
