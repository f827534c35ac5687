// Conversions between NumPy arrays and the kernels' plain types.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>

#include "features/terms.hpp"

namespace metatd {

namespace nb = nanobind;

template <class T>
using Array = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class T>
Span<T> span(const Array<T>& array) {
  return {array.data(), static_cast<int64_t>(array.size())};
}

template <class T>
nb::object to_numpy(std::vector<T>&& items) {
  if (items.empty()) items.reserve(1);  // NumPy wants a pointer even for no items.
  auto owned = std::make_unique<std::vector<T>>(std::move(items));
  nb::capsule owner(owned.get(), [](void* p) noexcept { delete static_cast<std::vector<T>*>(p); });
  std::vector<T>& kept = *owned.release();
  return nb::cast(nb::ndarray<nb::numpy, T, nb::ndim<1>>(kept.data(), {kept.size()}, owner));
}

// Empties the vectors into a tuple of arrays.
template <class... Vectors>
nb::tuple arrays(Vectors&... vectors) {
  return nb::make_tuple(to_numpy(std::move(vectors))...);
}

inline nb::tuple to_numpy(NewRows&& rows) {
  return arrays(rows.offsets, rows.columns, rows.values);
}

// Borrows the strings' own storage. A tuple cannot change while the GIL is released.
inline std::vector<Text> borrow_texts(const nb::tuple& strings) {
  std::vector<Text> texts;
  texts.reserve(strings.size());
  for (nb::handle string : strings) {
    if (!PyUnicode_Check(string.ptr())) throw nb::type_error("a text must be a string");
    texts.push_back({PyUnicode_DATA(string.ptr()), PyUnicode_GET_LENGTH(string.ptr()),
                     static_cast<int>(PyUnicode_KIND(string.ptr()))});
  }
  return texts;
}

inline std::vector<std::vector<Text>> borrow_columns(const std::vector<nb::tuple>& strings) {
  std::vector<std::vector<Text>> columns;
  for (const nb::tuple& column : strings) columns.push_back(borrow_texts(column));
  return columns;
}

template <class Work>
auto without_gil(Work work) {
  nb::gil_scoped_release released;
  return work();
}

// An array that the new object goes on reading, and so must not be a converted temporary.
inline auto borrowed(const char* name) { return nb::arg(name).noconvert(); }

void bind_tree(nb::module_& module);
void bind_evidence(nb::module_& module);
void bind_findings(nb::module_& module);
void bind_phrases(nb::module_& module);
void bind_terms(nb::module_& module);

}  // namespace metatd
