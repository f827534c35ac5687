// A vector for each term and each class, so that a text's terms add up to point at its classes.
#pragma once

#include "core/sparse.hpp"

namespace metatd {

struct VectorTraining {
  int dimensions;  // A multiple of 16.
  int epochs;
  int rivals;     // The classes drawn for each batch of texts, besides its own.
  float rate;     // Adagrad's.
  float dropout;  // The share of a text's terms that is left out each time.
  float scale;    // Of the cosines in the softmax.
  float prior;    // How much of a class's frequency the softmax is told, and so need not learn.
  uint64_t seed;
};

// Returns a vector for each column of `classes`, one after another. A class is the weighted sum of
// those that its row lists, and a text of those that `slots` gives its features, where that is
// not -1. It minimises the log loss of a sampled softmax over scale * cos(text, class), on the
// listed `rows`. After the vectors comes a number for each, with which a later call can `start`
// where this one ended.
std::vector<float> learn_vectors(const Matrix& texts, const Pattern& labels, Span<int32_t> rows,
                                 Span<int32_t> slots, const Matrix& classes,
                                 const VectorTraining& training, Span<float> start,
                                 const StopFlag& stop);

}  // namespace metatd
