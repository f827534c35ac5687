// Built once per vector path, as separate modules: no AVX2 code can leak into the baseline.
#include "bindings/bind.hpp"
#include "core/bit_packing.hpp"
#include "core/lanes.hpp"
#include "tree/local_problem.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace metatd {
namespace {

// __builtin_cpu_supports needs a library that clang-cl does not link.
bool cpu_has_avx2() {
#ifdef __x86_64__
  unsigned a, b, c, d;
  constexpr unsigned kBasic = bit_FMA | bit_POPCNT | bit_OSXSAVE | bit_AVX;
  constexpr unsigned kExtended = bit_AVX2 | bit_BMI | bit_BMI2;
  if (!__get_cpuid(1, &a, &b, &c, &d) || (c & kBasic) != kBasic) return false;
  if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || (b & kExtended) != kExtended) return false;
  __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
  return (a & 6) == 6;  // The system saves the wide registers too.
#else
  return false;
#endif
}

template <class... Integers>
void bind_packing(nb::module_& module) {
  const auto bind = [&](auto example) {
    using T = decltype(example);
    const auto pack = [](Array<T> integers) {
      return to_numpy(without_gil([&] { return pack_integers(span(integers)); }));
    };
    const auto unpack = [](Array<uint8_t> bytes, nb::ndarray<T, nb::ndim<1>, nb::c_contig> out) {
      without_gil([&] { unpack_integers(span(bytes), out.data(), out.size()); });
    };
    module.def("pack_integers", pack, borrowed("integers"));
    module.def("unpack_integers", unpack, nb::arg("bytes"), borrowed("out"));
  };
  (bind(Integers{}), ...);
}

void bind_module(nb::module_& module) {
  nb::set_leak_warnings(false);  // A model that a daemon thread still holds at exit is no leak.
  module.attr("VECTOR_PATH") = kVectorPath;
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

  bind_packing<int8_t, uint8_t, int32_t, uint32_t, int64_t>(module);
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
