// The findings that rest on shared terms: with a name, a centroid, or the nearest documents.
#include <cmath>

#include "core/highest.hpp"
#include "evidence/findings.hpp"

namespace metatd {
namespace {

constexpr int kNameGroups = 3;  // Words, pairs and n-grams.

void raise(float& highest, float value) { highest = std::max(highest, value); }

class NameFindings : public Findings {
 public:
  NameFindings(const Matrix& texts, const PackedRows& phrases, const Pattern& class_phrases,
               Span<float> masses, Span<uint8_t> feature_groups)
      : Findings(texts.height(), class_phrases.height(), 15),
        texts_(texts),
        class_phrases_(class_phrases),
        masses_(masses),
        overlaps_(phrases, feature_groups, kNameGroups) {
    require(texts.width() == phrases.width() && class_phrases.width() == phrases.height() &&
                masses.size == phrases.height(),
            "the texts, names and classes do not fit each other");
  }

  void describe(int32_t document, Span<int32_t> candidates, Signals out) override {
    for (int32_t number : candidates) {
      for (int32_t phrase : class_phrases_.columns(number)) overlaps_.prefetch(phrase);
    }
    overlaps_.start(texts_.row(document));
    const auto words = static_cast<float>(overlaps_.terms_in(0));
    for (int64_t c = 0; c < candidates.size; ++c) {
      float* const row = out[c];
      const Span<int32_t> phrases = class_phrases_.columns(candidates[c]);
      for (int64_t p = 0; p < phrases.size; ++p) {
        const std::vector<Overlap>& found = overlaps_.with<true>(phrases[p]);
        const Overlap& all = found.back();
        const float share = all.item_mass, place = found[0].place;
        const float sure = place > 0 ? share * share : 0.0f;
        raise(row[0], all.dot);
        raise(row[2], share);
        raise(row[4], share * share * share * masses_[phrases[p]]);
        raise(row[6], sure / std::sqrt(std::max(place, 1.0f)));
        raise(row[7], sure / (1 + std::max(words - place, 0.0f)));
        for (int group = 0; group < kNameGroups; ++group)
          raise(row[8 + group], found[group].item_mass);
        if (p == 0) row[11] = all.dot, row[12] = share, row[13] = all.query_mass;
      }
    }
    for (int signal : {0, 2, 4, 13}) out.against_best(signal);
  }

 private:
  const Matrix& texts_;
  const Pattern& class_phrases_;
  Span<float> masses_;
  Overlaps overlaps_;
};

class CentroidFindings : public Findings {
 public:
  CentroidFindings(const Matrix& texts, const PackedRows& centroids, Span<uint8_t> feature_groups,
                   int groups)
      : Findings(texts.height(), centroids.height(), 4 + groups),
        texts_(texts),
        overlaps_(centroids, feature_groups, groups) {
    require(texts.width() == centroids.width(), "the centroids have other features");
  }

  void describe(int32_t document, Span<int32_t> candidates, Signals out) override {
    for (int32_t number : candidates) overlaps_.prefetch(number);
    overlaps_.start(texts_.row(document));
    for (int64_t c = 0; c < candidates.size; ++c) {
      const std::vector<Overlap>& found = overlaps_.with<false>(candidates[c]);
      out[c][0] = found.back().dot;
      out[c][2] = found.back().query_mass;
      for (int group = 0; group < signals - 4; ++group) out[c][4 + group] = found[group].dot;
    }
    out.against_best(0);
    out.against_best(2);
  }

