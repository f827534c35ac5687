#include "features/near_copies.hpp"

#include <array>
#include <bitset>
#include <cmath>
#include <map>
#include <numeric>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

namespace metatd {
namespace {

using Letters = std::string_view;
using Rows = std::vector<int32_t>;

constexpr size_t kAllPairs = 48;  // A label with more rows is sorted by min-hashes instead.
constexpr int kOrders = 12;
constexpr size_t kWindow = 4;
constexpr size_t kMostPadding = 200;
constexpr size_t kRunOn = 12;  // Letters.
constexpr int kMostSlippedWords = 7;
constexpr double kManyLoose = 0.08;
constexpr size_t kLong = 150;  // Letters. A text of so many may have a tenth more or fewer.

uint64_t hash_of(Letters letters) {
  uint64_t hash = 0;
  for (char letter : letters) hash = (hash + static_cast<uint8_t>(letter)) * 0x9e3779b97f4a7c15ULL;
  return mix(hash);
}

// Whether a few letters added, dropped, changed or swapped turn one into the other.
bool within_slips(Letters a, Letters b, size_t slips) {
  while (!a.empty() && !b.empty() && a[0] == b[0]) a.remove_prefix(1), b.remove_prefix(1);
  if (a.size() > b.size()) std::swap(a, b);
  if (b.size() <= slips) return true;
  if (!slips || b.size() - a.size() > slips) return false;
  const bool swapped = a.size() > 1 && a[0] == b[1] && a[1] == b[0];
  return (swapped && within_slips(a.substr(2), b.substr(2), slips - 1)) ||
         within_slips(a.substr(1), b.substr(1), slips - 1) ||
         within_slips(a, b.substr(1), slips - 1) || within_slips(a.substr(1), b, slips - 1);
}

struct Word {
  Letters letters;
  uint8_t marks;
  bool optional = false;
  uint32_t kinds = 0;  // A bit for each letter that it has, to rule most pairs out at once.
};

size_t lacking(uint32_t kinds, uint32_t among) { return std::bitset<32>(kinds & ~among).count(); }

struct Wording {
  int32_t row;
  std::vector<Word> words;
  std::vector<uint64_t> grams;  // Of three letters, in the words that are not optional.
  std::bitset<256> signature;
  size_t bits = 0, length = 0;
};

class SketchList {
 public:
  SketchList(Span<int64_t> offsets, Span<uint8_t> bytes) : offsets_(offsets), bytes_(bytes) {
    check_offsets(offsets, bytes.size);
  }

  template <class Visit>
  void each_word(int32_t row, Visit visit) const {
    for (int64_t at = offsets_[row]; at < offsets_[row + 1];) {
      const size_t length = bytes_[at] & kLengthBits;
      require(at + static_cast<int64_t>(length) < offsets_[row + 1], "a sketch is cut short");
      visit(Word{{reinterpret_cast<const char*>(bytes_.data + at + 1), length}, bytes_[at]});
      at += 1 + length;
    }
  }

