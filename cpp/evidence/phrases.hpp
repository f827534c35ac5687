// Key phrases: reading a text as a run of words, finding phrases in it, and learning which of
// them point to which class.
#pragma once

#include "features/term_table.hpp"
#include "features/terms.hpp"

namespace metatd {

inline constexpr int32_t kColumnEnd = 0;  // Stands between two columns' words, and is no word.
inline constexpr int32_t kWordKeys = INT32_MAX;

struct WordRule {
  Span<uint16_t> alphabet;  // As for count_terms.
  Span<uint8_t> endings;    // By code point below 128: whether a word loses it from its end,
  int shortest_stem;        // down to this length.
  Span<int32_t> skipped;    // The keys of words that are left out.
};

struct WordRuns {
  std::vector<int64_t> offsets{0};
  std::vector<int32_t> keys;
  std::vector<int32_t> spans;  // If asked for: each one's start and end within its column.
};

// In a script without spaces, each character is a word.
WordRuns read_words(const std::vector<std::vector<Text>>& columns, const WordRule& rule,
                    bool with_spans, const StopFlag& stop);

// A form is 2 * phrase where its words stand in a row, and that plus 1 where they only stand near
// each other. Each array has one item per match.
struct Matches {
  std::vector<int64_t> offsets{0};
  std::vector<int32_t> forms, firsts, lasts;
};

class PhraseFinder {
 public:
  // Row p of `phrases` holds a phrase's words. It is looked for wherever the word at anchors[p]
  // stands, which should be its rarest. Its other words may stand up to reaches[p] places from
  // that one, in any order.
  PhraseFinder(const Pattern& phrases, Span<uint8_t> anchors, Span<uint8_t> reaches);

  int32_t forms() const { return 2 * phrases_.height(); }
  Matches find(const Pattern& texts, const StopFlag& stop) const;

 private:
  struct Anchored {
    int32_t phrase, other_word;  // Another word that it needs, or -1. Most fail on this.
    uint8_t anchor, other, reach;
  };

  Pattern phrases_;
  TermTable words_;
  std::vector<int64_t> starts_;  // By the number of a word, in `anchored_`.
  std::vector<Anchored> anchored_;
};

// The words and pairs of words that each text has, once each. A word or pair has a number of its
// own, but a pair that only one text has is left out.
struct TextPhrases {
  std::vector<int64_t> offsets{0};
  std::vector<int32_t> phrases;
  std::vector<uint8_t> repeats;          // Whether the text has it more than once.
  std::vector<int32_t> firsts, seconds;  // By number, the words. A single word has kColumnEnd next.
};
TextPhrases words_and_pairs(const Pattern& texts, const StopFlag& stop);

// For each class, the `keep` phrases that best tell its texts from the rest, and others that
// account for texts which those do not. Row c of `members` lists the class's texts, and `seen`
// says how many texts have each phrase.
struct TellingPhrases {
  std::vector<int64_t> offsets{0};
  std::vector<int32_t> phrases;
  std::vector<int32_t> hits;     // The class's texts that have it,
  std::vector<int32_t> repeats;  // those of them that have it more than once,
  std::vector<int32_t> credits;  // and those that have no better one.
};
TellingPhrases telling_phrases(const Pattern& texts, Span<uint8_t> repeats, const Pattern& members,
                               Span<int32_t> seen, int keep, const StopFlag& stop);

}  // namespace metatd
