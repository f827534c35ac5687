#include "near_copies.hpp"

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

size_t slips_in(size_t letters) { return std::min<size_t>((letters + 5) / 4, 4); }

struct Word {
  Letters letters;
  uint8_t marks;
  bool optional = false;
};

struct Wording {
  int32_t row;
  std::vector<Word> words;
  std::vector<uint64_t> grams;  // Of three letters, in the words that are not optional.
  std::bitset<256> signature;
  size_t length = 0;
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
std::unordered_set<Letters> find_padding(const SketchList& sketched, const std::vector<Rows>& by_label) {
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
      return -common.first > 10 * use.count && within_slips(letters, common.second, 1);
    };
    if (use.near >= 0.6 * use.count && std::any_of(found.begin(), found.end(), misspells)) {
      padding.insert(letters);
    }
  }
  return padding;
}

Wording wording_of(const SketchList& sketched, int32_t row, const std::unordered_set<Letters>& padding) {
  Wording wording{row, {}, {}, {}};
  bool all_optional = true;
  sketched.each_word(row, [&](Word word) {
    word.optional = (word.marks & kInNumber) || padding.count(word.letters);
    all_optional &= word.optional;
    wording.words.push_back(word);
  });
  for (Word& word : wording.words) {
    word.optional &= !all_optional;
    if (word.optional) continue;
    wording.length += word.letters.size();
    uint32_t gram = 0;
    for (size_t i = 0; i <= word.letters.size(); ++i) {
      gram = (gram << 8 & 0xffffff) | (i < word.letters.size() ? word.letters[i] & 0xff : 0);
      wording.grams.push_back(mix(gram));
      wording.signature.set(wording.grams.back() & 0xff);
    }
  }
  return wording;
}

class Comparer {
 public:
  bool alike(const Wording& a, const Wording& b) {
    const size_t fewer = std::min(a.signature.count(), b.signature.count());
    if (3 * (a.signature & b.signature).count() + 3 < fewer) return false;
    left_ = a.words, right_ = b.words;
    pair_off([](Letters x, Letters y) { return x == y; });
    if (a.words[0].marks & b.words[0].marks & kSampled) {
      return 3 * (left_.size() + right_.size()) <= a.words.size() + b.words.size();
    }
    const size_t length = std::max(a.length, b.length);
    // Joined up, since a slip may be a space; and a digit may be one too, so optional words count.
    if (rest_is_slips(length)) return true;
    for (std::vector<Word>* words : {&left_, &right_}) {
      const auto optional = [](const Word& word) { return word.optional; };
      words->erase(std::remove_if(words->begin(), words->end(), optional), words->end());
    }
    if (rest_is_slips(length)) return true;
    size_t slipped = 0;
    pair_off([&](Letters x, Letters y) {
      const bool same = within_slips(x, y, x.size() + y.size() < 8 ? 1 : 2);
      slipped += same;
      return same;
    });
    return 4 * slipped <= length && 10 * (joined(left_).size() + joined(right_).size()) <= length;
  }

 private:
  template <class Same>
  void pair_off(Same same) {
    size_t kept = 0;
    for (const Word& word : left_) {
      const auto fits = [&](const Word& other) { return same(word.letters, other.letters); };
      const auto partner = std::find_if(right_.begin(), right_.end(), fits);
      if (partner == right_.end()) {
        left_[kept++] = word;
      } else {
        right_.erase(partner);
      }
    }
    left_.resize(kept);
  }

  static std::string joined(const std::vector<Word>& words) {
    std::string letters;
    for (const Word& word : words) letters += word.letters;
    return letters;
  }

  bool rest_is_slips(size_t length) const {
    const std::string x = joined(left_), y = joined(right_);
    return within_slips(x, y, std::min(slips_in(std::max(x.size(), y.size())), (length + 1) / 4));
  }

  std::vector<Word> left_, right_;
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

void join_alike(const std::vector<Wording>& wordings, Clusters& clusters, const StopFlag& stop) {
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
        if (clusters.first(a.row) != clusters.first(b.row) && comparer.alike(a, b)) {
          clusters.join(a.row, b.row);
        }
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
  for (const Rows& rows : by_label) {
    std::vector<Wording> wordings;
    std::unordered_map<uint64_t, int32_t> firsts;  // So that repeats do not fill the window.
    for (int32_t row : rows) {
      if (!words[row] || rows.size() == 1) continue;
      const auto [first, is_new] = firsts.emplace(words[row], row);
      clusters.join(first->second, row);
      if (is_new) wordings.push_back(wording_of(sketched, row, padding));
    }
    join_alike(wordings, clusters, stop);
  }
  Rows firsts(count);
  for (int32_t row = 0; row < count; ++row) firsts[row] = clusters.first(row);
  return firsts;
}

}  // namespace metatd
