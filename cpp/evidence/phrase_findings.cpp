#include <cmath>

#include "core/sums.hpp"
#include "evidence/findings.hpp"

namespace metatd {
namespace {

constexpr int kPlacedStrengths = 4;

class PhraseFindings : public Findings {
 public:
  PhraseFindings(const Pattern& words, const PhraseBook& book, const StopFlag& stop)
      : Findings(words.height(), book.links.width(), book.kinds + kPlacedStrengths),
        words_(words),
        book_(book),
        matches_(book.finder.find(words, stop)) {
    require(book.links.height() == book.finder.forms() && book.kinds > 0 &&
                book.strengths.size == book.links.size() * book.kinds,
            "the phrases and their links do not fit each other");
  }

  // By the squares of the phrases' precisions, so that one sure one outweighs many vague ones.
  void propose(int count, Span<uint8_t> open) {
    require(count > 0 && (open.empty() || open.size == classes), "each class needs one flag");
    const Pattern& links = book_.links;
    Sums sums(classes);
    for (int32_t t = 0; t < documents; ++t) {
      const Span<int32_t> forms{matches_.forms.data() + matches_.offsets[t],
                                matches_.offsets[t + 1] - matches_.offsets[t]};
      int64_t entries = 0;
      for (int32_t form : forms) {
        entries += links.columns(form).size;
        __builtin_prefetch(links.columns(form).data);
        __builtin_prefetch(book_.strengths.data + links.start(form) * book_.kinds);
      }
      const auto fill = [&](auto add) {
        for (int32_t form : forms) {
          for (int64_t link = links.start(form); link < links.start(form + 1); ++link) {
            const float root = book_.strengths[link * book_.kinds] / 255.0f,
                        precision = root * root;
            add(links.column_at(link), precision * precision);
          }
        }
      };
      sums.best(entries, fill, count, open, proposals);
    }
  }

  void describe(int32_t document, Span<int32_t> candidates, Signals out) override {
    const Pattern& links = book_.links;
    const Span<int32_t> words = words_.columns(document);
    const int64_t title_size = std::find(words.begin(), words.end(), kColumnEnd) - words.begin();
    const int64_t begin = matches_.offsets[document], end = matches_.offsets[document + 1];
    const int kinds = book_.kinds;
    places_.assign(candidates);
    for (int64_t m = begin; m < end; ++m) __builtin_prefetch(links.columns(matches_.forms[m]).data);
    for (int64_t m = begin; m < end; ++m) {
      const int32_t form = matches_.forms[m], first = matches_.firsts[m], last = matches_.lasts[m];
      const auto is_inside_another = [&] {
        // Matches come in the order of their anchors, so a longer one is not far off.
        int32_t inside = 0;
        for (int64_t n = std::max(begin, m - 32); n < std::min(end, m + 32); ++n) {
          const int32_t from = matches_.firsts[n], to = matches_.lasts[n];
          inside |=
              (from <= first) & (last <= to) & ((from < first) | (last < to)) & ~matches_.forms[n];
        }
        return inside != 0;
      };
      for (int64_t link = links.start(form); link < links.start(form + 1); ++link) {
        const int32_t place = places_.find(links.column_at(link));
        if (place < 0) continue;
        float* const row = out[place];
        const uint8_t* const given = &book_.strengths[link * kinds];
        for (int k = 0; k < kinds; ++k) row[k] = std::max(row[k], given[k] * (1 / 255.0f));
        const float strength = given[0] * (1 / 255.0f);
        float* const placed = row + kinds;
        placed[0] += strength * strength;
        if (last < title_size) placed[1] = std::max(placed[1], strength);
        placed[2] = std::max(placed[2], strength / std::sqrt(1 + std::max(first, 0) / 8.0f));
        if (strength > placed[3] && !is_inside_another()) placed[3] = strength;
      }
    }
    for (int64_t c = 0; c < candidates.size; ++c) out[c][kinds] = std::log(1 + out[c][kinds]);
  }

 private:
  const Pattern& words_;
  PhraseBook book_;
  Matches matches_;
  Places places_;
};

}  // namespace

Found phrase_findings(const Pattern& words, const PhraseBook& book, int proposals,
                      Span<uint8_t> open, const StopFlag& stop) {
  auto found = std::make_unique<PhraseFindings>(words, book, stop);
  found->propose(proposals, open);
  return found;
}

}  // namespace metatd
