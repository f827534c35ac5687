#include "bindings/bind.hpp"
#include "core/reductions.hpp"
#include "evidence/retrieval.hpp"
#include "evidence/word_vectors.hpp"
#include "features/vector_search.hpp"

namespace metatd {
namespace {

void bind_retrieval(nb::module_& module) {
  nb::class_<PackedRows>(module, "PackedRows")
      .def(
          "__init__",
          [](PackedRows* self, Array<uint32_t> offsets, Array<int32_t> entries, int64_t width,
             float step, Array<float> exact) {
            without_gil([&] {
              return new (self) PackedRows(span(offsets), span(entries), width, step, span(exact));
            });
          },
          borrowed("offsets"), borrowed("entries"), nb::arg("width"), nb::arg("step"),
          borrowed("exact"), nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>(),
          nb::keep_alive<1, 6>());
  module.def("pack_rows", [](const Matrix& matrix, int bits) {
    auto packed = without_gil([&] { return pack_rows(matrix, bits); });
    return nb::make_tuple(to_numpy(std::move(packed.first)), packed.second);
  });
  module.def("top_k", [](const Matrix& queries, const PackedRows& postings, int count, float slight,
                         Array<uint8_t> open, const StopFlag& stop) {
    const Lookup lookup{postings, count, slight, span(open)};
    return to_numpy(without_gil([&] { return top_k(queries, lookup, stop); }));
  });
  module.def("postings", [](const Matrix& matrix, Array<int32_t> rows, int64_t longest,
                            float slight, const StopFlag& stop) {
    return to_numpy(
        without_gil([&] { return postings(matrix, span(rows), longest, slight, stop); }));
  });
  module.def("largest_entries", [](const Matrix& matrix, int64_t k) {
    return to_numpy(without_gil([&] { return largest_entries(matrix, k); }));
  });
  module.def("centroids",
             [](const Matrix& matrix, const Pattern& groups, int64_t keep, const StopFlag& stop) {
               return to_numpy(without_gil([&] { return centroids(matrix, groups, keep, stop); }));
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
  module.def("descending_order", [](Array<int64_t> offsets, Array<float> values) {
    return to_numpy(without_gil([&] { return descending_order(span(offsets), span(values)); }));
  });
  module.def("probabilities", [](Array<int64_t> offsets, Array<float> outputs, bool exclusive) {
    return to_numpy(
        without_gil([&] { return probabilities(span(offsets), span(outputs), exclusive); }));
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
      .def("dots",
           [](const VectorTable& self, Array<float> queries, const Pattern& pairs) {
             return to_numpy(without_gil([&] { return self.dots(span(queries), pairs); }));
           })
      .def("nearest", [](const VectorTable& self, Array<float> queries, int k, Array<float> bonuses,
                         const StopFlag& stop) {
        return to_numpy(
            without_gil([&] { return self.nearest(span(queries), k, span(bonuses), stop); }));
      });
  nb::class_<TermVectors>(module, "TermVectors")
      .def(
          "__init__",
          [](TermVectors* self, Array<int8_t> codes, Array<float> scales, int dimensions,
             Array<int32_t> slots) {
            new (self) TermVectors(span(codes), span(scales), dimensions, span(slots));
          },
          borrowed("codes"), borrowed("scales"), nb::arg("dimensions"), borrowed("slots"),
          nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>(), nb::keep_alive<1, 5>())
      .def("embed", [](const TermVectors& self, const Matrix& rows) {
        return to_numpy(without_gil([&] { return self.embed(rows); }));
      });
  nb::class_<VectorTraining>(module, "VectorTraining")
      .def(nb::init<int, int, int, float, float, float, float, uint64_t>());
  module.def("learn_vectors",
             [](const Matrix& texts, const Pattern& labels, Array<int32_t> rows,
                Array<int32_t> slots, const Matrix& classes, const VectorTraining& training,
                Array<float> start, const StopFlag& stop) {
               return to_numpy(without_gil([&] {
                 return learn_vectors(texts, labels, span(rows), span(slots), classes, training,
                                      span(start), stop);
               }));
             });
}

}  // namespace

void bind_evidence(nb::module_& module) {
  bind_retrieval(module);
  bind_reductions(module);
  bind_vectors(module);
}

}  // namespace metatd
