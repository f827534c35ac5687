#include <nanobind/stl/vector.h>

#include "bindings/bind.hpp"
#include "evidence/phrases.hpp"

namespace metatd {

void bind_phrases(nb::module_& module) {
  module.attr("COLUMN_END") = kColumnEnd;
  module.attr("WORD_KEYS") = kWordKeys;
  module.def("read_words", [](const std::vector<nb::tuple>& strings, Array<uint16_t> alphabet,
                              Array<uint8_t> endings, int shortest_stem, Array<int32_t> skipped,
                              bool with_spans, const StopFlag& stop) {
    const auto columns = borrow_columns(strings);
    const WordRule rule{span(alphabet), span(endings), shortest_stem, span(skipped)};
    WordRuns runs = without_gil([&] { return read_words(columns, rule, with_spans, stop); });
    return arrays(runs.offsets, runs.keys, runs.spans);
  });

  nb::class_<PhraseFinder>(module, "PhraseFinder")
      .def(
          "__init__",
          [](PhraseFinder* self, const Pattern& phrases, Array<uint8_t> anchors,
             Array<uint8_t> reaches) {
            without_gil(
                [&] { return new (self) PhraseFinder(phrases, span(anchors), span(reaches)); });
          },
          nb::keep_alive<1, 2>())
      .def("find", [](const PhraseFinder& self, const Pattern& texts, const StopFlag& stop) {
        Matches found = without_gil([&] { return self.find(texts, stop); });
        return arrays(found.offsets, found.forms, found.firsts, found.lasts);
      });

  module.def("words_and_pairs", [](const Pattern& texts, const StopFlag& stop) {
    TextPhrases found = without_gil([&] { return words_and_pairs(texts, stop); });
    return arrays(found.offsets, found.phrases, found.repeats, found.firsts, found.seconds);
  });
  module.def(
      "telling_phrases", [](const Pattern& texts, Array<uint8_t> repeats, const Pattern& members,
                            Array<int32_t> seen, int keep, const StopFlag& stop) {
        TellingPhrases found = without_gil(
            [&] { return telling_phrases(texts, span(repeats), members, span(seen), keep, stop); });
        return arrays(found.offsets, found.phrases, found.hits, found.repeats, found.credits);
      });
}

}  // namespace metatd
