// The findings that need no search of their own, and the joining of all.
#include "evidence/findings.hpp"

#include <cmath>

#include "core/highest.hpp"

namespace metatd {
namespace {

class PathFindings : public Findings {
 public:
  PathFindings(const Matrix& classes, const Matrix& paths, Span<int32_t> ranks, Span<float> gaps,
               float worst)
      : Findings(classes.height(), classes.width(), 13),
        classes_(classes),
        paths_(paths),
        ranks_(ranks),
        gaps_(gaps),
        worst_(worst) {
    require(
        paths.height() == classes.size() && ranks.size == paths.size() && gaps.size == paths.size(),
        "each candidate needs a path");
    for (int rank = 0; rank < kTabled; ++rank) logarithms_[rank] = std::log(1.0f + rank);
  }

  void describe(int32_t document, Span<int32_t> candidates, Signals out) override {
    const Row own = classes_.row(document);
    require(own.size == candidates.size, "the paths lead to other candidates");
    const auto score_of = [&](int64_t c) {
      return c < own.size ? std::max(own.values[c], worst_) : worst_;
    };
    const float best = score_of(0);
    float shares = 0;
    for (int64_t c = 0; c < own.size; ++c) shares += out[c][3] = std::exp(score_of(c) - best);
    for (int32_t c = 0; c < own.size; ++c) {
      const auto number = static_cast<int32_t>(classes_.start(document) + c);
      const Row path = paths_.row(number);
      require(path.size > 0, "a path is empty");
      const int64_t start = paths_.start(number);
      float scores = 0, lowest = INFINITY, ranks = 0, smallest_gap = INFINITY;
      for (int64_t step = 0; step < path.size; ++step) {
        scores += path.values[step];
        lowest = std::min(lowest, path.values[step]);
        ranks += log1p(ranks_[start + step]);
        smallest_gap = std::min(smallest_gap, gaps_[start + step]);
      }
      const float leaf = path.values[path.size - 1], shortfall = std::max(0.0f, 1 - leaf);
      const auto length = static_cast<float>(path.size);
      const float row[] = {score_of(c),
                           score_of(c) + shortfall * shortfall * shortfall,
                           score_of(c) - score_of(c == 0),
                           out[c][3] / shares,
                           best,
                           log1p(c),
                           scores / length,
                           lowest,
                           ranks / length,
                           leaf,
                           gaps_[start + path.size - 1],
                           smallest_gap,
                           length};
      std::copy(std::begin(row), std::end(row), out[c]);
    }
  }

 private:
  static constexpr int kTabled = 32;

  float log1p(int32_t rank) const {
    return rank >= 0 && rank < kTabled ? logarithms_[rank] : std::log(1.0f + rank);
  }

  const Matrix &classes_, &paths_;
  Span<int32_t> ranks_;
  Span<float> gaps_;
  float worst_, logarithms_[kTabled];
};

class PriorFindings : public Findings {
 public:
  PriorFindings(const Matrix& texts, Span<float> by_class, int32_t classes)
      : Findings(texts.height(), classes, static_cast<int>(by_class.size / classes) + 2),
        texts_(texts),
        by_class_(by_class) {}

  void describe(int32_t document, Span<int32_t> candidates, Signals out) override {
    const Row text = texts_.row(document);
    const int64_t count = signals - 2;
    const float length = std::log(1.0f + text.size);
    float known = 0;
    for (int64_t k = 0; k < text.size; ++k) known += text.values[k] * text.values[k];
    for (int64_t c = 0; c < candidates.size; ++c) {
      std::copy_n(by_class_.data + candidates[c] * count, count, out[c]);
      out[c][count] = length;
      out[c][count + 1] = known;
    }
  }

 private:
  const Matrix& texts_;
  Span<float> by_class_;
};

class VectorFindings : public Findings {
 public:
  VectorFindings(std::vector<float> texts, const VectorTable& table)
      : Findings(static_cast<int32_t>(texts.size() / table.dimensions()), table.size(), 2),
        texts_(std::move(texts)),
        table_(table) {}

  void describe(int32_t document, Span<int32_t> candidates, Signals out) override {
    for (int64_t c = 0; c < candidates.size; ++c) {
      out[c][0] = table_.dot(&texts_[int64_t{document} * table_.dimensions()], candidates[c]);
    }
    out.against_best(0);
  }

