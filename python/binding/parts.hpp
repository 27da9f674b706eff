#pragma once

// Each adds its functions to chasm._core; chasm/_core.pyi lists them.  They compute without the
// GIL.

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

namespace chasm::python {

void add_compare(nanobind::module_& module);
void add_features(nanobind::module_& module);
void add_habitats(nanobind::module_& module);
void add_som(nanobind::module_& module);
void add_studies(nanobind::module_& module);

template <class Work>
auto without_gil(const Work& work) {
    const nanobind::gil_scoped_release unlocked;
    return work();
}

}  // namespace chasm::python
