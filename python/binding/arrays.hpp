#pragma once

// Between the library's grids and volumes and Python's, whose axes are in the other order.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>

#include "core/grid.hpp"
#include "core/volume.hpp"

namespace chasm::python {

namespace nb = nanobind;

/// A chasm.Geometry, and back.
nb::object geometry_of(const Grid& grid);
Grid grid_of(nb::handle geometry);

/// A NumPy array that takes over `owner`, and shows its `values(owner)` without a copy.
template <class Owner, class Values>
nb::object array_over(Owner owner, const Values& values, const std::vector<std::size_t>& shape) {
    auto kept = std::make_unique<Owner>(std::move(owner));
    auto* first = std::data(values(*kept));
    using T = std::remove_cvref_t<decltype(*first)>;
    const nb::capsule keeper(kept.release(),
                             [](void* own) noexcept { delete static_cast<Owner*>(own); });
    return nb::cast(
        nb::ndarray<nb::numpy, T>(const_cast<T*>(first), shape.size(), shape.data(), keeper));
}

template <class T>
nb::object array_of(std::vector<T> values) {
    const std::size_t count = values.size();
    return array_over(std::move(values), [](const std::vector<T>& own) { return std::span(own); },
                      {count});
}

template <class T>
nb::object array_of(Volume<T> volume) {
    const auto length = [size = volume.size()](int axis) {
        return static_cast<std::size_t>(size[axis]);
    };
    return array_over(std::move(volume), [](const Volume<T>& own) { return own.values(); },
                      {length(2), length(1), length(0)});
}

}  // namespace chasm::python
