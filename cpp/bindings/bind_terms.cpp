#include <nanobind/stl/vector.h>

#include "bindings/bind.hpp"
#include "features/near_copies.hpp"
#include "features/term_table.hpp"

namespace metatd {
namespace {

using namespace nb::literals;

nb::list to_strings(const std::vector<std::u32string>& spellings) {
  nb::list strings;
  for (const std::u32string& spelling : spellings) {
    PyObject* string = PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, spelling.data(),
                                                 static_cast<Py_ssize_t>(spelling.size()));
    if (!string) throw nb::python_error();
    strings.append(nb::steal(string));
  }
  return strings;
}

template <class Lookup>
nb::object look_up(const TermTable& table, Span<uint64_t> hashes, Lookup lookup) {
  return to_numpy(without_gil([&] {
    std::vector<int32_t> numbers(hashes.size);
    for (int64_t i = 0; i < hashes.size; ++i) {
      if (i + 8 < hashes.size) table.prefetch(hashes[i + 8]);
      numbers[i] = lookup(hashes[i]);
    }
    return numbers;
  }));
}

void bind_term_table(nb::module_& module) {
  nb::class_<TermTable>(module, "TermTable")
      .def(nb::init<size_t>(), "expected"_a = 0)
      .def("add",
           [](TermTable& self, Array<uint64_t> hashes) {
             return look_up(self, span(hashes), [&](uint64_t hash) { return self.add(hash); });
           })
      .def("find",
           [](const TermTable& self, Array<uint64_t> hashes) {
             return look_up(self, span(hashes), [&](uint64_t hash) { return self.find(hash); });
           })
      .def("hashes", [](const TermTable& self) { return to_numpy(std::vector(self.hashes())); });
}

void bind_counting(nb::module_& module) {
  module.attr("GROUPS") = kGroups;
  module.attr("GROUP_SHIFT") = kGroupShift;
  nb::enum_<TermKind>(module, "TermKind")
      .value("word", TermKind::word)
      .value("pair", TermKind::pair)
      .value("gram", TermKind::gram)
      .value("ends", TermKind::ends)
      .value("prefix", TermKind::prefix);
  nb::class_<TermRule>(module, "TermRule")
      .def(nb::init<int, TermKind, int, float, int, int, int>());

  module.def(
      "count_terms", [](const std::vector<nb::tuple>& strings, const std::vector<TermRule>& rules,
                        Array<uint16_t> alphabet, bool spell, const StopFlag& stop) {
        const auto columns = borrow_columns(strings);
        TermCounts counts =
            without_gil([&] { return count_terms(columns, rules, span(alphabet), spell, stop); });
        return nb::make_tuple(to_numpy(std::move(counts.rows)), to_numpy(std::move(counts.hashes)),
                              to_strings(counts.spellings));
      });

  module.def("read_terms", [](const std::vector<nb::tuple>& strings,
                              const std::vector<TermRule>& rules, Array<uint16_t> alphabet,
                              const TermTable& terms, Array<float> factors,
                              Array<float> group_weights, bool sublinear, const StopFlag& stop) {
    const auto columns = borrow_columns(strings);
    const Vocabulary vocabulary{terms, span(factors), span(group_weights), sublinear};
    auto read =
        without_gil([&] { return read_terms(columns, rules, span(alphabet), vocabulary, stop); });
    return nb::make_tuple(to_numpy(std::move(read.first)), read.second);
  });

  module.def("hash_texts", [](const std::vector<nb::tuple>& strings, Array<uint16_t> lower_case,
                              const StopFlag& stop) {
    const auto columns = borrow_columns(strings);
    return to_numpy(without_gil([&] { return hash_texts(columns, span(lower_case), stop); }));
  });

  module.def("hash_words", [](const nb::tuple& words, int group) {
    std::vector<uint64_t> hashes;
    for (const Text& word : borrow_texts(words)) hashes.push_back(hash_word(word, group));
    return to_numpy(std::move(hashes));
  });
}

void bind_weighting(nb::module_& module) {
  module.def("merge_columns", [](const Matrix& matrix, Array<int32_t> targets) {
    return to_numpy(without_gil([&] { return merge_columns(matrix, span(targets)); }));
  });
  module.def("weigh", [](const Matrix& counts, Array<int32_t> features, Array<float> factors,
                         Array<uint8_t> groups, Array<float> group_weights, bool sublinear) {
    const Weighting weighting{span(features), span(factors), span(groups), span(group_weights),
                              sublinear};
    return to_numpy(without_gil([&] { return weigh(counts, weighting); }));
  });
  module.def("damp", [](const Matrix& vectors, Array<float> factors, Array<uint8_t> groups) {
    return to_numpy(without_gil([&] { return damp(vectors, span(factors), span(groups)); }));
  });
  module.def("fingerprints", [](const Pattern& rows) {
    return to_numpy(without_gil([&] { return fingerprints(rows); }));
  });
}

void bind_near_copies(nb::module_& module) {
  module.attr("BLANK") = int{kBlank};
  module.attr("DIGIT") = int{kDigit};
  module.def("sketch_texts", [](const nb::tuple& strings, Array<uint16_t> alphabet,
                                const StopFlag& stop) {
    const std::vector<Text> texts = borrow_texts(strings);
    Sketches sketches = without_gil([&] { return sketch_texts(texts, span(alphabet), stop); });
    return nb::make_tuple(to_numpy(std::move(sketches.sizes)), to_numpy(std::move(sketches.bytes)));
  });
  module.def(
      "near_copies", [](Array<int64_t> offsets, Array<uint8_t> sketches, Array<uint64_t> labels,
                        Array<uint64_t> fingerprints, const StopFlag& stop) {
        return to_numpy(without_gil([&] {
          return near_copies(span(offsets), span(sketches), span(labels), span(fingerprints), stop);
        }));
      });
}

}  // namespace

void bind_terms(nb::module_& module) {
  bind_near_copies(module);
  bind_term_table(module);
  bind_counting(module);
  bind_weighting(module);
}

}  // namespace metatd
