#include <tuple>

#include "phrases.hpp"

namespace metatd {
namespace {

constexpr int kLookedAt = 4;  // Times `keep`: the best so many phrases may earn credit.
constexpr float kLeastPrecision = 0.02f;

}  // namespace

TextPhrases words_and_pairs(const Pattern& texts, const StopFlag& stop) {
  struct Count {
    int32_t texts, last_text;
  };
  TermTable table(texts.size() / 8);
  std::vector<Count> counts;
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
    for (uint64_t key : keys) numbers.push_back(table.add(key));
    counts.resize(table.hashes().size(), {0, -1});
    for (int32_t number : numbers) {
      if (std::exchange(counts[number].last_text, t) == t) continue;
      ++counts[number].texts;
      found.phrases.push_back(number);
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
    for (; at < end; ++at) kept += (found.phrases[kept] = numbers[found.phrases[at]]) >= 0;
    end = kept;
  }
  found.phrases.resize(kept);
  return found;
}

TellingPhrases telling_phrases(const Pattern& texts, const Pattern& members, Span<int32_t> seen,
                               int keep, const StopFlag& stop) {
  require(members.width() == texts.height() && seen.size == texts.width() && keep > 0,
          "the classes or the counts do not fit the texts");
  struct Ranked {
    float score;
    int32_t phrase, hits, credit;
  };
  TellingPhrases found;
  std::vector<int32_t> marks(texts.width(), 0), touched;  // First hits, and then ranks from 1.
  std::vector<Ranked> ranked;
  for (int32_t c = 0; c < members.height(); ++c) {
    stop.check();
    const Span<int32_t> own = members.columns(c);
    touched.clear(), ranked.clear();
    for (int32_t text : own) {
      for (int32_t phrase : texts.columns(text)) {
        if (marks[phrase]++ == 0) touched.push_back(phrase);
      }
    }
    for (int32_t phrase : touched) {
      const int32_t hits = std::exchange(marks[phrase], 0);
      if (hits < std::min<int64_t>(2, own.size)) continue;
      const float precision = hits / (seen[phrase] + 1.0f);
      if (precision >= kLeastPrecision) ranked.push_back({precision * hits, phrase, hits, 0});
    }
    const size_t count = std::min(ranked.size(), size_t(keep) * kLookedAt);
    std::partial_sort(ranked.begin(), ranked.begin() + count, ranked.end(),
                      [](const Ranked& a, const Ranked& b) {
                        return std::tie(a.score, b.phrase) > std::tie(b.score, a.phrase);
                      });
    ranked.resize(count);
    for (size_t r = 0; r < count; ++r) marks[ranked[r].phrase] = static_cast<int32_t>(r + 1);
    for (int32_t text : own) {
      uint32_t best = UINT32_MAX;
      for (int32_t phrase : texts.columns(text)) best = std::min<uint32_t>(best, marks[phrase] - 1);
      if (best < count) ++ranked[best].credit;
    }
    for (size_t r = 0; r < count; ++r) {
      marks[ranked[r].phrase] = 0;
      if (r >= size_t(keep) && ranked[r].credit == 0) continue;
      found.phrases.push_back(ranked[r].phrase);
      found.hits.push_back(ranked[r].hits);
      found.credits.push_back(ranked[r].credit);
    }
    found.offsets.push_back(static_cast<int64_t>(found.phrases.size()));
  }
  return found;
}

}  // namespace metatd
