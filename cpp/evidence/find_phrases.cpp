// The keys of words are part of the model format, as the hashes of terms are.
#include <cmath>
#include <numeric>

#include "evidence/phrases.hpp"

namespace metatd {
namespace {

bool stands_alone(char32_t letter) {
  return letter >= 0xe00 && (letter < 0x10a0 || (letter >= 0x1780 && letter < 0x1800) ||
                             (letter >= 0x2e80 && letter < 0xd800) || letter >= 0x20000);
}

uint64_t absorb(uint64_t state, uint64_t letter) {
  return (state ^ letter) * 0x9e3779b97f4a7c15ULL + 1;
}

struct Word {
  uint64_t stem;
  int32_t start, end;
};

// Within a script with spaces it has no branches, since the end of a word cannot be predicted.
template <class Units, class Take>
void each_word(Units units, const WordRule& rule, Take take) {
  constexpr int64_t kBlock = 256;
  Word words[2 * kBlock + 1];
  uint64_t state = 0, stem = 0;
  int64_t length = 0;
  for (int64_t first = 0; first <= units.size; first += kBlock) {
    int64_t count = 0;
    for (int64_t at = first; at < std::min(first + kBlock, units.size + 1); ++at) {
      const uint64_t letter = at < units.size ? as_letter(units[at], rule.alphabet.data) : 0;
      const bool alone = stands_alone(letter);
      const uint64_t goes_on = alone ? 0 : all_bits_if_positive(letter);
      words[count] = {stem, static_cast<int32_t>(at - length), static_cast<int32_t>(at)};
      count += all_bits_if_positive(length) & ~goes_on & 1;
      if (alone)
        words[count++] = {absorb(0, letter), static_cast<int32_t>(at),
                          static_cast<int32_t>(at + 1)};
      const uint64_t is_ending = all_bits_if_positive(
          (letter < 128) & (rule.endings[letter % 128] != 0) & (length >= rule.shortest_stem));
      state = absorb(state, letter) & goes_on;
      stem = (stem & is_ending) | (state & ~is_ending);
      length = (length + 1) & goes_on;
    }
    for (int64_t w = 0; w < count; ++w) take(words[w]);
  }
}

template <class Units>
void read_column(Units units, const WordRule& rule, bool with_spans, WordRuns& runs) {
  each_word(units, rule, [&](const Word& word) {
    const auto key = static_cast<int32_t>(1 + ((mix(word.stem) >> 32) * (kWordKeys - 1) >> 32));
    int32_t is_skipped = 0;
    for (int32_t other : rule.skipped) is_skipped |= other == key;
    if (is_skipped) return;
    runs.keys.push_back(key);
    if (with_spans) runs.spans.insert(runs.spans.end(), {word.start, word.end});
  });
}

}  // namespace

WordRuns read_words(const std::vector<std::vector<Text>>& columns, const WordRule& rule,
                    bool with_spans, const StopFlag& stop) {
  require(rule.alphabet.size == kTabledCodePoints && rule.endings.size == 128 && !columns.empty(),
          "nothing to read text with");
  for (const auto& column : columns) require(column.size() == columns[0].size(), "ragged columns");
  WordRuns runs;
  runs.keys.reserve(kOneText);
  for (size_t document = 0; document < columns[0].size(); ++document) {
    stop.check();
    for (size_t c = 0; c < columns.size(); ++c) {
      if (c > 0) runs.keys.push_back(kColumnEnd);
      if (c > 0 && with_spans) runs.spans.insert(runs.spans.end(), {0, 0});
      with_units(columns[c][document],
                 [&](auto units) { read_column(units, rule, with_spans, runs); });
    }
    runs.offsets.push_back(static_cast<int64_t>(runs.keys.size()));
  }
  return runs;
}

PhraseFinder::PhraseFinder(const Pattern& phrases, Span<uint8_t> anchors, Span<uint8_t> reaches)
    : phrases_(phrases), words_(phrases.height()), anchored_(phrases.height()) {
  require(anchors.size == phrases.height() && reaches.size == phrases.height() &&
              phrases.height() < INT32_MAX / 2,
          "each phrase needs an anchor and a reach");
  std::vector<int32_t> numbers(phrases.height());
  for (int32_t p = 0; p < phrases.height(); ++p) {
    require(anchors[p] < phrases.columns(p).size, "a phrase has no anchor");
    numbers[p] = words_.add(phrases.columns(p)[anchors[p]]);
  }
  starts_.assign(words_.hashes().size() + 1, 0);
  for (int32_t number : numbers) ++starts_[number];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (int32_t p = phrases.height() - 1; p >= 0; --p) {
    const Span<int32_t> words = phrases.columns(p);
    const uint8_t other = anchors[p] == 0;
    anchored_[--starts_[numbers[p]]] = {p, words.size > 1 ? words[other] : -1, anchors[p], other,
                                        reaches[p]};
  }
}

Matches PhraseFinder::find(const Pattern& texts, const StopFlag& stop) const {
  Matches found;
  for (auto* own : {&found.forms, &found.firsts, &found.lasts}) own->reserve(kOneText);
  const auto add = [&](int32_t form, int64_t first, int64_t last) {
    found.forms.push_back(form);
    found.firsts.push_back(static_cast<int32_t>(first));
    found.lasts.push_back(static_cast<int32_t>(last));
  };
  std::vector<int32_t> numbers;
  for (int32_t t = 0; t < texts.height(); ++t) {
    stop.check();
    const Span<int32_t> text = texts.columns(t);
    numbers.resize(text.size);
    for (int32_t word : text) words_.prefetch(word);
    for (int32_t word : text) words_.prefetch_entry(word);
    for (int64_t at = 0; at < text.size; ++at) numbers[at] = words_.find(text[at]);
    for (int32_t number : numbers)
      __builtin_prefetch(anchored_.data() + starts_[std::max(number, 0)]);
    for (int64_t at = 0; at < text.size; ++at) {
      if (numbers[at] < 0) continue;
      for (int64_t a = starts_[numbers[at]]; a < starts_[numbers[at] + 1]; ++a) {
        const Anchored& one = anchored_[a];
        if (one.other_word < 0) {
          add(2 * one.phrase, at, at);
          continue;
        }
        const int64_t start = at - one.anchor;
        if (start >= 0 && start + one.other < text.size &&
            text[start + one.other] == one.other_word) {
          const Span<int32_t> words = phrases_.columns(one.phrase);
          if (start + words.size <= text.size &&
              std::equal(words.begin(), words.end(), &text[start])) {
            add(2 * one.phrase, start, start + words.size - 1);
            continue;
          }
        }
        if (one.reach == 0) continue;
        int64_t first = at, last = at;
        const auto is_near = [&](int32_t word) {
          for (int64_t away = 0; away <= one.reach; ++away) {
            if (at + away < text.size && text[at + away] == word)
              return last = std::max(last, at + away), true;
            if (at >= away && text[at - away] == word)
              return first = std::min(first, at - away), true;
          }
          return false;
        };
        if (!is_near(one.other_word)) continue;
        const Span<int32_t> words = phrases_.columns(one.phrase);
        if (std::all_of(words.begin(), words.end(), is_near)) add(2 * one.phrase + 1, first, last);
      }
    }
    found.offsets.push_back(static_cast<int64_t>(found.forms.size()));
  }
  return found;
}

}  // namespace metatd
