// Texts that are the same but for numbers, dates, typing slips and the order of their words.
#pragma once

#include "features/terms.hpp"

namespace metatd {

// What an alphabet for `sketch_texts` gives in place of a letter. Punctuation is 0.
inline constexpr char32_t kBlank = 1, kDigit = 2;

// A text's sketch is its words without the numbers, or a sample of them if there are many.
// Each word is a byte with its length and these marks, and then a byte for each letter.
inline constexpr uint8_t kLengthBits = 0x1f;
inline constexpr uint8_t kNearNumber = 0x20;  // A number stands within a few words of it.
inline constexpr uint8_t kInNumber = 0x40;    // No blank parts it from one, as in 12-Mar or #A7.
inline constexpr uint8_t kSampled = 0x80;

struct Sketches {
  std::vector<int64_t> sizes;
  std::vector<uint8_t> bytes;
};

Sketches sketch_texts(const std::vector<Text>& texts, Span<uint16_t> alphabet,
                      const StopFlag& stop);

// By row, the first row of its cluster. Rows are joined where they have
// - equal `fingerprints`;
// - the same label, and words that differ only by slips and by words that come with numbers; or
// - the same words, and one label on half of them or more. Otherwise their numbers mean something.
// More than two slips count only in a file where many rows differ so.
// Each row is compared with a bounded number of others.
std::vector<int32_t> near_copies(Span<int64_t> offsets, Span<uint8_t> sketches,
                                 Span<uint64_t> labels, Span<uint64_t> fingerprints,
                                 const StopFlag& stop);

}  // namespace metatd
