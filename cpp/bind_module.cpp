// Built once per vector path, as separate modules: no AVX2 code can leak into the baseline.
#include "bind.hpp"
#include "lanes.hpp"
#include "local_problem.hpp"

namespace metatd {
namespace {

bool cpu_has_avx2() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
         __builtin_cpu_supports("bmi2");
#else
  return false;
#endif
}

void bind_module(nb::module_& module) {
  nb::set_leak_warnings(false);  // A model that a daemon thread still holds at exit is no leak.
  module.attr("LANES") = kLanes;
  module.attr("PANEL_WIDTH") = kPanelWidth;
  module.attr("MAX_FEATURES") = kMaxFeatures;
  module.def("cpu_has_avx2", cpu_has_avx2);

  nb::class_<StopFlag>(module, "StopFlag")
      .def(nb::init<>())
      .def("set", &StopFlag::set)
      .def("check", &StopFlag::check);

  nb::class_<Pattern>(module, "Pattern")
      .def(
          "__init__",
          [](Pattern* self, Array<int64_t> offsets, Array<int32_t> columns, int64_t width) {
            without_gil([&] { return new (self) Pattern(span(offsets), span(columns), width); });
          },
          borrowed("offsets"), borrowed("columns"), nb::arg("width"), nb::keep_alive<1, 2>(),
          nb::keep_alive<1, 3>());

  nb::class_<Matrix, Pattern>(module, "Matrix")
      .def(
          "__init__",
          [](Matrix* self, const Pattern& pattern, Array<float> values) {
            new (self) Matrix(pattern, span(values));
          },
          nb::arg("pattern"), borrowed("values"), nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>());

  bind_tree(module);
  bind_terms(module);
  bind_phrases(module);
  bind_evidence(module);
  bind_findings(module);
}

}  // namespace
}  // namespace metatd

#ifdef METATD_AVX2
NB_MODULE(_avx2, module) { metatd::bind_module(module); }
#else
NB_MODULE(_baseline, module) { metatd::bind_module(module); }
#endif
