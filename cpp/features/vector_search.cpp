#include "features/vector_search.hpp"

#include <cmath>
#include <cstring>

#include "core/highest.hpp"
#include "core/lanes.hpp"

namespace metatd {
namespace {

constexpr int kQueries =
    32;  // Go through the table together. Their codes lie [dimension/4][query][4].
constexpr int kOffset = 64;  // Makes a query's codes unsigned, as the instruction wants them.

// The products of one vector with each of the first `count` queries, rounded up to eights.
void multiply(const uint8_t* queries, int count, const int8_t* vector, int dimensions,
              int32_t* products) {
#ifdef __AVX2__
  const auto run = [&](auto eights) {
    __m256i sums[eights()] = {};
    const __m256i ones = _mm256_set1_epi16(1);
    for (int k = 0; k < dimensions; k += 4) {
      int32_t four;
      std::memcpy(&four, vector + k, sizeof four);
      for (int e = 0; e < eights(); ++e) {
        const auto* codes = reinterpret_cast<const __m256i*>(queries + k * kQueries) + e;
        const __m256i pairs =
            _mm256_maddubs_epi16(_mm256_loadu_si256(codes), _mm256_set1_epi32(four));
        sums[e] = _mm256_add_epi32(sums[e], _mm256_madd_epi16(pairs, ones));
      }
    }
    std::memcpy(products, sums, sizeof sums);
  };
  count <= 8 ? run(std::integral_constant<int, 1>())
             : run(std::integral_constant<int, kQueries / 8>());
#else
  std::fill_n(products, kQueries, 0);
  for (int k = 0; k < dimensions; k += 4) {
    for (int q = 0; q < count; ++q) {
      const uint8_t* codes = queries + k * kQueries + 4 * q;
      products[q] += codes[0] * vector[k] + codes[1] * vector[k + 1] + codes[2] * vector[k + 2] +
                     codes[3] * vector[k + 3];
    }
  }
#endif
}

}  // namespace

VectorTable::VectorTable(Span<int8_t> codes, Span<float> scales, int dimensions)
    : codes_(codes), scales_(scales), dimensions_(dimensions) {
  require(dimensions > 0 && dimensions % 16 == 0 && dimensions <= 1 << 16 &&
              scales.size <= INT32_MAX && codes.size == scales.size * dimensions,
          "a vector is cut short");
}

float VectorTable::dot(const float* query, int32_t number) const {
  Vector sums[kVectors] = {};
  for (int d = 0; d < dimensions_; d += kLanes) {
    for (int v = 0; v < kVectors; ++v) {
      sums[v] += load(query + d + v * kVectorWidth) * widen(vector(number) + d + v * kVectorWidth);
    }
  }
  for (int v = 1; v < kVectors; ++v) sums[0] += sums[v];
  return total(sums[0]) * scales_[number];
}

std::vector<float> VectorTable::dots(Span<float> queries, const Pattern& pairs) const {
  require(queries.size == int64_t{pairs.height()} * dimensions_ && pairs.width() == scales_.size,
          "the queries, pairs and vectors do not fit each other");
  std::vector<float> result;
  result.reserve(pairs.size());
  for (int32_t q = 0; q < pairs.height(); ++q) {
    const float* const query = &queries[int64_t{q} * dimensions_];
    for (int32_t number : pairs.columns(q)) result.push_back(dot(query, number));
  }
  return result;
}

NewRows VectorTable::nearest(Span<float> queries, int k, Span<float> bonuses,
                             const StopFlag& stop) const {
  require(queries.size % dimensions_ == 0 && bonuses.size == scales_.size && k > 0,
          "the queries or the bonuses do not fit the vectors");
  NewRows found;
  std::vector<uint8_t> codes(size_t{kQueries} * dimensions_);
  std::vector<Highest> best(kQueries, Highest(k));
  for (int64_t first = 0; first < queries.size / dimensions_; first += kQueries) {
    stop.check();
    const int count =
        static_cast<int>(std::min<int64_t>(kQueries, queries.size / dimensions_ - first));
    float steps[kQueries] = {}, floors[kQueries];
    std::fill_n(floors, kQueries, INFINITY);
    for (int q = 0; q < count; ++q) {
      const float* const query = &queries[(first + q) * dimensions_];
      float largest = 1e-30f;
      for (int d = 0; d < dimensions_; ++d) largest = std::max(largest, std::abs(query[d]));
      steps[q] = largest / (kOffset - 1);
      for (int d = 0; d < dimensions_; ++d) {
        const float code = std::min(127.0f, std::max(0.0f, query[d] / steps[q] + kOffset + 0.5f));
        codes[d / 4 * 4 * kQueries + 4 * q + d % 4] = static_cast<uint8_t>(code);
      }
      best[q].restart(floors[q] = -1e30f);
    }
    int32_t products[kQueries] = {};
    for (int32_t number = 0; number < scales_.size; ++number) {
      if (bonuses[number] == -INFINITY) continue;
      multiply(codes.data(), count, vector(number), dimensions_, products);
      int32_t shift = 0, any = 0;
      for (int d = 0; d < dimensions_; ++d) shift += vector(number)[d];
      float scores[kQueries];
      for (int q = 0; q < (count + 7) / 8 * 8; ++q) {
        scores[q] = (products[q] - kOffset * shift) * steps[q] * scales_[number] + bonuses[number];
        any |= scores[q] >= floors[q];
      }
      for (int q = 0; any && q < count; ++q) {
        if (scores[q] < floors[q]) continue;
        best[q].offer(scores[q], number);
        floors[q] = best[q].floor();
      }
    }
    for (int q = 0; q < count; ++q) {
      std::vector<Scored>& items = best[q].result();
      std::sort(items.begin(), items.end(), higher);
      for (const Scored& item : items) found.add(item.index, item.value);
      found.end_row();
    }
  }
  return found;
}

NewRows VectorTable::nearest_in(Span<float> queries, const NewRows& groups, const Pattern& members,
                                int k, Span<float> bonuses) const {
  require(members.width() == size() && bonuses.size == size(), "the groups have other vectors");
  NewRows found;
  std::vector<int32_t> numbers;
  Highest best(k);
  for (int32_t q = 0; q < queries.size / dimensions_; ++q) {
    const Row own = groups.row(q);
    numbers.clear();
    for (int64_t g = 0; g < own.size; ++g) {
      require(own.columns[g] < members.height(), "a group has no members");
      const Span<int32_t> some = members.columns(own.columns[g]);
      numbers.insert(numbers.end(), some.begin(), some.end());
    }
    best.restart(-1e30f);
    for (size_t n = 0; n < numbers.size(); ++n) {
      const int8_t* const ahead = vector(numbers[std::min(n + 12, numbers.size() - 1)]);
      for (int d = 0; d < dimensions_; d += 64) __builtin_prefetch(ahead + d);
      best.offer(dot(&queries[int64_t{q} * dimensions_], numbers[n]) + bonuses[numbers[n]],
                 numbers[n]);
    }
    std::vector<Scored>& items = best.result();
    keep_highest(items, k);
    for (const Scored& item : items) found.add(item.index, item.value);
    found.end_row();
  }
  return found;
}

TermVectors::TermVectors(Span<int8_t> codes, Span<float> scales, int dimensions,
                         Span<int32_t> slots)
    : codes_(codes), scales_(scales), dimensions_(dimensions), slots_(slots) {
  require(dimensions > 0 && dimensions % 16 == 0 && dimensions <= 1 << 16 &&
              codes.size == scales.size * (dimensions / 2),
          "a vector is cut short");
}

std::vector<float> TermVectors::embed(const Matrix& rows) const {
  require(slots_.size == rows.width(), "each feature needs a slot");
  const int half = dimensions_ / 2;
  std::vector<float> sums(int64_t{rows.height()} * dimensions_, 0);
  std::vector<std::pair<int32_t, float>> used;
  for (int32_t r = 0; r < rows.height(); ++r) {
    const Row row = rows.row(r);
    used.resize(row.size + 1);
    size_t count = 0;
    for (int64_t k = 0; k < row.size; ++k) {
      const int32_t slot = slots_[row.columns[k]];
      used[count] = {slot, row.values[k]};
      count += (slot >= 0) & (slot < scales_.size);
    }
    used.resize(count);
    for (auto& [slot, factor] : used) {
      __builtin_prefetch(&codes_[int64_t{slot} * half]);
      factor *= scales_[slot];
    }
    float* __restrict const sum = &sums[int64_t{r} * dimensions_];
    for (const auto& [slot, factor] : used) {
      const int8_t* __restrict const codes = &codes_[int64_t{slot} * half];
      for (int d = 0; d < half; ++d) {
        const int32_t both = codes[d];
        sum[d] += factor * static_cast<float>(((both & 15) ^ 8) - 8);
        sum[half + d] += factor * static_cast<float>(both >> 4);
      }
    }
    float square = 1e-24f;
    for (int d = 0; d < dimensions_; ++d) square += sum[d] * sum[d];
    for (int d = 0; d < dimensions_; ++d) sum[d] /= std::sqrt(square);
  }
  return sums;
}

}  // namespace metatd
