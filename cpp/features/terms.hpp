// From text to term counts, and from counts to weighted unit vectors.
#pragma once

#include <string>

#include "features/term_table.hpp"

namespace metatd {

// Code points in units of 1, 2 or 4 bytes, as Python stores a string.
struct Text {
  const void* data;
  int64_t length;
  int unit;
};

template <class Visit>
void with_units(const Text& text, Visit visit) {
  if (text.unit == 1)
    return visit(Span<uint8_t>{static_cast<const uint8_t*>(text.data), text.length});
  if (text.unit == 2)
    return visit(Span<uint16_t>{static_cast<const uint16_t*>(text.data), text.length});
  visit(Span<uint32_t>{static_cast<const uint32_t*>(text.data), text.length});
}

inline constexpr uint32_t kTabledCodePoints = 0x10000;

// Beyond the table lie historic scripts, then emoji, then rare ideographs.
inline char32_t as_letter(uint32_t code_point, const uint16_t* alphabet) {
  if (code_point < kTabledCodePoints) return alphabet[code_point];
  return code_point < 0x1f000 || (code_point >= 0x20000 && code_point < 0x40000) ? code_point : 0;
}

// A mask. Compilers would turn a comparison back into a branch.
inline uint64_t all_bits_if_positive(uint64_t small) { return -(-small >> 63); }

// `ends` are a text's first and last words, where the head of a short phrase tends to stand.
// A `prefix` is only the first of a word's longest n-grams, which stems it roughly in any language.
enum class TermKind { word, pair, gram, ends, prefix };

// A term's group stands in the top bits of its hash. Each group is normalised by itself.
inline constexpr int kGroupShift = 60;
inline constexpr int kGroups = 1 << (64 - kGroupShift);

struct TermRule {
  int column;
  TermKind kind;
  int group;
  float weight;           // What one occurrence counts for.
  int shortest, longest;  // Of character n-grams, with a space on each side of the word.
  int word_limit;         // Only the column's first words.
};

struct TermCounts {
  NewRows rows;  // Over the batch's own terms, numbered as in `hashes`.
  std::vector<uint64_t> hashes;
  std::vector<std::u32string> spellings;
};

// `alphabet` maps each of the first 65,536 code points to its lower case, or to 0 between words.
TermCounts count_terms(const std::vector<std::vector<Text>>& columns,
                       const std::vector<TermRule>& rules, Span<uint16_t> alphabet, bool spell,
                       const StopFlag& stop);

// Equal for documents that differ only in case and spacing. `lower_case` maps blanks to 0.
std::vector<uint64_t> hash_texts(const std::vector<std::vector<Text>>& columns,
                                 Span<uint16_t> lower_case, const StopFlag& stop);

uint64_t hash_word(const Text& word, int group);

// Moves column c to targets[c], adding up those that meet. A negative target drops the column.
NewRows merge_columns(const Matrix& matrix, Span<int32_t> targets);

struct Weighting {
  Span<int32_t> features;  // By term; a negative one counts towards the length, and is dropped.
  Span<float> factors;     // By term.
  Span<uint8_t> groups;    // By term.
  Span<float> group_weights;
  bool sublinear;
};

NewRows weigh(const Matrix& counts, const Weighting& weighting);

struct CountedTerm {
  int32_t feature;
  float count, factor;
  uint8_t group;
};
void weigh_row(const std::vector<CountedTerm>& terms, Span<float> group_weights, bool sublinear,
               NewRows& rows);

struct Vocabulary {
  const TermTable& terms;
  Span<float> factors;  // By feature, and a last one for unknown terms.
  Span<float> group_weights;
  bool sublinear;
};

// What `count_terms` and `weigh` give, in one step; and the number of terms, known or not.
std::pair<NewRows, int64_t> read_terms(const std::vector<std::vector<Text>>& columns,
                                       const std::vector<TermRule>& rules, Span<uint16_t> alphabet,
                                       const Vocabulary& vocabulary, const StopFlag& stop);

// The values that `weigh` would give to the square roots of the counts, with each group's length
// unchanged. `factors` and `groups` are by column.
std::vector<float> damp(const Matrix& vectors, Span<float> factors, Span<uint8_t> groups);

// Equal for rows that use the same columns, in any order.
std::vector<uint64_t> fingerprints(const Pattern& rows);

}  // namespace metatd
