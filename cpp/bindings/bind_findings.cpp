#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "bindings/bind.hpp"
#include "ranking/network.hpp"

namespace metatd {
namespace {

// Findings go on reading their arguments, so those are kept alive and may not be converted.
template <class Make, size_t... Index>
void bind_kind(nb::module_& module, const char* name, Make make, std::index_sequence<Index...>) {
  module.def(name, make, ((void)Index, nb::arg().noconvert())..., nb::keep_alive<0, Index + 1>()...,
             nb::call_guard<nb::gil_scoped_release>());
}

template <class... Arguments>
void bind_kind(nb::module_& module, const char* name, Found (*make)(Arguments...)) {
  bind_kind(module, name, make, std::index_sequence_for<Arguments...>());
}

template <class T>
using Kept = const Array<T>&;

void bind_kinds(nb::module_& module) {
  bind_kind(
      module, "path_findings",
      +[](const Matrix& classes, const Matrix& paths, Kept<int32_t> ranks, Kept<float> gaps,
          double worst) {
        return path_findings(classes, paths, span(ranks), span(gaps), static_cast<float>(worst));
      });
  bind_kind(
      module, "name_findings",
      +[](const Matrix& texts, const PackedRows& phrases, const Pattern& class_phrases,
          Kept<float> masses, Kept<uint8_t> groups) {
        return name_findings(texts, phrases, class_phrases, span(masses), span(groups));
      });
  bind_kind(
      module, "centroid_findings",
      +[](const Matrix& texts, const PackedRows& centroids, Kept<uint8_t> feature_groups,
          int groups) {
        return centroid_findings(texts, centroids, span(feature_groups), groups);
      });
  bind_kind(
      module, "vote_findings",
      +[](const Matrix& near, const Matrix& voters, const Pattern& labels, Kept<int32_t> families,
          int power, int proposals) {
        return vote_findings({near, voters, labels, span(families), power, proposals});
      });
  bind_kind(
      module, "prior_findings", +[](const Matrix& texts, Kept<float> by_class, int classes) {
        return prior_findings(texts, span(by_class), classes);
      });
  bind_kind(
      module, "phrase_findings",
      +[](const Pattern& words, const PhraseFinder& finder, const Pattern& links,
          Kept<uint8_t> strengths, int kinds, int proposals, Kept<uint8_t> open,
          const StopFlag& stop) {
        return phrase_findings(words, {finder, links, span(strengths), kinds}, proposals,
                               span(open), stop);
      });
  bind_kind(
      module, "vector_findings",
      +[](const Matrix& texts, const TermVectors& terms, const VectorTable& classes,
          Kept<float> bonuses, int proposals, const VectorTable& centres,
          Kept<float> centre_bonuses, const Pattern& members, int probes, const StopFlag& stop) {
        const VectorSearch search{span(bonuses),        proposals, centres,
                                  span(centre_bonuses), members,   probes};
        return vector_findings(texts, terms, classes, search, stop);
      });
  bind_kind(
      module, "given_findings", +[](const Pattern& candidates, Kept<float> table, int signals) {
        return given_findings(candidates, span(table), signals);
      });
}

// Holds the arrays for as long as the samples point into them.
struct BoundSamples {
  BoundSamples(std::vector<Array<float>> given, int64_t inputs, Array<int64_t> divisions)
      : tables(std::move(given)), offsets(divisions), samples(spans(), inputs, span(offsets)) {}

  std::vector<Span<float>> spans() const {
    std::vector<Span<float>> each;
    for (const Array<float>& table : tables) each.push_back(span(table));
    return each;
  }

  std::vector<Array<float>> tables;
  Array<int64_t> offsets;
  Samples samples;
};

void bind_network(nb::module_& module) {
  module.attr("HIDDEN_UNITS") = kHiddenUnits;
  using Writable = nb::ndarray<float, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  nb::class_<Networks>(module, "Networks")
      .def("__init__",
           [](Networks* self, Array<float> parameters, Array<float> means, Array<float> scales,
              float farthest) {
             new (self) Networks(span(parameters), span(means), span(scales), farthest);
           })
      .def("outputs",
           [](const Networks& self, const std::vector<Findings*>& findings,
              const Pattern& candidates, Array<int32_t> columns, const StopFlag& stop) {
             return to_numpy(without_gil(
                 [&] { return self.outputs(findings, candidates, span(columns), stop); }));
           })
      .def(
          "standardise",
          [](const Networks& self, Writable rows) {
            without_gil([&] { self.standardise(rows.data(), static_cast<int64_t>(rows.size())); });
          },
          borrowed("rows"));
  module.def("moments", [](Array<float> features, int64_t inputs) {
    return to_numpy(without_gil([&] { return moments(span(features), inputs); }));
  });
  nb::class_<BoundSamples>(module, "Samples")
      .def(nb::init<std::vector<Array<float>>, int64_t, Array<int64_t>>());
  module.def("run_network",
             [](Array<float> parameters, const BoundSamples& bound, Array<int32_t> documents) {
               return to_numpy(without_gil(
                   [&] { return run_network(span(parameters), bound.samples, span(documents)); }));
             });
  module.def("train_network",
             [](const BoundSamples& bound, Array<uint8_t> truth, Array<float> guesses,
                Array<int32_t> documents, bool exclusive, int epochs, int batch, float rate,
                float decay, uint64_t seed, const StopFlag& stop) {
               const NetworkTraining training{exclusive, epochs, batch, rate, decay, seed};
               return to_numpy(without_gil([&] {
                 return train_network(bound.samples, span(truth), span(guesses), span(documents),
                                      training, stop);
               }));
             });
}

}  // namespace

void bind_findings(nb::module_& module) {
  nb::class_<Findings>(module, "Findings")
      .def_ro("signals", &Findings::signals)
      .def("proposals", [](const Findings& self) { return to_numpy(NewRows(self.proposals)); });
  bind_kinds(module);
  bind_network(module);
  module.def("shortlist", [](const std::vector<Findings*>& findings,
                             const std::vector<const Matrix*>& others, int32_t documents,
                             int32_t classes, int most) {
    return to_numpy(
        without_gil([&] { return shortlist(findings, others, documents, classes, most); }));
  });
  module.def("tabulate", [](const std::vector<Findings*>& findings, const Pattern& candidates,
                            const StopFlag& stop) {
    return to_numpy(without_gil([&] {
      const SignalReader reader(findings, candidates);
      std::vector<float> table(candidates.size() * reader.signals());
      for (int32_t document = 0; document < candidates.height(); ++document) {
        stop.check();
        reader.read(document, table.data() + candidates.start(document) * reader.signals());
      }
      return table;
    }));
  });
}

}  // namespace metatd