 private:
  Span<int64_t> offsets_;
  Span<uint8_t> bytes_;
};

// The words that pad a number, such as "ref" or a month: they mostly stand near one, and they
// turn up under about as many labels as a word would that was strewn at random.
std::unordered_set<Letters> find_padding(const SketchList& sketched,
                                         const std::vector<Rows>& by_label) {
  struct Use {
    int64_t count = 0, near = 0, labels = 0;
    const Rows* last = nullptr;
  };
  std::unordered_map<Letters, Use> uses;
  std::map<size_t, int64_t> label_sizes;
  double total = 0;
  for (const Rows& rows : by_label) {
    ++label_sizes[rows.size()];
    total += static_cast<double>(rows.size());
    for (int32_t row : rows) {
      sketched.each_word(row, [&](const Word& word) {
        if (word.marks & kSampled) return;
        Use& use = uses[word.letters];
        ++use.count;
        use.near += (word.marks & kNearNumber) != 0;
        use.labels += std::exchange(use.last, &rows) != &rows;
      });
    }
  }
  std::vector<std::pair<int64_t, Letters>> found;
  for (const auto& [letters, use] : uses) {
    if (use.count < 8 || use.near < 0.6 * use.count) continue;
    double at_random = 0;
    for (const auto& [size, labels] : label_sizes) {
      at_random += labels * (1 - std::pow(1 - size / total, use.count));
    }
    if (use.labels >= 0.7 * at_random) found.emplace_back(-use.count, letters);
  }
  std::sort(found.begin(), found.end());
  found.resize(std::min(found.size(), kMostPadding));
  std::unordered_set<Letters> padding;
  for (const auto& [count, letters] : found) padding.insert(letters);
  for (const auto& [letters, use] : uses) {
    const auto misspells = [&, &letters = letters, &use = use](const auto& common) {
      const size_t size = std::min(common.second.size(), letters.size());
      const bool runs_on = size > 2 && (letters.substr(0, size) == common.second ||
                                        letters.substr(letters.size() - size) == common.second);
      return -common.first > 10 * use.count && (runs_on || within_slips(letters, common.second, 1));
    };
    if (use.near >= 0.6 * use.count && std::any_of(found.begin(), found.end(), misspells)) {
      padding.insert(letters);
    }
  }
  return padding;
}

Wording wording_of(const SketchList& sketched, int32_t row,
                   const std::unordered_set<Letters>& padding) {
  Wording wording{row, {}, {}, {}};
  wording.words.reserve(32), wording.grams.reserve(64);
  bool all_optional = true;
  sketched.each_word(row, [&](Word word) {
    word.optional =
        (word.marks & kInNumber) || (!(word.marks & kSampled) && padding.count(word.letters));
    all_optional &= word.optional;
    wording.words.push_back(word);
  });
  for (Word& word : wording.words) {
    word.optional &= !all_optional;
    for (char letter : word.letters) word.kinds |= 1u << (letter & 31);
    if (word.optional) continue;
    wording.length += word.letters.size();
    if (word.marks & kSampled) {  // So many words say enough without their letters.
      wording.signature.set(wording.grams.emplace_back(hash_of(word.letters)) & 0xff);
      continue;
    }
    uint32_t gram = 0;
    for (size_t i = 0; i <= word.letters.size(); ++i) {
      gram = (gram << 8 & 0xffffff) | (i < word.letters.size() ? word.letters[i] & 0xff : 0);
      wording.grams.push_back(mix(gram));
      wording.signature.set(wording.grams.back() & 0xff);
    }
  }
  wording.bits = wording.signature.count();
  return wording;
}

enum class Likeness { none, loose, close };

class Comparer {
 public:
  Likeness compare(const Wording& a, const Wording& b) {
    const size_t fewer = std::min(a.bits, b.bits);
    const bool sampled = a.words[0].marks & b.words[0].marks & kSampled;
    if (5 * (a.signature & b.signature).count() + 12 < (sampled ? 4 : 2) * fewer)
      return Likeness::none;
    left_ = a.words, right_ = b.words;
    pair_off(
        [](const Word& x, const Word& y) { return x.kinds == y.kinds && x.letters == y.letters; });
    if (sampled) {
      const bool shared = 4 * (left_.size() + right_.size()) <= a.words.size() + b.words.size();
      return shared ? Likeness::close : Likeness::none;
    }
    const auto is_needed = [](const Word& word) { return !word.optional; };
    if (std::count_if(left_.begin(), left_.end(), is_needed) > kMostSlippedWords)
      return Likeness::none;
    const size_t length = std::max(a.length, b.length);
    if (rest_within(std::min<size_t>(rest() / 6 + (length > 4), 2))) return Likeness::close;
    // Word by word, so that a slip in a long word buys no other word's replacement.
    size_t slipped = 0;
    const bool ran_on = rest() <= kRunOn && rest_within(std::min(rest() / 4 + 1, length / 3));
    pair_off([&](const Word& x, const Word& y) {
      const size_t slips = std::min<size_t>((x.letters.size() + y.letters.size() + 2) / 5, 4);
      const bool same = std::max(lacking(x.kinds, y.kinds), lacking(y.kinds, x.kinds)) <= slips &&
                        within_slips(x.letters, y.letters, slips);
      slipped += same;
      return same;
    });
    const size_t spare = length >= kLong ? length / 10 : std::min(rest() / 4 + 1, length / 4);
    return ran_on || (3 * slipped <= length && rest_within(spare)) ? Likeness::loose
                                                                   : Likeness::none;
  }