 private:
  std::vector<float> texts_;
  const VectorTable& table_;
};

class GivenFindings : public Findings {
 public:
  GivenFindings(const Pattern& candidates, Span<float> table, int signals)
      : Findings(candidates.height(), candidates.width(), signals),
        candidates_(candidates),
        table_(table) {
    require(signals >= 0 && table.size == candidates.size() * signals, "signals are missing");
  }

  void describe(int32_t document, Span<int32_t> candidates, Signals out) override {
    require(candidates.size == candidates_.columns(document).size, "these are other candidates");
    for (int64_t c = 0; c < candidates.size; ++c) {
      std::copy_n(table_.data + (candidates_.start(document) + c) * signals, signals, out[c]);
    }
  }

 private:
  const Pattern& candidates_;
  Span<float> table_;
};

}  // namespace

Found path_findings(const Matrix& classes, const Matrix& paths, Span<int32_t> ranks,
                    Span<float> gaps, float worst) {
  return std::make_unique<PathFindings>(classes, paths, ranks, gaps, worst);
}

Found prior_findings(const Matrix& texts, Span<float> by_class, int32_t classes) {
  require(classes > 0 && by_class.size % classes == 0, "a class has no priors");
  return std::make_unique<PriorFindings>(texts, by_class, classes);
}

Found vector_findings(const Matrix& texts, const TermVectors& terms, const VectorTable& classes,
                      const VectorSearch& search, const StopFlag& stop) {
  require(terms.dimensions() == classes.dimensions() &&
              search.centres.dimensions() == classes.dimensions() && search.proposals > 0,
          "the vectors differ in size");
  std::vector<float> vectors = terms.embed(texts);
  const Span<float> queries{vectors.data(), static_cast<int64_t>(vectors.size())};
  NewRows near;
  if (search.probes >= search.centres.size()) {
    near = classes.nearest(queries, search.proposals, search.bonuses, stop);
  } else {
    const NewRows groups =
        search.centres.nearest(queries, search.probes, search.centre_bonuses, stop);
    near = classes.nearest_in(queries, groups, search.members, search.proposals, search.bonuses);
  }
  Found found = std::make_unique<VectorFindings>(std::move(vectors), classes);
  found->proposals = std::move(near);
  return found;
}

Found given_findings(const Pattern& candidates, Span<float> table, int signals) {
  return std::make_unique<GivenFindings>(candidates, table, signals);
}

NewRows shortlist(const std::vector<Findings*>& findings, const std::vector<const Matrix*>& others,
                  int32_t documents, int32_t classes, int most) {
  require(most > 0, "nothing would be kept");
  for (const Findings* one : findings) {
    require(one && one->documents == documents && one->classes == classes, "other findings");
  }
  for (const Matrix* one : others) {
    require(one && one->height() == documents && one->width() == classes, "other proposals");
  }
  NewRows chosen;
  Places places;
  std::vector<Row> lists;
  std::vector<Scored> merits;
  merits.reserve(kOneText);
  for (int32_t document = 0; document < documents; ++document) {
    lists.clear(), merits.clear();
    for (const Findings* one : findings) {
      if (one->proposals.offsets.size() > 1) lists.push_back(one->proposals.row(document));
    }
    for (const Matrix* one : others) lists.push_back(one->row(document));
    int64_t count = 0;
    for (const Row& list : lists) count += list.size;
    places.restart(count);
    for (const Row& list : lists) {
      for (int64_t rank = 0; rank < list.size; ++rank) {
        const size_t place = places.add(list.columns[rank]);
        if (place == merits.size()) merits.push_back({0, list.columns[rank]});
        const float share = list.values[rank] / list.values[0];
        if (share > 0 && share <= 1) merits[place].value += share * share / (2 + rank);
      }
    }
    keep_highest(merits, most);
    for (const Scored& one : merits) chosen.add(one.index, one.value);
    chosen.end_row();
  }
  return chosen;
}

SignalReader::SignalReader(const std::vector<Findings*>& findings, const Pattern& candidates)
    : findings_(findings), candidates_(candidates) {
  for (const Findings* one : findings) {
    require(one && one->documents == candidates.height() && one->classes == candidates.width(),
            "the findings are of other documents or classes");
    signals_ += one->signals;
  }
}

void SignalReader::read(int32_t document, float* rows) const {
  const Span<int32_t> own = candidates_.columns(document);
  if (own.empty()) return;
  std::fill_n(rows, own.size * signals_, 0.0f);
  for (Findings* one : findings_) {
    one->describe(document, own, {rows, signals_, own.size});
    rows += one->signals;
  }
}

}  // namespace metatd
