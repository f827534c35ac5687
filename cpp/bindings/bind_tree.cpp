#include "bindings/bind.hpp"
#include "tree/clustering.hpp"
#include "tree/solver.hpp"
#include "tree/tree_search.hpp"

namespace metatd {
namespace {

using namespace nb::literals;

// Holds the matrix for as long as the solver points into it.
struct BoundSolver : Solver {
  nb::object matrix;
};

nb::tuple to_python(Solution&& solution) {
  return nb::make_tuple(to_numpy(std::move(solution.weights)),
                        to_numpy(std::move(solution.panel_offsets)),
                        to_numpy(std::move(solution.intercepts)), solution.converged);
}

void bind_solver(nb::module_& module) {
  nb::class_<SolverSettings>(module, "SolverSettings")
      .def(nb::init<float, bool, float, float, int, float, uint64_t, float>(), "cost"_a,
           "squared_hinge"_a, "bias"_a, "tolerance"_a, "max_passes"_a, "prune"_a, "seed"_a,
           "rest_below"_a = 0.0f);

  nb::class_<BoundSolver>(module, "Solver")
      .def(nb::init<>())
      .def("select",
           [](BoundSolver& self, const Matrix& matrix, Array<int32_t> rows,
              Array<int32_t> documents) {
             without_gil([&] { self.select(matrix, span(rows), span(documents)); });
             self.matrix = nb::find(matrix);
           })
      .def("weigh", [](BoundSolver& self, Array<float> weights) { self.weigh(span(weights)); })
      .def("fit_binary",
           [](BoundSolver& self, const Pattern& members, Array<int32_t> children, int first_slot,
              const SolverSettings& settings, const StopFlag& stop) {
             return to_python(without_gil([&] {
               return self.fit_binary(members, span(children), first_slot, settings, stop);
             }));
           })
      .def("fit_multiclass", [](BoundSolver& self, const Pattern& members, Array<int32_t> children,
                                const SolverSettings& settings, const StopFlag& stop) {
        return to_python(without_gil(
            [&] { return self.fit_multiclass(members, span(children), settings, stop); }));
      });
}

void bind_clustering(nb::module_& module) {
  using Released = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<Clustering>(module, "Clustering")
      .def(
          "__init__",
          [](Clustering* self, const Matrix& matrix, Array<int32_t> rows, int clusters,
             int32_t capacity, uint64_t seed) {
            without_gil([&] {
              return new (self) Clustering(matrix, span(rows), clusters, capacity, seed);
            });
          },
          nb::keep_alive<1, 2>())
      .def("compare", &Clustering::compare, Released())
      .def("reassign", &Clustering::reassign, Released())
      .def("choices", [](const Clustering& self) { return to_numpy(std::vector(self.choices())); });
}

std::vector<float> score_panel(PanelScorer& scorer, const Matrix& matrix, Span<int32_t> documents,
                               int32_t node, int index, bool finished) {
  const Classifiers& classifiers = scorer.classifiers();
  require(matrix.width() == classifiers.feature_count(), "the matrix has other features");
  require(node >= 0 && node < classifiers.tree().height() && index >= 0 &&
              index < classifiers.panel_count(node),
          "no such panel");
  check_indices(documents, matrix.height());
  const Panel& panel = classifiers.panel(node, index);
  std::vector<float> scores(documents.size * panel.width);
  scorer.score(panel, matrix, documents, scores.data(), panel.width, finished);
  return scores;
}

void bind_classifiers(nb::module_& module) {
  module.attr("PANEL_PADDING") = kPanelPadding;
  module.def("pack_panels", [](Array<int32_t> widths, Array<int64_t> offsets, Array<uint32_t> keys,
                               Array<uint16_t> weights, const StopFlag& stop) {
    Panels panels = without_gil(
        [&] { return pack_panels(span(widths), span(offsets), span(keys), span(weights), stop); });
    return arrays(panels.offsets, panels.keys, panels.weights, panels.slots);
  });

  nb::class_<Classifiers>(module, "Classifiers")
      .def(
          "__init__",
          [](Classifiers* self, const Pattern& tree, Array<int64_t> panel_offsets,
             Array<uint32_t> keys, Array<uint16_t> weights, Array<int8_t> codes,
             Array<uint8_t> slots, Array<float> scales, Array<float> intercepts,
             int64_t feature_count) {
            without_gil([&] {
              return new (self)
                  Classifiers(tree, span(panel_offsets), span(keys), span(weights), span(codes),
                              span(slots), span(scales), span(intercepts), feature_count);
            });
          },
          "tree"_a, borrowed("panel_offsets"), borrowed("keys"), borrowed("weights"),
          borrowed("codes"), borrowed("slots"), borrowed("scales"), borrowed("intercepts"),
          "feature_count"_a, nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>(), nb::keep_alive<1, 4>(),
          nb::keep_alive<1, 5>(), nb::keep_alive<1, 6>(), nb::keep_alive<1, 7>(),
          nb::keep_alive<1, 8>(), nb::keep_alive<1, 9>())
      .def("quantised", [](const Classifiers& self, float least_step) {
        auto result = without_gil([&] { return self.quantised(least_step); });
        return arrays(result.first, result.second);
      });

  nb::class_<PanelScorer>(module, "PanelScorer")
      .def(nb::init<const Classifiers&>(), nb::keep_alive<1, 2>())
      .def("score", [](PanelScorer& self, const Matrix& matrix, Array<int32_t> documents,
                       int32_t node, int panel, bool finished) {
        return to_numpy(without_gil(
            [&] { return score_panel(self, matrix, span(documents), node, panel, finished); }));
      });
}

void bind_search(nb::module_& module) {
  nb::enum_<PathScore>(module, "PathScore")
      .value("hinge", PathScore::hinge)
      .value("product", PathScore::product)
      .value("minimum", PathScore::minimum);

  module.def(
      "search",
      [](const Classifiers& classifiers, const Matrix& matrix, Array<int32_t> documents,
         PathScore path_score, int per_parent, int width, int keep, float margin,
         Array<float> thresholds, bool chained, Array<uint8_t> open, const Pattern* wanted,
         bool with_paths, const StopFlag& stop) {
        const SearchSettings settings{path_score,       per_parent, width,      keep,   margin,
                                      span(thresholds), chained,    span(open), wanted, with_paths};
        SearchResult result = without_gil(
            [&] { return search(classifiers, matrix, span(documents), settings, stop); });
        return nb::make_tuple(to_numpy(std::move(result.leaves)), to_numpy(std::move(result.paths)),
                              to_numpy(std::move(result.ranks)), to_numpy(std::move(result.gaps)));
      },
      "classifiers"_a, "matrix"_a, "documents"_a, "path_score"_a, "per_parent"_a, "width"_a,
      "keep"_a, "margin"_a, "thresholds"_a, "chained"_a, "open"_a, "wanted"_a.none(),
      "with_paths"_a, "stop"_a);
}

}  // namespace

void bind_tree(nb::module_& module) {
  bind_solver(module);
  bind_clustering(module);
  bind_classifiers(module);
  bind_search(module);
}

}  // namespace metatd
