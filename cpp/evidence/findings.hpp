// What each kind of evidence finds in a batch of documents: classes to propose, and signals that
// describe any candidate. The files of src/metatd/evidence name the signals, in the same order.
#pragma once

#include <memory>

#include "evidence/phrases.hpp"
#include "evidence/retrieval.hpp"
#include "features/vector_search.hpp"

namespace metatd {

// One document's signals, in a row for each candidate. They start at 0.
struct Signals {
  float* cells;
  int64_t stride, candidates;

  float* operator[](int64_t candidate) const { return cells + candidate * stride; }

  // Sets the next signal to this one's share of the best candidate's.
  void against_best(int signal) const {
    float best = 1e-6f;
    for (int64_t c = 0; c < candidates; ++c) best = std::max(best, (*this)[c][signal]);
    for (int64_t c = 0; c < candidates; ++c) (*this)[c][signal + 1] = (*this)[c][signal] / best;
  }
};

// It borrows what it was made from, and serves one thread.
class Findings {
 public:
  Findings(int32_t documents, int32_t classes, int signals)
      : documents(documents), classes(classes), signals(signals) {}
  virtual ~Findings() = default;

  virtual void describe(int32_t document, Span<int32_t> candidates, Signals out) = 0;

  const int32_t documents, classes;
  const int signals;
  NewRows proposals;  // By document, best first, with positive scores. It may have no rows.
};

using Found = std::unique_ptr<Findings>;

// `classes` has the candidates with their path scores, and `paths` a row for each of those.
Found path_findings(const Matrix& classes, const Matrix& paths, Span<int32_t> ranks,
                    Span<float> gaps, float worst);

// Row c of `class_phrases` lists the phrases of class c, its whole name first.
Found name_findings(const Matrix& texts, const PackedRows& phrases, const Pattern& class_phrases,
                    Span<float> masses, Span<uint8_t> feature_groups);

Found centroid_findings(const Matrix& texts, const PackedRows& centroids,
                        Span<uint8_t> feature_groups, int groups);

struct Ballot {
  const Matrix& near;      // By document: its neighbours with their similarities, best first.
  const Matrix& voters;    // The same, or with their weights in the similarities.
  const Pattern& labels;   // By neighbour.
  Span<int32_t> families;  // By class: its first parent, or itself.
  int power;               // A vote weighs (similarity / the best similarity) ^ power.
  int proposals;
};
Found vote_findings(const Ballot& ballot);

// `by_class` has the same number of values for each class.
Found prior_findings(const Matrix& texts, Span<float> by_class, int32_t classes);

// Row f of `links` lists the classes that form f points to, and each link has `kinds` strengths,
// from 0 to 255. The signals are the highest strength of each kind; and the first kind's again, as
// the logarithm of its squares' sum, in the first column, weighed by how early it stands, and
// outside any longer match.
struct PhraseBook {
  const PhraseFinder& finder;
  const Pattern& links;
  Span<uint8_t> strengths;
  int kinds;
};
Found phrase_findings(const Pattern& words, const PhraseBook& book, int proposals,
                      Span<uint8_t> open, const StopFlag& stop);

// Classes are proposed by cosine plus bonus, from the groups whose centres do best by the same.
struct VectorSearch {
  Span<float> bonuses;
  int proposals;
  const VectorTable& centres;
  Span<float> centre_bonuses;
  const Pattern& members;  // By group.
  int probes;
};
Found vector_findings(const Matrix& texts, const TermVectors& terms, const VectorTable& classes,
                      const VectorSearch& search, const StopFlag& stop);

// Signals that were worked out elsewhere, for just these candidates.
Found given_findings(const Pattern& candidates, Span<float> table, int signals);

// By document, the `most` proposed classes that have most merit. Each
// list adds (score / its best score) ^ 2 / (2 + rank) to a class's merit.
NewRows shortlist(const std::vector<Findings*>& findings, const std::vector<const Matrix*>& others,
                  int32_t documents, int32_t classes, int most);

// All the findings' signals side by side, for one document after another.
class SignalReader {
 public:
  SignalReader(const std::vector<Findings*>& findings, const Pattern& candidates);

  int signals() const { return signals_; }
  void read(int32_t document, float* rows) const;

 private:
  const std::vector<Findings*>& findings_;
  const Pattern& candidates_;
  int signals_ = 0;
};

}  // namespace metatd