 private:
  template <class Same>
  void pair_off(Same same) {
    size_t kept = 0;
    for (const Word& word : left_) {
      const auto fits = [&](const Word& other) { return same(word, other); };
      const auto partner = std::find_if(right_.begin(), right_.end(), fits);
      if (partner == right_.end()) {
        left_[kept++] = word;
      } else {
        right_.erase(partner);
      }
    }
    left_.resize(kept);
  }

  static size_t needed(const std::vector<Word>& words) {
    size_t letters = 0;
    for (const Word& word : words) letters += word.optional ? 0 : word.letters.size();
    return letters;
  }

  struct Letter {
    char letter;
    int price;  // Of dropping it.
  };

  static void join(const std::vector<Word>& words, std::vector<Letter>& letters) {
    letters.clear();
    for (const Word& word : words) {
      for (char letter : word.letters) letters.push_back({letter, word.optional ? 0 : 1});
    }
  }

  // How many of one's needed letters the other has too few of. Each takes a slip.
  static int surplus(const std::vector<Letter>& one, const std::vector<Letter>& other) {
    int16_t counts[32] = {};
    for (const Letter& own : one) counts[own.letter & 31] += own.price;
    for (const Letter& own : other) --counts[own.letter & 31];
    int sum = 0;
    for (int16_t count : counts) sum += std::max<int16_t>(count, 0);
    return sum;
  }

  size_t rest() const { return std::max(needed(left_), needed(right_)); }

  // By the edit distance of the unpaired words. They are joined up, since a slip may be a space.
  bool rest_within(size_t slips) {
    uint32_t all[2] = {}, must[2] = {};
    for (int side : {0, 1}) {
      for (const Word& word : side ? right_ : left_) {
        all[side] |= word.kinds;
        must[side] |= word.optional ? 0 : word.kinds;
      }
    }
    if (std::max(lacking(must[0], all[1]), lacking(must[1], all[0])) > slips) return false;
    const int most = static_cast<int>(slips);
    join(left_, x_), join(right_, y_);
    if (std::max(surplus(x_, y_), surplus(y_, x_)) > most) return false;
    for (std::vector<int>& row : table_) row.assign(y_.size() + 1, 0);
    for (size_t j = 0; j < y_.size(); ++j) table_[0][j + 1] = table_[0][j] + y_[j].price;
    for (size_t i = 0; i < x_.size(); ++i) {
      const std::vector<int>&above = table_[i % 3], &earlier = table_[(i + 2) % 3];
      std::vector<int>& row = table_[(i + 1) % 3];
      int least = row[0] = above[0] + x_[i].price;
      for (size_t j = 0; j < y_.size(); ++j) {
        int best = std::min({above[j] + (x_[i].letter != y_[j].letter), above[j + 1] + x_[i].price,
                             row[j] + y_[j].price});
        if (i && j && x_[i].letter == y_[j - 1].letter && x_[i - 1].letter == y_[j].letter) {
          best = std::min(best, earlier[j - 1] + 1);
        }
        least = std::min(least, row[j + 1] = best);
      }
      if (least > most) return false;
    }
    return table_[x_.size() % 3].back() <= most;
  }

  std::vector<Word> left_, right_;
  std::vector<Letter> x_, y_;
  std::vector<int> table_[3];
};

class Clusters {
 public:
  explicit Clusters(int64_t rows) : parents_(rows) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  int32_t first(int32_t row) {
    while (parents_[row] != row) row = parents_[row] = parents_[parents_[row]];
    return row;
  }

  int64_t count() const {
    int64_t firsts = 0;
    for (size_t row = 0; row < parents_.size(); ++row)
      firsts += parents_[row] == static_cast<int32_t>(row);
    return firsts;
  }

  void join(int32_t a, int32_t b) {
    a = first(a), b = first(b);
    parents_[std::max(a, b)] = std::min(a, b);
  }