 private:
  const Matrix& texts_;
  Overlaps overlaps_;
};

class VoteFindings : public Findings {
 public:
  explicit VoteFindings(const Ballot& ballot)
      : Findings(ballot.near.height(), ballot.labels.width(), 7), ballot_(ballot) {
    require(ballot.voters.width() == ballot.labels.height() && ballot.families.size == classes &&
                ballot.voters.height() == documents && ballot.proposals > 0,
            "the neighbours, labels and families do not fit each other");
    std::vector<Scored> best;
    best.reserve(kOneText), tallies_.reserve(kOneText);
    for (int32_t document = 0; document < documents; ++document) {
      count(ballot.voters.row(document));
      best.clear();
      for (int64_t t = starts_[document]; t < starts_[document + 1]; ++t) {
        if (tallies_[t].votes >= 0)
          best.push_back({tallies_[t].votes, static_cast<int32_t>(t - starts_[document])});
      }
      keep_highest(best, ballot.proposals);
      for (const auto [votes, t] : best)
        proposals.add(tallies_[starts_[document] + t].label, votes);
      proposals.end_row();
    }
  }

  void describe(int32_t document, Span<int32_t> candidates, Signals out) override {
    const Span<Tally> tallies{tallies_.data() + starts_[document],
                              starts_[document + 1] - starts_[document]};
    const Row near = ballot_.near.row(document);
    const float per_vote = tallies.empty() ? 0.0f : 1 / totals_[document];
    // By class: its own tally, and the votes for its children.
    places_.restart(2 * tallies.size);
    for (const Tally& tally : tallies) places_.add(tally.label);
    below_.assign(2 * tallies.size, 0.0f);
    for (const Tally& tally : tallies) {
      const int32_t family = ballot_.families[tally.label];
      if (family != tally.label && family >= 0) below_[places_.add(family)] += tally.votes;
    }
    for (int64_t c = 0; c < candidates.size; ++c) {
      const int32_t place = places_.find(candidates[c]), family = ballot_.families[candidates[c]];
      const Tally own = place >= 0 && place < tallies.size ? tallies[place] : Tally{};
      const int32_t above = family == candidates[c] ? -1 : places_.find(family);
      float* const row = out[c];
      row[0] = std::log(1 + own.votes);
      row[1] = std::sqrt(own.votes * per_vote);
      row[2] = above < 0 ? 0.0f : std::sqrt(std::max(below_[above] - own.votes, 0.0f) * per_vote);
      row[3] = place < 0 ? 0.0f : std::sqrt(below_[place] * per_vote);
      row[4] = own.nearest;
      row[6] = near.size ? near.values[0] : 0.0f;
    }
    out.against_best(4);
  }

 private:
  struct Tally {
    int32_t label;
    float votes, nearest;
  };

  void count(const Row& voters) {
    int64_t labels = 0;
    for (int64_t n = 0; n < voters.size; ++n) {
      const Span<int32_t> own = ballot_.labels.columns(voters.columns[n]);
      __builtin_prefetch(own.data);
      labels += own.size;
    }
    places_.restart(labels);
    float total = 0;
    for (int64_t n = 0; n < voters.size; ++n) {
      float weight = 1;
      for (int p = 0; p < ballot_.power; ++p) weight *= voters.values[n] / voters.values[0];
      total += weight;
      for (int32_t label : ballot_.labels.columns(voters.columns[n])) {
        const size_t place = starts_.back() + places_.add(label);
        if (place == tallies_.size()) tallies_.push_back({label, 0, voters.values[n]});
        tallies_[place].votes += weight;
      }
    }
    starts_.push_back(static_cast<int64_t>(tallies_.size()));
    totals_.push_back(total);
  }

  Ballot ballot_;
  std::vector<Tally> tallies_;
  std::vector<int64_t> starts_{0};
  std::vector<float> totals_, below_;
  Places places_;
};

}  // namespace

Found name_findings(const Matrix& texts, const PackedRows& phrases, const Pattern& class_phrases,
                    Span<float> masses, Span<uint8_t> feature_groups) {
  return std::make_unique<NameFindings>(texts, phrases, class_phrases, masses, feature_groups);
}

Found centroid_findings(const Matrix& texts, const PackedRows& centroids,
                        Span<uint8_t> feature_groups, int groups) {
  return std::make_unique<CentroidFindings>(texts, centroids, feature_groups, groups);
}

Found vote_findings(const Ballot& ballot) { return std::make_unique<VoteFindings>(ballot); }

}  // namespace metatd
