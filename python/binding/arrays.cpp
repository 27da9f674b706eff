#include "python/binding/arrays.hpp"

#include <nanobind/stl/array.h>

namespace chasm::python {

nb::object geometry_of(const Grid& grid) {
    return nb::module_::import_("chasm.geometry")
        .attr("Geometry")(nb::make_tuple(grid.size.z, grid.size.y, grid.size.x),
                          nb::make_tuple(grid.spacing[2], grid.spacing[1], grid.spacing[0]),
                          nb::tuple(nb::cast(grid.origin)), nb::tuple(nb::cast(grid.direction)));
}

Grid grid_of(nb::handle geometry) {
    const auto shape = nb::cast<std::array<int, 3>>(geometry.attr("shape"));
    const auto spacing = nb::cast<std::array<double, 3>>(geometry.attr("spacing"));
    return {{shape[2], shape[1], shape[0]},
            {spacing[2], spacing[1], spacing[0]},
            nb::cast<std::array<double, 3>>(geometry.attr("origin")),
            nb::cast<std::array<double, 9>>(geometry.attr("direction"))};
}

}  // namespace chasm::python
