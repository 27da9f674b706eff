#pragma once

// Results lie in a box of the working grid. This puts them on the input image's grid, to overlay
// it.

#include <algorithm>
#include <array>
#include <vector>

#include "core/grid.hpp"
#include "core/volume.hpp"

namespace chasm::habitat {

/// For each voxel of `to`, the value of the nearest one of `from`, which covers the same space.
/// `values` lie in `box` of that grid, and `outside` stands for the rest.
template <class T>
Volume<T> on_grid(const Grid& to, const Grid& from, const Box& box, const Volume<T>& values,
                  T outside) {
    std::array<std::vector<int>, 3> nearest;
    for (int axis = 0; axis < 3; ++axis) {
        for (int place = 0; place < to.size[axis]; ++place) {
            const double position = (place - (to.size[axis] - 1) / 2.0) *
                                        (to.spacing.at(axis) / from.spacing.at(axis)) +
                                    from.size[axis] / 2.0;
            nearest.at(axis).push_back(
                static_cast<int>(std::clamp<double>(position, 0, from.size[axis] - 1)) -
                box.start[axis]);
        }
    }
    Volume<T> result(to.size, outside);
    for_each_voxel({{}, {1, to.size.y, to.size.z}}, [&](Index3 line) {
        if (const Index3 source{0, nearest[1][line.y], nearest[2][line.z]};
            is_inside(source, box.size)) {
            const T* row = &values[source];
            std::ranges::transform(nearest[0], &result[line], [&](int x) {
                return x >= 0 && x < box.size.x ? row[x] : outside;
            });
        }
    });
    return result;
}

}  // namespace chasm::habitat
