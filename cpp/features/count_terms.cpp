// Term hashes are part of the model format: changing them makes stored models meaningless.
#include <memory>
#include <numeric>
#include <string_view>

#include "features/term_table.hpp"
#include "features/terms.hpp"

namespace metatd {
namespace {

constexpr uint64_t kHashStart = 0xcbf29ce484222325ULL;

uint64_t absorb(uint64_t state, char32_t character) {
  return (state ^ character) * 0x9e3779b97f4a7c15ULL;
}

uint64_t seal(uint64_t state, int group) {
  const auto tag = static_cast<uint64_t>(group);
  return mix(state + tag) >> (64 - kGroupShift) | tag << kGroupShift;
}

// One text as lower-case words, with one space before and after each.
class Words {
 public:
  void read(const Text& text, const uint16_t* alphabet) {
    require(text.length < INT32_MAX - 2, "a text is too long");
    if (room_ < text.length + 2) {
      room_ = 2 * text.length + 2;
      // Not filled with zeros, so that the part which no word reaches takes no memory.
      characters_.reset(new char32_t[room_]);
      ends_.reset(new int32_t[room_]);
      states_.reset(new uint64_t[room_]);
    }
    with_units(text, [&](auto units) {
      count_ = split(units, alphabet, characters_.get(), ends_.get(), states_.get());
    });
  }

  int64_t count() const { return count_; }
  uint64_t state(int64_t word) const { return states_[word]; }

  // Words `first` to `last`, with the spaces around them.
  std::u32string_view padded(int64_t first, int64_t last) const {
    return {&characters_[ends_[first]], static_cast<size_t>(ends_[last + 1] - ends_[first] + 1)};
  }

 private:
  // It has no branches, since the end of a word cannot be predicted. Returns the number of words.
  template <class Units>
  static int64_t split(Units units, const uint16_t* alphabet, char32_t* __restrict characters,
                       int32_t* __restrict ends, uint64_t* __restrict states) {
    characters[0] = U' ';
    ends[0] = 0;
    uint64_t state = kHashStart, in_word = 0;  // The latter has all its bits set, or none.
    int64_t length = 1, count = 0;
    for (int64_t at = 0; at <= units.size; ++at) {
      const uint64_t letter = at < units.size ? as_letter(units[at], alphabet) : 0;
      const uint64_t is_letter = all_bits_if_positive(letter);
      characters[length] = static_cast<char32_t>(letter | (U' ' & ~is_letter));
      states[count] = state;
      ends[count + 1] = static_cast<int32_t>(length);
      count += in_word & ~is_letter & 1;
      length += (in_word | is_letter) & 1;
      state = (absorb(state, letter) & is_letter) | (kHashStart & ~is_letter);
      in_word = is_letter;
    }
    return count;
  }

  std::unique_ptr<char32_t[]> characters_;
  std::unique_ptr<int32_t[]> ends_;  // Of the space before each word, and after the last.
  std::unique_ptr<uint64_t[]> states_;
  int64_t room_ = 0, count_ = 0;
};

std::u32string_view unpadded(std::u32string_view text) { return text.substr(1, text.size() - 2); }

struct Occurrence {
  uint64_t hash;
  const char32_t* letters;
  int32_t length;
  float weight;
};

// Lists a document's terms a block at a time. A block is long enough for its look-ups to overlap,
// and short enough that a huge text needs no list of them all.
template <class Take>
class TermLister {
 public:
  TermLister(const std::vector<std::vector<Text>>& columns, const std::vector<TermRule>& rules,
             Span<uint16_t> alphabet, Take take)
      : columns_(columns), rules_(rules), alphabet_(alphabet), take_(take), words_(columns.size()) {
    block_.reserve(8 * kOneText);
  }

  void list(size_t document) {
    for (size_t c = 0; c < columns_.size(); ++c) {
      words_[c].read(columns_[c][document], alphabet_.data);
    }
    for (const TermRule& rule : rules_) list_by_rule(words_[rule.column], rule);
    pass_on();
  }

 private:
  static constexpr size_t kBlock = 8192;

  void pass_on() {
    take_(block_);
    block_.clear();
  }

  void add(uint64_t state, std::u32string_view spelling, const TermRule& rule) {
    const auto length = static_cast<int32_t>(spelling.size());
    block_.push_back({seal(state, rule.group), spelling.data(), length, rule.weight});
    if (block_.size() == kBlock) pass_on();
  }

