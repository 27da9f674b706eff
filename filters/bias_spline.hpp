#pragma once

// N4's samples lie on a grid, so its spline is fitted and evaluated one axis after another.

#include <algorithm>
#include <array>
#include <vector>

#include "core/volume.hpp"
#include "filters/spline.hpp"

namespace chasm::filters {

/// For each voxel along an axis, the first of its four control points, and their weights.
struct SplineAxis {
    /// The spline reaches from the voxel `first` to the one `extent` further.
    SplineAxis(int spans, int voxels, int first, int extent) : side(spans + 3) {
        for (int voxel = 0; voxel < voxels; ++voxel) {
            const double place = spans * (voxel - first) / std::max<double>(extent, 1);
            starts.push_back(std::clamp(static_cast<int>(place), 0, spans - 1));
            weights.push_back(cubic_weights(place - starts.back()));
        }
    }

    int side;
    std::vector<int> starts;
    std::vector<std::array<double, 4>> weights;
};

/// Along one axis: the weighted sums of the control points at each voxel, or with `ToPoints` of the
/// voxels at each control point. It is inlined, to take the vectors of its caller's target.
template <bool ToPoints, class T>
[[gnu::always_inline]] inline Volume<T> along_axis(const Volume<T>& from, int axis,
                                                   const SplineAxis& spline) {
    const Index3 size = from.size();
    const std::int64_t voxels = std::ssize(spline.starts);
    const int length = ToPoints ? spline.side : static_cast<int>(voxels);
    Volume<T> to(
        {axis == 0 ? length : size.x, axis == 1 ? length : size.y, axis == 2 ? length : size.z});
    const std::int64_t run = linear_index({axis == 0, axis == 1, axis == 2}, size);
    for (std::int64_t outer = 0; outer < voxel_count(size) / run / size[axis]; ++outer) {
        for (std::int64_t voxel = 0; voxel < voxels; ++voxel) {
            const std::int64_t at_voxel = (outer * voxels + voxel) * run;
            const std::int64_t at_point = (outer * spline.side + spline.starts[voxel]) * run;
            const T* __restrict in = &from.values()[ToPoints ? at_voxel : at_point];
            T* __restrict out = &to.values()[ToPoints ? at_point : at_voxel];
            const auto weight = [own = spline.weights[voxel]](int tap) {
                return static_cast<T>(own[tap]);
            };
            for (int tap = 0; ToPoints && tap < 4; ++tap) {
                for (std::int64_t at = 0; at < run; ++at) {
                    out[tap * run + at] += weight(tap) * in[at];
                }
            }
            for (std::int64_t at = 0; !ToPoints && at < run; ++at) {
                out[at] = weight(0) * in[at] + weight(1) * in[run + at] +
                          weight(2) * in[2 * run + at] + weight(3) * in[3 * run + at];
            }
        }
    }
    return to;
}

}  // namespace chasm::filters
