#include "features/near_copies.hpp"

namespace metatd {
namespace {

constexpr size_t kMostWords = 32;
constexpr int64_t kNumberReach = 3;           // In runs of characters between blanks.
constexpr char32_t kFirstIdeograph = 0x2e80;  // From here on, scripts have no spaces.

struct Word {
  int64_t start, length;
  int64_t run;  // Which of the text's runs between blanks it stands in.
  uint64_t hash;
};

class Sketcher {
 public:
  void read(const Text& text, const uint16_t* alphabet) {
    words_.clear();
    letters_.resize(3 * text.length + 1);
    has_number_.assign(2 * text.length + kNumberReach + 1, false);
    int64_t end = 0, start = 0, run = 0;
    uint64_t hash = 0;
    bool after_blank = true;
    const auto end_word = [&] {
      if (end > start) words_.push_back({start, end - start, run, hash});
      start = end;
      hash = 0;
    };
    const auto add = [&](uint8_t byte) {
      letters_[end++] = byte;
      hash = (hash + byte) * 0x9e3779b97f4a7c15ULL;
    };
    with_units(text, [&](auto units) {
      for (uint32_t unit : units) {
        const char32_t letter = as_letter(unit, alphabet);
        if (letter > kDigit && letter < kFirstIdeograph) {
          add(static_cast<uint8_t>(letter < 0x80 ? letter : letter | 0x80));
        } else {
          end_word();
          if (letter == kDigit) has_number_[run] = true;
          if (letter == kBlank && !after_blank) ++run;
          if (letter >= kFirstIdeograph) {  // It is a word, and says as much as three letters.
            ++run;
            for (int shift : {0, 8, 16}) add(static_cast<uint8_t>(mix(letter) >> shift));
            end_word();
            ++run;
          }
        }
        after_blank = letter == kBlank;
      }
    });
    end_word();
  }

  void write(std::vector<uint8_t>& bytes) {
    const bool sampled = words_.size() > kMostWords;
    if (sampled) keep_lowest_hashes();
    for (const Word& word : words_) {
      const auto first = has_number_.begin() + std::max<int64_t>(word.run - kNumberReach, 0);
      const auto last = has_number_.begin() + word.run + kNumberReach + 1;
      const int64_t length = std::min<int64_t>(word.length, kLengthBits);
      bytes.push_back(static_cast<uint8_t>(length) | (sampled ? kSampled : 0) |
                      (std::find(first, last, true) != last ? kNearNumber : 0) |
                      (has_number_[word.run] ? kInNumber : 0));
      bytes.insert(bytes.end(), &letters_[word.start], &letters_[word.start + length]);
    }
  }

 private:
  // Two texts that share most of their words then share most of these.
  void keep_lowest_hashes() {
    lowest_.clear();
    for (Word word : words_) {
      word.hash = mix(word.hash);
      if (has_number_[word.run]) continue;
      if (lowest_.size() == kMostWords && word.hash >= lowest_.back().hash) continue;
      const auto place = std::partition_point(lowest_.begin(), lowest_.end(),
                                              [&](const Word& w) { return w.hash < word.hash; });
      if (place == lowest_.end() || place->hash != word.hash) lowest_.insert(place, word);
      if (lowest_.size() > kMostWords) lowest_.pop_back();
    }
    words_.swap(lowest_);
  }

  std::vector<Word> words_, lowest_;
  std::vector<uint8_t> letters_, has_number_;
};

}  // namespace

Sketches sketch_texts(const std::vector<Text>& texts, Span<uint16_t> alphabet,
                      const StopFlag& stop) {
  require(alphabet.size == kTabledCodePoints, "the alphabet has the wrong size");
  Sketches sketches;
  Sketcher sketcher;
  for (const Text& text : texts) {
    stop.check();
    const size_t before = sketches.bytes.size();
    sketcher.read(text, alphabet.data);
    sketcher.write(sketches.bytes);
    sketches.sizes.push_back(static_cast<int64_t>(sketches.bytes.size() - before));
  }
  return sketches;
}

}  // namespace metatd