  void list_by_rule(const Words& words, const TermRule& rule) {
    if (rule.kind == TermKind::ends) {
      if (const int64_t last = words.count() - 1; last >= 0) {
        add(words.state(0) + 101, unpadded(words.padded(0, 0)), rule);
        add(words.state(last) + 202, unpadded(words.padded(last, last)), rule);
      }
      return;
    }
    const int64_t count = std::min<int64_t>(words.count(), rule.word_limit);
    for (int64_t w = 0; w < count; ++w) {
      if (rule.kind == TermKind::word) {
        add(words.state(w), unpadded(words.padded(w, w)), rule);
      } else if (rule.kind == TermKind::gram) {
        list_grams(words.padded(w, w), rule);
      } else if (rule.kind == TermKind::prefix) {
        const std::u32string_view prefix = words.padded(w, w).substr(0, rule.longest);
        add(std::accumulate(prefix.begin(), prefix.end(), ~kHashStart, absorb), prefix, rule);
      } else if (w > 0) {
        add(mix(words.state(w - 1)) ^ words.state(w), unpadded(words.padded(w - 1, w)), rule);
      }
    }
  }

  void list_grams(std::u32string_view word, const TermRule& rule) {
    if (rule.shortest == 4 && rule.longest == 4) {  // The usual case, with no inner loop.
      for (size_t start = 0; start + 4 <= word.size(); ++start) {
        const char32_t* const gram = &word[start];
        add(std::accumulate(gram, gram + 4, ~kHashStart, absorb), {gram, 4}, rule);
      }
      return;
    }
    for (size_t start = 0; start < word.size(); ++start) {
      const size_t longest = std::min<size_t>(rule.longest, word.size() - start);
      uint64_t state = ~kHashStart;
      for (size_t length = 1; length <= longest; ++length) {
        state = absorb(state, word[start + length - 1]);
        if (static_cast<int>(length) < rule.shortest || (length == 1 && word[start] == U' '))
          continue;
        add(state, word.substr(start, length), rule);
      }
    }
  }

  const std::vector<std::vector<Text>>& columns_;
  const std::vector<TermRule>& rules_;
  Span<uint16_t> alphabet_;
  Take take_;
  std::vector<Words> words_;
  std::vector<Occurrence> block_;
};

// Adds up the values that one row gives to a column.
class RowSums {
 public:
  explicit RowSums(NewRows& rows) : rows_(rows) {}

  void add(int32_t column, float value) {
    if (static_cast<size_t>(column) >= places_.size()) places_.resize(2 * size_t(column) + 64, -1);
    int64_t& place = places_[column];
    if (place >= rows_.offsets.back()) {
      rows_.values[place] += value;
    } else {
      place = static_cast<int64_t>(rows_.columns.size());
      rows_.add(column, value);
    }
  }

 private:
  NewRows& rows_;
  std::vector<int64_t> places_;
};

// Numbers one document's terms as they first appear.
class Distinct {
 public:
  void restart() {
    slots_.clear();
    count_ = 0;
  }

  // Must come before so many calls of `add`.
  void make_room(size_t more) {
    const size_t most = count_ + more;
    hashes_.resize(most);
    if (2 * most < slots_.size()) return;
    size_t size = 64;
    while (size < (count_ ? 2 : 8) * most + 1) size *= 2;
    slots_.assign(size, -1);
    for (int32_t number = 0; number < count_; ++number) slot_for(hashes_[number]) = number;
  }

  // Whether a term is new cannot be predicted either, so both cases take the same steps.
  int32_t add(uint64_t hash) {
    const size_t last = slots_.size() - 1;
    hashes_[count_] = hash;
    for (size_t at = hash & last;; at = (at + 1) & last) {
      const auto number = static_cast<int32_t>(std::min<uint32_t>(slots_[at], count_));
      if (hashes_[number] != hash) continue;
      count_ += number == count_;
      return slots_[at] = number;
    }
  }

  Span<uint64_t> hashes() const { return {hashes_.data(), count_}; }

 private:
  int32_t& slot_for(uint64_t hash) {
    const size_t last = slots_.size() - 1;
    size_t at = hash & last;
    while (slots_[at] >= 0 && hashes_[slots_[at]] != hash) at = (at + 1) & last;
    return slots_[at];
  }

