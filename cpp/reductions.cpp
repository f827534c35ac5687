#include "reductions.hpp"

#include <numeric>

namespace metatd {
namespace {

float reduce_one(const float* first, const float* last, Reduction how) {
  if (first == last) return 0;
  if (how == Reduction::sum) return std::accumulate(first, last, 0.0f);
  if (how == Reduction::first) return *first;
  return *(how == Reduction::maximum ? std::max_element(first, last)
                                     : std::min_element(first, last));
}

struct Tally {
  std::vector<int32_t> classes;
  std::vector<float> votes, nearest;
  float total;

  void count(const Ballot& ballot, int32_t document) {
    classes.clear();
    votes.clear();
    nearest.clear();
    total = 0;
    const Row near = ballot.near.row(document);
    for (int64_t n = 0; n < near.size; ++n) {
      float weight = 1;
      for (int p = 0; p < ballot.power; ++p) weight *= near.values[n] / near.values[0];
      total += weight;
      for (int32_t label : ballot.labels.columns(near.columns[n])) {
        const size_t at = std::find(classes.begin(), classes.end(), label) - classes.begin();
        if (at == classes.size()) {
          classes.push_back(label);
          votes.push_back(0);
          nearest.push_back(near.values[n]);
        }
        votes[at] += weight;
      }
    }
  }
};

void check_ballot(const Ballot& ballot) {
  require(ballot.near.width() == ballot.labels.height(), "a neighbour has no labels");
}

}  // namespace

std::vector<float> reduce_rows(Span<int64_t> offsets, Span<float> values, int64_t layers,
                               Reduction how) {
  require(layers > 0 && values.size % layers == 0, "ragged layers");
  check_offsets(offsets, values.size / layers);
  std::vector<float> result;
  result.reserve(layers * (offsets.size - 1));
  for (int64_t layer = 0; layer < layers; ++layer) {
    const float* own = values.data + layer * (values.size / layers);
    for (int64_t r = 0; r + 1 < offsets.size; ++r) {
      result.push_back(reduce_one(own + offsets[r], own + offsets[r + 1], how));
    }
  }
  return result;
}

std::vector<float> against_best(Span<int64_t> offsets, Span<float> values) {
  const std::vector<float> best = reduce_rows(offsets, values, 1, Reduction::maximum);
  std::vector<float> shares(values.size);
  for (size_t r = 0; r < best.size(); ++r) {
    const float divisor = std::max(best[r], 1e-6f);
    for (int64_t k = offsets[r]; k < offsets[r + 1]; ++k) shares[k] = values[k] / divisor;
  }
  return shares;
}

NewRows tally_votes(const Ballot& ballot) {
  check_ballot(ballot);
  NewRows rows;
  Tally tally;
  for (int32_t document = 0; document < ballot.near.height(); ++document) {
    tally.count(ballot, document);
    for (size_t t = 0; t < tally.classes.size(); ++t) rows.add(tally.classes[t], tally.votes[t]);
    rows.end_row();
  }
  return rows;
}

std::vector<float> read_votes(const Ballot& ballot, Span<int32_t> families,
                              const Pattern& candidates) {
  check_ballot(ballot);
  require(candidates.height() == ballot.near.height() && candidates.width() == families.size &&
              ballot.labels.width() == families.size,
          "the candidates do not fit the votes");
  const int64_t size = candidates.size();
  std::vector<float> result(5 * size, 0.0f);
  std::vector<int32_t> voted_families;
  Tally tally;
  for (int32_t document = 0; document < candidates.height(); ++document) {
    tally.count(ballot, document);
    voted_families.clear();
    for (int32_t label : tally.classes) voted_families.push_back(families[label]);
    float* out = result.data() + candidates.start(document);
    for (int32_t candidate : candidates.columns(document)) {
      const int32_t family = families[candidate];
      for (size_t t = 0; t < tally.classes.size(); ++t) {
        if (tally.classes[t] == candidate) {
          out[0] = tally.votes[t];
          out[size] = tally.votes[t] / tally.total;
          out[4 * size] = tally.nearest[t];
        } else if (voted_families[t] == candidate) {
          out[3 * size] += tally.votes[t] / tally.total;
        } else if (voted_families[t] == family && tally.classes[t] != family) {
          out[2 * size] += tally.votes[t] / tally.total;
        }
      }
      ++out;
    }
  }
  return result;
}

std::vector<uint8_t> rows_with(Span<int64_t> offsets, Span<uint8_t> text, Span<uint8_t> wanted,
                               Span<uint8_t> open) {
  check_offsets(offsets, text.size);
  require(open.size + 1 == offsets.size && !wanted.empty(), "each row must be open or shut");
  std::vector<uint8_t> found(open.size, 0);
  const uint8_t first = wanted[0], last = wanted[wanted.size - 1];
  for (int64_t row = 0; row < open.size; ++row) {
    if (!open[row]) continue;
    const uint8_t* start = text.data + offsets[row];
    const int64_t places = offsets[row + 1] - offsets[row] - wanted.size + 1;
    uint8_t possible = 0;  // Most rows fail this test, which has no branch and so runs on vectors.
    for (int64_t at = 0; at < places; ++at) {
      possible |= (start[at] == first) & (start[at + wanted.size - 1] == last);
    }
    const uint8_t* end = text.data + offsets[row + 1];
    found[row] = possible && std::search(start, end, wanted.begin(), wanted.end()) != end;
  }
  return found;
}

}  // namespace metatd