 private:
  Rows parents_;
};

std::vector<Rows> rows_by(Span<uint64_t> keys, size_t least) {
  std::vector<std::pair<uint64_t, int32_t>> sorted;
  for (int32_t row = 0; row < keys.size; ++row) sorted.emplace_back(keys[row], row);
  std::sort(sorted.begin(), sorted.end());
  std::vector<Rows> groups;
  for (size_t start = 0, end = 0; start < sorted.size(); start = end) {
    while (end < sorted.size() && sorted[end].first == sorted[start].first) ++end;
    if (end - start < least) continue;
    Rows& rows = groups.emplace_back();
    for (size_t i = start; i < end; ++i) rows.push_back(sorted[i].second);
  }
  return groups;
}

// Joins the rows that are closely alike, and lists the pairs that are loosely so.
void join_alike(const std::vector<Wording>& wordings, Clusters& clusters,
                std::vector<std::pair<int32_t, int32_t>>& loose, const StopFlag& stop) {
  const bool few = wordings.size() <= kAllPairs;
  std::vector<std::pair<std::array<uint64_t, 2>, size_t>> order(wordings.size());
  Comparer comparer;
  for (int pass = 0; pass < (few ? 1 : kOrders); ++pass) {
    stop.check();
    for (size_t i = 0; i < wordings.size(); ++i) {
      order[i] = {{UINT64_MAX, UINT64_MAX}, i};
      for (int k = 0; k < 2 && !few; ++k) {
        const uint64_t factor = mix(2 * pass + k + 1) | 1;
        uint64_t& least = order[i].first[k];
        for (uint64_t gram : wordings[i].grams) least = std::min(least, gram * factor);
      }
    }
    std::sort(order.begin(), order.end());
    for (size_t i = 0; i < order.size(); ++i) {
      for (size_t j = i + 1; j < order.size() && (few || j <= i + kWindow); ++j) {
        const Wording &a = wordings[order[i].second], &b = wordings[order[j].second];
        if (clusters.first(a.row) == clusters.first(b.row)) continue;
        const Likeness likeness = comparer.compare(a, b);
        if (likeness == Likeness::close) clusters.join(a.row, b.row);
        if (likeness == Likeness::loose) loose.emplace_back(a.row, b.row);
      }
    }
  }
}

}  // namespace

std::vector<int32_t> near_copies(Span<int64_t> offsets, Span<uint8_t> sketches,
                                 Span<uint64_t> labels, Span<uint64_t> fingerprints,
                                 const StopFlag& stop) {
  const int64_t count = labels.size;
  require(count <= INT32_MAX && offsets.size == count + 1 && fingerprints.size == count,
          "each row needs a sketch, a label and a fingerprint");
  const SketchList sketched(offsets, sketches);
  Clusters clusters(count);
  for (const Rows& rows : rows_by(fingerprints, 2)) {
    for (int32_t row : rows) clusters.join(rows[0], row);
  }

  std::vector<uint64_t> words(count, 0);
  for (int32_t row = 0; row < count; ++row) {
    sketched.each_word(row, [&](const Word& word) { words[row] += hash_of(word.letters); });
  }
  for (const Rows& rows : rows_by({words.data(), count}, 2)) {
    std::unordered_map<uint64_t, size_t> votes;
    size_t most = 0;
    for (int32_t row : rows) most = std::max(most, ++votes[labels[row]]);
    if (!words[rows[0]] || 2 * most < rows.size()) continue;
    for (int32_t row : rows) clusters.join(rows[0], row);
  }

  const std::vector<Rows> by_label = rows_by(labels, 1);
  const std::unordered_set<Letters> padding = find_padding(sketched, by_label);
  std::vector<std::pair<int32_t, int32_t>> loose;
  for (const Rows& rows : by_label) {
    std::vector<Wording> wordings;
    std::unordered_map<uint64_t, int32_t> firsts;  // So that repeats do not fill the window.
    for (int32_t row : rows) {
      if (!words[row] || rows.size() == 1) continue;
      const auto [first, is_new] = firsts.emplace(words[row], row);
      clusters.join(first->second, row);
      if (is_new) wordings.push_back(wording_of(sketched, row, padding));
    }
    join_alike(wordings, clusters, loose, stop);
  }
  // Any file has a few loose pairs, which are other words that happen to look alike.
  Clusters wider = clusters;
  for (const auto& [a, b] : loose) wider.join(a, b);
  if (wider.count() < (1 - kManyLoose) * clusters.count()) clusters = wider;
  Rows firsts(count);
  for (int32_t row = 0; row < count; ++row) firsts[row] = clusters.first(row);
  return firsts;
}

}  // namespace metatd
