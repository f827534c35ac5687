#include <tuple>

#include "evidence/phrases.hpp"

namespace metatd {
namespace {

constexpr int kLookedAt = 4;  // Times `keep`: the best so many phrases may earn credit.
constexpr float kLeastPrecision = 0.02f;

}  // namespace

TextPhrases words_and_pairs(const Pattern& texts, const StopFlag& stop) {
  struct Count {
    int32_t texts;
    int64_t last_entry;
  };
  TermTable table(texts.size() / 8);
  LargeVector<Count> counts;
  std::vector<uint64_t> keys;
  std::vector<int32_t> numbers;
  TextPhrases found;
  found.phrases.reserve(2 * texts.size());
  for (int32_t t = 0; t < texts.height(); ++t) {
    stop.check();
    const Span<int32_t> words = texts.columns(t);
    keys.clear(), numbers.clear();
    for (int64_t at = 0; at < words.size; ++at) {
      if (words[at] == kColumnEnd) continue;
      keys.push_back(static_cast<uint64_t>(words[at]) << 32);
      if (at + 1 < words.size && words[at + 1] != kColumnEnd)
        keys.push_back(keys.back() | static_cast<uint64_t>(words[at + 1]));
    }
    for (uint64_t key : keys) table.prefetch(key);
    for (uint64_t key : keys) __builtin_prefetch(counts.data() + table.prefetch_entry(key));
    for (uint64_t key : keys) numbers.push_back(table.add(key));
    counts.resize(table.hashes().size(), {0, -1});
    for (int32_t number : numbers) {
      Count& count = counts[number];
      if (count.last_entry >= found.offsets.back()) {
        found.repeats[count.last_entry] = 1;
        continue;
      }
      count = {count.texts + 1, static_cast<int64_t>(found.phrases.size())};
      found.phrases.push_back(number);
      found.repeats.push_back(0);
    }
    found.offsets.push_back(static_cast<int64_t>(found.phrases.size()));
  }
  numbers.assign(counts.size(), -1);
  for (size_t old = 0; old < counts.size(); ++old) {
    const auto second = static_cast<int32_t>(table.hashes()[old] & INT32_MAX);
    if (second != kColumnEnd && counts[old].texts < 2) continue;
    numbers[old] = static_cast<int32_t>(found.firsts.size());
    found.firsts.push_back(static_cast<int32_t>(table.hashes()[old] >> 32));
    found.seconds.push_back(second);
  }
  int64_t kept = 0, at = 0;
  for (int64_t& end : found.offsets) {
    for (; at < end; ++at) {
      found.repeats[kept] = found.repeats[at];
      kept += (found.phrases[kept] = numbers[found.phrases[at]]) >= 0;
    }
    end = kept;
  }
  found.phrases.resize(kept);
  found.repeats.resize(kept);
  return found;
}

TellingPhrases telling_phrases(const Pattern& texts, Span<uint8_t> repeats, const Pattern& members,
                               Span<int32_t> seen, int keep, const StopFlag& stop) {
  require(members.width() == texts.height() && seen.size == texts.width() &&
              repeats.size == texts.size() && keep > 0,
          "the classes or the counts do not fit the texts");
  struct Ranked {
    float score;
    int32_t phrase, hits, repeats, credit;
  };
  TellingPhrases found;
  struct Mark {
    int32_t count, repeats;  // The count is first of hits, and then a rank from 1.
  };
  LargeVector<Mark> marks(texts.width(), Mark{0, 0});
  std::vector<int32_t> touched;
  std::vector<Ranked> ranked;
  for (int32_t c = 0; c < members.height(); ++c) {
    stop.check();
    const Span<int32_t> own = members.columns(c);
    touched.clear(), ranked.clear();
    for (int32_t text : own) {
      for (int64_t k = texts.start(text); k < texts.start(text + 1); ++k) {
        Mark& mark = marks[texts.column_at(k)];
        if (mark.count++ == 0) touched.push_back(texts.column_at(k));
        mark.repeats += repeats[k] != 0;
      }
    }
    for (int32_t phrase : touched) {
      const auto [hits, repeated] = std::exchange(marks[phrase], Mark{0, 0});
      if (hits < std::min<int64_t>(2, own.size)) continue;
      const float precision = hits / (seen[phrase] + 1.0f);
      // Among a few texts' many rare words, those that the writer comes back to are the subject.
      const float stress = 1 + 2.0f * repeated / (float(hits) * hits);
      if (precision >= kLeastPrecision)
        ranked.push_back({precision * hits * stress, phrase, hits, repeated, 0});
    }
    const size_t count = std::min(ranked.size(), size_t(keep) * kLookedAt);
    std::partial_sort(ranked.begin(), ranked.begin() + count, ranked.end(),
                      [](const Ranked& a, const Ranked& b) {
                        return std::tie(a.score, b.phrase) > std::tie(b.score, a.phrase);
                      });
    ranked.resize(count);
    for (size_t r = 0; r < count; ++r) marks[ranked[r].phrase].count = static_cast<int32_t>(r + 1);
    for (int32_t text : own) {
      uint32_t best = UINT32_MAX;
      for (int32_t phrase : texts.columns(text))
        best = std::min<uint32_t>(best, marks[phrase].count - 1);
      if (best < count) ++ranked[best].credit;
    }
    for (size_t r = 0; r < count; ++r) {
      marks[ranked[r].phrase].count = 0;
      if (r >= size_t(keep) && ranked[r].credit == 0) continue;
      found.phrases.push_back(ranked[r].phrase);
      found.hits.push_back(ranked[r].hits);
      found.repeats.push_back(ranked[r].repeats);
      found.credits.push_back(ranked[r].credit);
    }
    found.offsets.push_back(static_cast<int64_t>(found.phrases.size()));
  }
  return found;
}

}  // namespace metatd
