#pragma once

// Convolution along one axis, of which the separable image filters are made.

#include <vector>

#include "core/execution.hpp"
#include "core/volume.hpp"

namespace chasm::filters {

/// What lies beyond an image's edge. `mirror` repeats the edge's voxel. `periodic_even` first gives
/// an axis of odd length its first voxel once more.
enum class Border : std::uint8_t { mirror, zero, nearest, periodic, periodic_even };

/// Of odd length, and centred.
using Kernel = std::vector<double>;

/// The voxel of an axis that stands at a place which may lie beyond it, or -1 for a zero.
int place_within(int place, int length, Border border);

/// The result in a box of the volume. `cpu` and `cuda` add the same products in the same order.
Volume<double> convolve(const Volume<double>& values, int axis, const Kernel& kernel, Border border,
                        const Box& wanted, const Execution& execution);

}  // namespace chasm::filters
