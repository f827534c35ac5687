// The documents of one parent, over only the features that they use.
#pragma once

#include <cstring>

#include "core/sparse.hpp"

namespace metatd {

// A weight's key holds its feature above its child's slot within a panel of siblings.
inline constexpr int kSlotBits = 8;
inline constexpr int kPanelWidth = 1 << kSlotBits;
inline constexpr int64_t kMaxFeatures = int64_t{1} << (32 - kSlotBits);

// Key in the high half and float bits in the low half, so that one sort orders a panel.
inline uint64_t pack_weight(int32_t feature, int slot, float weight) {
  uint32_t bits;
  std::memcpy(&bits, &weight, sizeof bits);
  return (static_cast<uint64_t>(feature) << kSlotBits | static_cast<uint64_t>(slot)) << 32 | bits;
}

class LocalProblem {
 public:
  // Takes `rows` of the matrix as the ascending `documents`. The matrix must outlive their use.
  void select(const Matrix& matrix, Span<int32_t> rows, Span<int32_t> documents);

  // Each row's loss counts so many times. After `select`, once.
  void weigh(Span<float> weights);

  int32_t size() const { return static_cast<int32_t>(rows_.size()); }
  int32_t feature_count() const { return static_cast<int32_t>(features_.size()); }
  int32_t global_feature(int32_t local) const { return features_[local]; }
  const Row& row(int32_t i) const { return rows_[i]; }
  float squared_norm(int32_t i) const { return squared_norms_[i]; }
  float weight(int32_t i) const { return weights_.empty() ? 1.0f : weights_[i]; }

  // Calls visit(i) for each of the ascending `documents` that is row i of this problem.
  template <class Visit>
  void locate(Span<int32_t> documents, Visit visit) const {
    auto at = documents_.begin();
    for (int32_t document : documents) {
      at = std::lower_bound(at, documents_.end(), document);
      if (at == documents_.end()) return;
      if (*at == document) visit(static_cast<int32_t>(at - documents_.begin()));
    }
  }

 private:
  void renumber_features(int32_t width, int64_t entries);

  std::vector<int32_t> documents_, features_, columns_, used_before_;
  std::vector<uint64_t> used_;
  std::vector<Row> rows_;
  std::vector<float> squared_norms_, weights_;
};

}  // namespace metatd
