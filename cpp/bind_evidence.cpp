#include "bind.hpp"
#include "network.hpp"
#include "reductions.hpp"
#include "retrieval.hpp"
#include "vector_search.hpp"
#include "word_vectors.hpp"

namespace metatd {
namespace {

void bind_retrieval(nb::module_& module) {
  module.def("top_k", [](const Matrix& queries, const Matrix& postings, int k, Array<uint8_t> open,
                         const StopFlag& stop) {
    return to_numpy(without_gil([&] { return top_k(queries, postings, k, span(open), stop); }));
  });
  module.def("postings", [](const Matrix& matrix, Array<int32_t> rows, int64_t longest,
                            const StopFlag& stop) {
    return to_numpy(without_gil([&] { return postings(matrix, span(rows), longest, stop); }));
  });
  module.def("largest_entries", [](const Matrix& matrix, int64_t k) {
    return to_numpy(without_gil([&] { return largest_entries(matrix, k); }));
  });
  module.def("centroids",
             [](const Matrix& matrix, const Pattern& groups, int64_t keep, const StopFlag& stop) {
               return to_numpy(without_gil([&] { return centroids(matrix, groups, keep, stop); }));
             });
  module.def("overlaps", [](const Matrix& queries, const Pattern& pairs, const Matrix& items,
                            Array<uint8_t> feature_groups, int groups, const StopFlag& stop) {
    return to_numpy(without_gil(
        [&] { return overlaps(queries, pairs, items, span(feature_groups), groups, stop); }));
  });
}

void bind_reductions(nb::module_& module) {
  nb::enum_<Reduction>(module, "Reduction")
      .value("sum", Reduction::sum)
      .value("maximum", Reduction::maximum)
      .value("minimum", Reduction::minimum)
      .value("first", Reduction::first);
  module.def("reduce_rows",
             [](Array<int64_t> offsets, Array<float> values, int64_t layers, Reduction how) {
               return to_numpy(without_gil(
                   [&] { return reduce_rows(span(offsets), span(values), layers, how); }));
             });
  module.def("against_best", [](Array<int64_t> offsets, Array<float> values) {
    return to_numpy(without_gil([&] { return against_best(span(offsets), span(values)); }));
  });
  module.def("rows_with", [](Array<int64_t> offsets, Array<uint8_t> text, Array<uint8_t> wanted,
                             Array<uint8_t> open) {
    return to_numpy(without_gil(
        [&] { return rows_with(span(offsets), span(text), span(wanted), span(open)); }));
  });
  module.def("tally_votes", [](const Matrix& near, const Pattern& labels, int power) {
    return to_numpy(without_gil([&] { return tally_votes({near, labels, power}); }));
  });
  module.def("read_votes", [](const Matrix& near, const Pattern& labels, int power,
                              Array<int32_t> families, const Pattern& candidates) {
    return to_numpy(
        without_gil([&] { return read_votes({near, labels, power}, span(families), candidates); }));
  });
}

void bind_network(nb::module_& module) {
  module.attr("HIDDEN_UNITS") = kHiddenUnits;
  module.def("run_networks", [](Array<float> parameters, Array<float> features, int64_t inputs) {
    return to_numpy(
        without_gil([&] { return run_networks(span(parameters), {span(features), inputs}); }));
  });
  module.def("train_network",
             [](Array<float> features, int64_t inputs, Array<int64_t> offsets, Array<uint8_t> truth,
                Array<float> guesses, Array<int32_t> documents, bool exclusive, int epochs,
                int batch, float rate, float decay, uint64_t seed, const StopFlag& stop) {
               const NetworkTraining training{exclusive, epochs, batch, rate, decay, seed};
               return to_numpy(without_gil([&] {
                 return train_network({span(features), inputs}, span(offsets), span(truth),
                                      span(guesses), span(documents), training, stop);
               }));
             });
}

void bind_vectors(nb::module_& module) {
  nb::class_<VectorTable>(module, "VectorTable")
      .def(
          "__init__",
          [](VectorTable* self, Array<int8_t> codes, Array<float> scales, int dimensions) {
            new (self) VectorTable(span(codes), span(scales), dimensions);
          },
          borrowed("codes"), borrowed("scales"), nb::arg("dimensions"), nb::keep_alive<1, 2>(),
          nb::keep_alive<1, 3>())
      .def("embed",
           [](const VectorTable& self, const Matrix& rows, Array<int32_t> slots) {
             return to_numpy(without_gil([&] { return self.embed(rows, span(slots)); }));
           })
      .def("dots",
           [](const VectorTable& self, Array<float> queries, const Pattern& pairs) {
             return to_numpy(without_gil([&] { return self.dots(span(queries), pairs); }));
           })
      .def("nearest", [](const VectorTable& self, Array<float> queries, int k, Array<float> bonuses,
                         const StopFlag& stop) {
        return to_numpy(
            without_gil([&] { return self.nearest(span(queries), k, span(bonuses), stop); }));
      });
  nb::class_<VectorTraining>(module, "VectorTraining")
      .def(nb::init<int, int, int, float, float, float, float, uint64_t>());
  module.def("learn_vectors", [](const Matrix& texts, const Pattern& labels, Array<int32_t> rows,
                                 Array<int32_t> slots, const Matrix& classes,
                                 const VectorTraining& training, const StopFlag& stop) {
    return to_numpy(without_gil([&] {
      return learn_vectors(texts, labels, span(rows), span(slots), classes, training, stop);
    }));
  });
}

}  // namespace

void bind_evidence(nb::module_& module) {
  bind_retrieval(module);
  bind_reductions(module);
  bind_network(module);
  bind_vectors(module);
}

}  // namespace metatd
