// Spherical k-means with a limit on each cluster's size.
#pragma once

#include "core/large_vector.hpp"
#include "tree/local_problem.hpp"

namespace metatd {

// A round is `compare` on every row, which threads may share, and then `reassign`.
class Clustering {
 public:
  // It starts from random clusters of `rows`, and goes on reading the matrix.
  Clustering(const Matrix& matrix, Span<int32_t> rows, int clusters, int32_t capacity,
             uint64_t seed);

  void compare(int32_t first, int32_t end, const StopFlag& stop);
  void reassign(const StopFlag& stop);
  const std::vector<int32_t>& choices() const { return choices_; }

 private:
  static constexpr int kFavourites = 6;

  struct Use {
    int32_t place;  // A row or a cluster.
    float value;
  };
  // A term's part of the clusters' sums. Most terms occur in only a few.
  struct Term {
    size_t start;   // In `few_`; or in `full_`,
    int32_t count;  // if this is -1.
  };
  struct Wish {
    float gain;  // By its first favourite, over the mean cluster.
    int32_t favourites[kFavourites];
  };

  void add_up();
  void cosines_of(int32_t row, float* cosines) const;

  LocalProblem problem_;
  int clusters_;
  int32_t capacity_;
  std::vector<int32_t> choices_;
  std::vector<Wish> wishes_;
  std::vector<int64_t> offsets_;  // By term, in `uses_`.
  LargeVector<Use> uses_, few_;
  LargeVector<Term> terms_;
  LargeVector<float> full_;
  std::vector<float> squares_;
};

}  // namespace metatd
