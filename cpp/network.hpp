// A network with one hidden layer of rectified units, which scores one candidate at a time.
//
// Its parameters are a matrix of `inputs + 2` rows by hidden units: each input's weights, the
// hidden biases, and the output weights. Unit 0 is held at 1, to serve as the output's bias.
#pragma once

#include "lanes.hpp"
#include "sparse.hpp"

namespace metatd {

inline constexpr int kHiddenBlocks = 2;
inline constexpr int kHiddenUnits = kHiddenBlocks * kLanes;

struct Samples {
  Span<float> features;  // Row by row.
  int64_t inputs;
};

// The mean output of several networks whose parameters lie one after another.
std::vector<float> run_networks(Span<float> parameters, const Samples& samples);

struct NetworkTraining {
  // True: a document's candidates and "none of them" compete in one softmax.
  // False: each candidate has a logistic loss of its own.
  bool exclusive;
  int epochs;
  int batch;  // Documents per step.
  float rate, decay;
  uint64_t seed;
};

// Minimises the log loss by AdamW, with a rate that falls linearly to 0. `offsets` divides the
// samples into documents, of which only the listed ones are used. Each sample's `guess` is added
// to its output, so that the network learns only a correction.
std::vector<float> train_network(const Samples& samples, Span<int64_t> offsets, Span<uint8_t> truth,
                                 Span<float> guesses, Span<int32_t> documents,
                                 const NetworkTraining& training, const StopFlag& stop);

}  // namespace metatd
