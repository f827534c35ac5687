#include <cmath>

#include "features/terms.hpp"

namespace metatd {

void weigh_row(const std::vector<CountedTerm>& terms, Span<float> group_weights, bool sublinear,
               NewRows& rows) {
  const auto weight_of = [&](const CountedTerm& term) {
    const float damped = sublinear && term.count > 1 ? 1 + std::log(term.count) : term.count;
    return double{damped} * term.factor;
  };
  double squares[kGroups] = {}, scales[kGroups], total = 0;
  // A group's terms mostly come in a row, and their sum can then stay in a register.
  for (size_t t = 0; t < terms.size();) {
    const uint8_t group = terms[t].group;
    double sum = squares[group % kGroups];
    for (; t < terms.size() && terms[t].group == group; ++t) {
      const double weight = weight_of(terms[t]);
      sum += weight * weight;
    }
    squares[group % kGroups] = sum;
  }
  for (int g = 0; g < kGroups; ++g) {
    if (squares[g] > 0) total += group_weights[g] * group_weights[g];
  }
  for (int g = 0; g < kGroups; ++g) {
    const double length = squares[g] * total;
    scales[g] = length > 0 ? group_weights[g] / std::sqrt(length) : 0;
  }
  size_t end = rows.columns.size();
  rows.columns.resize(end + terms.size());
  rows.values.resize(end + terms.size());
  for (const CountedTerm& term : terms) {
    const auto value = static_cast<float>(weight_of(term) * scales[term.group % kGroups]);
    rows.columns[end] = term.feature;
    rows.values[end] = value;
    end += (term.feature >= 0) & (value != 0);
  }
  rows.columns.resize(end);
  rows.values.resize(end);
  rows.end_row();
}

NewRows weigh(const Matrix& counts, const Weighting& weighting) {
  require(weighting.features.size == counts.width() && weighting.factors.size == counts.width() &&
              weighting.groups.size == counts.width() && weighting.group_weights.size == kGroups,
          "the weighting does not fit the counts");
  NewRows rows;
  rows.columns.reserve(counts.size());
  rows.values.reserve(counts.size());
  std::vector<CountedTerm> terms;
  for (int32_t i = 0; i < counts.height(); ++i) {
    const Row row = counts.row(i);
    terms.resize(row.size);
    for (int64_t k = 0; k < row.size; ++k) {
      const int32_t term = row.columns[k];
      terms[k] = {weighting.features[term], row.values[k], weighting.factors[term],
                  weighting.groups[term]};
    }
    weigh_row(terms, weighting.group_weights, weighting.sublinear, rows);
  }
  return rows;
}

std::vector<float> damp(const Matrix& vectors, Span<float> factors, Span<uint8_t> groups) {
  require(factors.size == vectors.width() && groups.size == vectors.width(),
          "each column needs a factor");
  std::vector<float> values(vectors.size());
  for (int32_t i = 0; i < vectors.height(); ++i) {
    const Row row = vectors.row(i);
    float* const squares = values.data() + vectors.start(i);
    float before[kGroups] = {}, after[kGroups] = {};
    for (int64_t k = 0; k < row.size; ++k) {
      const int group = groups[row.columns[k]] % kGroups;
      before[group] += row.values[k] * row.values[k];
      after[group] += squares[k] = std::abs(row.values[k] * factors[row.columns[k]]);
    }
    for (int g = 0; g < kGroups; ++g) before[g] /= std::max(after[g], 1e-20f);
    for (int64_t k = 0; k < row.size; ++k) {
      const float size = std::sqrt(squares[k] * before[groups[row.columns[k]] % kGroups]);
      squares[k] = std::copysign(size, row.values[k]);
    }
  }
  return values;
}

std::vector<uint64_t> fingerprints(const Pattern& rows) {
  std::vector<uint64_t> sums(rows.height(), 0);
  for (int32_t i = 0; i < rows.height(); ++i) {
    for (int32_t column : rows.columns(i)) sums[i] += mix(static_cast<uint64_t>(column) + 1);
  }
  return sums;
}

}  // namespace metatd