  std::vector<int32_t> slots_;
  std::vector<uint64_t> hashes_;
  int32_t count_ = 0;
};

void check_reading(const std::vector<std::vector<Text>>& columns,
                   const std::vector<TermRule>& rules, Span<uint16_t> alphabet) {
  require(alphabet.size == kTabledCodePoints && !columns.empty(), "nothing to read text with");
  for (const auto& column : columns) require(column.size() == columns[0].size(), "ragged columns");
  for (const TermRule& rule : rules) {
    require(rule.column >= 0 && static_cast<size_t>(rule.column) < columns.size() &&
                rule.group >= 0 && rule.group < kGroups && rule.longest >= 0,
            "a term rule is out of range");
  }
}

}  // namespace

std::pair<NewRows, int64_t> read_terms(const std::vector<std::vector<Text>>& columns,
                                       const std::vector<TermRule>& rules, Span<uint16_t> alphabet,
                                       const Vocabulary& vocabulary, const StopFlag& stop) {
  check_reading(columns, rules, alphabet);
  const TermTable& table = vocabulary.terms;
  const auto unknown = static_cast<int32_t>(table.hashes().size());
  require(vocabulary.factors.size == unknown + 1 && vocabulary.group_weights.size == kGroups,
          "each term needs one factor");
  NewRows rows;
  int64_t all_terms = 0;
  std::vector<CountedTerm> terms;
  Distinct distinct;
  TermLister lister(columns, rules, alphabet, [&](const std::vector<Occurrence>& block) {
    distinct.make_room(block.size());
    terms.resize(distinct.hashes().size + block.size());
    for (const Occurrence& term : block) {
      table.prefetch(term.hash);
      terms[distinct.add(term.hash)].count += term.weight;
    }
  });
  for (size_t document = 0; document < columns[0].size(); ++document) {
    stop.check();
    distinct.restart();
    terms.clear();
    lister.list(document);
    const Span<uint64_t> hashes = distinct.hashes();
    terms.resize(hashes.size);
    all_terms += hashes.size;
    for (uint64_t hash : hashes)
      __builtin_prefetch(&vocabulary.factors[table.prefetch_entry(hash)]);
    for (int64_t k = 0; k < hashes.size; ++k) {
      CountedTerm& term = terms[k];
      term.feature = table.find(hashes[k]);
      term.factor = vocabulary.factors[term.feature < 0 ? unknown : term.feature];
      term.group = static_cast<uint8_t>(hashes[k] >> kGroupShift);
    }
    weigh_row(terms, vocabulary.group_weights, vocabulary.sublinear, rows);
  }
  return {std::move(rows), all_terms};
}

TermCounts count_terms(const std::vector<std::vector<Text>>& columns,
                       const std::vector<TermRule>& rules, Span<uint16_t> alphabet, bool spell,
                       const StopFlag& stop) {
  check_reading(columns, rules, alphabet);
  TermCounts counts;
  TermTable table(columns[0].size() * 8);
  RowSums sums(counts.rows);
  TermLister lister(columns, rules, alphabet, [&](const std::vector<Occurrence>& block) {
    for (const Occurrence& term : block) table.prefetch(term.hash);
    for (const Occurrence& term : block) {
      const int32_t number = table.add(term.hash);
      if (spell && static_cast<size_t>(number) == counts.spellings.size()) {
        counts.spellings.emplace_back(term.letters, term.length);
      }
      sums.add(number, term.weight);
    }
  });
  for (size_t document = 0; document < columns[0].size(); ++document) {
    stop.check();
    lister.list(document);
    counts.rows.end_row();
  }
  counts.hashes = table.hashes();
  return counts;
}

std::vector<uint64_t> hash_texts(const std::vector<std::vector<Text>>& columns,
                                 Span<uint16_t> lower_case, const StopFlag& stop) {
  check_reading(columns, {}, lower_case);
  std::vector<uint64_t> hashes;
  for (size_t document = 0; document < columns[0].size(); ++document) {
    stop.check();
    uint64_t state = kHashStart;
    for (const auto& column : columns) {
      with_units(column[document], [&](auto units) {
        // A blank adds nothing itself. It marks the character after it as the first of a word.
        uint64_t own = state, starts_word = 1;
        for (uint32_t unit : units) {
          uint64_t character = unit < kTabledCodePoints ? lower_case[unit] : unit;
          if (character == U'ß') {
            own = absorb(own ^ starts_word << 32, character = U's');
            starts_word = 0;
          }
          const uint64_t counts = all_bits_if_positive(character);
          own = (absorb(own ^ starts_word << 32, character) & counts) | (own & ~counts);
          starts_word = ~counts & 1;
        }
        state = own;
      });
    }
    hashes.push_back(mix(state));
  }
  return hashes;
}

uint64_t hash_word(const Text& word, int group) {
  uint64_t state = kHashStart;
  with_units(word, [&](auto units) {
    for (uint32_t unit : units) state = absorb(state, unit);
  });
  return seal(state, group);
}

NewRows merge_columns(const Matrix& matrix, Span<int32_t> targets) {
  require(targets.size == matrix.width(), "each column needs one target");
  NewRows merged;
  RowSums sums(merged);
  for (int32_t i = 0; i < matrix.height(); ++i) {
    const Row row = matrix.row(i);
    for (int64_t k = 0; k < row.size; ++k) {
      if (targets[row.columns[k]] >= 0) sums.add(targets[row.columns[k]], row.values[k]);
    }
    merged.end_row();
  }
  return merged;
}

}  // namespace metatd
